"""Where secrets stand in some bytes, and the same bytes with masks in their place."""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

MASK = re.compile(rb"\[MASKED:[0-9a-f]{4}\]")


class Grade(IntEnum):
    """Every grade is masked. The grade decides where a value also blocks."""

    DUMMY = 0  # nowhere
    WEAK = 1  # in credential files
    LIKELY = 2  # outside tests, docs and examples
    CERTAIN = 3  # everywhere


class Hit(NamedTuple):
    start: int
    end: int
    fingerprint: str  # equal for equal secrets
    label: str
    grade: Grade
    allowed: bool  # by an inline comment


def apply_masks(data: bytes, hits: Sequence[Hit]) -> bytes:
    """Line breaks and indentation stay, and in UTF-16 or UTF-32 the mask is written in that encoding."""
    parts: list[bytes] = []
    position = 0
    for hit in hits:
        secret = data[hit.start : hit.end]
        width = 4 if b"\0\0\0" in secret else 2 if b"\0" in secret else 1
        mask = f"[MASKED:{hit.fingerprint[:4]}]".encode()
        masked = re.sub(rb"[^\r\n ][^\r\n]*", mask, secret.replace(b"\0", b""))
        if width > 1:
            masked = bytes(width - 1).join(bytes([byte]) for byte in masked)
            masked += bytes((len(secret) - len(masked)) % width)
        parts += (data[position : hit.start], masked)
        position = hit.end
    return b"".join((*parts, data[position:]))
