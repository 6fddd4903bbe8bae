"""Recognise a withheld or credential file's lines by their text, for when nothing names the file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from crossreview_hooks.privacy.withheld import is_credential_file

LEFT_OUT = "[Left out: a line of a credential file or a withheld one.]"

_SHORTEST = 12  # characters. A shorter line could be any file's.
_COMPARED = 64  # characters at the end of a line. Its start may follow a line number, a file's name or a diff's mark.
_BYTES_OF_A_FILE = 1_000_000
_BYTES_IN_ALL = 8_000_000


class PrivateLines:
    def __init__(self, places: Iterable[Path]) -> None:
        """`places` are private files, and folders in which every file is private."""
        self._endings: set[str] = set()
        room = _BYTES_IN_ALL
        credentials_first = sorted(places, key=lambda path: not is_credential_file(path.as_posix()))
        for path in _files_in(credentials_first):
            data = _start_of(path, min(room, _BYTES_OF_A_FILE))
            self._endings.update(map(_ending, data.decode("utf-8-sig", errors="replace").split("\n")))
            room -= len(data)
            if not room:
                break

    def taken_from(self, text: str) -> str:
        """The text with a notice in place of each run of private lines."""
        if not self._endings:
            return text
        kept: list[str] = []
        for line in text.split("\n"):
            if not self._is_private(line):
                kept.append(line)
            elif kept[-1:] != [LEFT_OUT]:
                kept.append(LEFT_OUT)
        return "\n".join(kept)

    def _is_private(self, line: str) -> bool:
        ending = _ending(line)
        return any(ending[start:] in self._endings for start in range(len(ending) - _SHORTEST + 1))


def _ending(line: str) -> str:
    # A transcript puts a quotation mark after a tool's output.
    return line.rstrip(' \t\r"')[-_COMPARED:].lstrip()


def _files_in(places: Iterable[Path]) -> Iterator[Path]:
    for place in places:
        yield place
        if not place.is_symlink():
            for folder, _, names in os.walk(place):
                yield from (Path(folder, name) for name in names)


def _start_of(path: Path, count: int) -> bytes:
    with suppress(OSError):  # what we cannot read, the agent could not either
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(count)
    return b""
