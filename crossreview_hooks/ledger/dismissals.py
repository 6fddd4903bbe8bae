"""Dismissals that a team shares, in a tracked file."""

from pathlib import Path

import msgspec
from msgspec import Struct

from crossreview_hooks.config.document import convert, parse_yaml
from crossreview_hooks.config.model import SHARED_DISMISSALS
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_bytes, write_atomic
from crossreview_hooks.records import Dismissal, Severity

_HEADER = b"# Findings that the team has dismissed. Delete an entry to have it raised again.\n"


class _Entry(Struct, forbid_unknown_fields=True, omit_defaults=True):
    reason: str
    gate: str = ""
    path: str = ""
    title: str = ""
    severity: Severity = "critical"
    history: str | None = None
    line: int = 0
    surroundings: str = ""


def parse_shared(data: bytes) -> dict[str, Dismissal]:
    dismissals = {}
    for finding_id, written in parse_yaml(data, SHARED_DISMISSALS).items():
        entry = convert(written, _Entry, f"{SHARED_DISMISSALS}: {finding_id}")
        dismissals[finding_id] = Dismissal(id=finding_id, **msgspec.to_builtins(entry))
    return dismissals


def share(root: Path, dismissal: Dismissal) -> None:
    """Append the dismissal unless it is there already, keeping the rest of the file."""
    import yaml  # 8 ms, which a replay is spared

    path = root / SHARED_DISMISSALS
    if path.is_symlink():
        raise UsageError(f"{SHARED_DISMISSALS} is a symbolic link, so it is not written to")
    before = read_bytes(path) if path.exists() else _HEADER
    if dismissal.id in parse_shared(before):
        return
    entry = msgspec.to_builtins(msgspec.convert(dismissal, _Entry, from_attributes=True))
    added = yaml.safe_dump({dismissal.id: entry}, allow_unicode=True, sort_keys=False).encode()
    if before and not before.endswith(b"\n"):
        before += b"\n"
    after = before + added
    parse_shared(after)  # a file in flow style or UTF-16 cannot be appended to, and is left as it was
    write_atomic(path, after, mode=0o644)
