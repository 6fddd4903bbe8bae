"""Dismissals that a team shares, in a tracked file."""

from codecs import BOM_UTF8
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from crossreview_hooks.config.document import convert, parse_yaml
from crossreview_hooks.config.model import SHARED_DISMISSALS
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_bytes, write_atomic
from crossreview_hooks.records import Dismissal, Severity
from crossreview_hooks.text import plain_key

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


def read_shared(root: Path) -> dict[str, Dismissal]:
    """As the working tree has them."""
    path = root / SHARED_DISMISSALS
    if not path.exists():
        return {}
    return parse_shared(read_bytes(path))


def share(root: Path, dismissals: Sequence[Dismissal]) -> None:
    """Append those that are not there already, keeping the rest of the file."""
    import yaml  # 8 ms, which a replay is spared

    path = _file_to_write(root)
    before = read_bytes(path) if path.exists() else _HEADER
    present = parse_shared(before)
    entries = {}
    for dismissal in dismissals:
        if dismissal.id not in present:
            entries[dismissal.id] = msgspec.to_builtins(msgspec.convert(dismissal, _Entry, from_attributes=True))
    if not entries:
        return
    added = yaml.safe_dump(entries, allow_unicode=True, sort_keys=False).encode()
    if before and not before.endswith(b"\n"):
        before += b"\n"
    after = before + added
    parse_shared(after)  # a file in flow style or UTF-16 cannot be appended to, and is left as it was
    write_atomic(path, after, mode=0o644)


def unshare(root: Path, finding_ids: Collection[str]) -> None:
    """Delete the lines of these entries, keeping the rest of the file."""
    path = _file_to_write(root)
    before = read_bytes(path)
    content = before.removeprefix(BOM_UTF8)
    kept = [before.removesuffix(content)]
    is_unwanted = False
    for line in content.splitlines(keepends=True):
        if line.startswith(b"#"):
            kept.append(line)
            continue
        if not line[:1].isspace():  # an entry begins
            key = line.partition(b":")[0].decode(errors="replace")
            is_unwanted = plain_key(key).strip("'\"") in finding_ids
        if not is_unwanted:
            kept.append(line)
    after = b"".join(kept)

    # In flow style or UTF-16, or where one entry is an alias of another, lines are not entries.
    others = {name: dismissal for name, dismissal in parse_shared(before).items() if name not in finding_ids}
    with suppress(UsageError):
        if parse_shared(after) == others:
            write_atomic(path, after, mode=0o644)
            return
    raise UsageError(f"{SHARED_DISMISSALS} is laid out so that an entry cannot be taken out. Delete it by hand.")


def _file_to_write(root: Path) -> Path:
    path = root / SHARED_DISMISSALS
    if path.is_symlink():
        raise UsageError(f"{SHARED_DISMISSALS} is a symbolic link, so it is not written to")
    return path
