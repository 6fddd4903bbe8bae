"""The reviewer's copy of a tree: secrets masked, and nothing in it that is private or could steer the reviewer."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import Entry, sizes
from crossreview_hooks.change.records import SUBMODULE
from crossreview_hooks.change.snapshot import Checkout, tree_edits
from crossreview_hooks.change.snapshot_pool import free_slot
from crossreview_hooks.errors import CrossreviewError, GitError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.blobs import scan_blobs, write_masked
from crossreview_hooks.privacy.cache import rules_version
from crossreview_hooks.privacy.credentials import is_credential_file
from crossreview_hooks.privacy.steering import steers_reviewer
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.text import digest, plural

_MAX_NAME_BYTES = 255  # git allows longer names than file systems do
_MAX_PATH_BYTES = 1000


class Snapshot(NamedTuple):
    path: Path
    notice: str  # empty unless files are missing that the user would expect the reviewer to see


class _State(msgspec.Struct, frozen=True):
    """What a slot was last made from, so that the next review can start from there."""

    rules: str
    tree: str
    index: str
    absent: dict[bytes, Entry]  # files that a partial clone has not downloaded


@contextmanager
def masked_snapshot(repo: Repo, tree: str, settings: Settings, *, needed: Collection[str] = ()) -> Iterator[Snapshot]:
    """Hold a masked copy of `tree`. In a partial clone, only the `needed` paths are downloaded for it."""
    with free_slot(repo) as slot:
        checkout = Checkout(repo, slot)
        try:
            try:
                absent = _update(checkout, tree, settings, needed)
            except (GitError, OSError):  # damage that git cannot undo, or an object that has been pruned since
                slot.empty()
                absent = _update(checkout, tree, settings, needed)
        except OSError as error:
            raise CrossreviewError(f"cannot write the reviewer's snapshot in {slot.path}: {error.strerror}") from error
        notice = f"The reviewer could not see {plural(absent, 'file')} that this partial clone has not downloaded."
        yield Snapshot(checkout.path, notice if absent else "")


def _update(checkout: Checkout, tree: str, settings: Settings, needed: Collection[str]) -> int:
    """Bring the checkout up to date, and return the number of absent files."""
    repo, state_file = checkout.repo, checkout.slot.path / "state"
    rules = digest(rules_version(), str(settings.max_file_kb), *settings.withhold)
    checkout.prepare()
    edits: dict[bytes, Entry | None] | None = None
    with suppress(OSError, msgspec.DecodeError, GitError):
        last = msgspec.msgpack.decode(state_file.read_bytes(), type=_State)
        if last.rules == rules and last.index == checkout.index_digest():
            edits = {**last.absent, **tree_edits(repo, last.tree, tree)}
    whole = edits is None
    if edits is None:
        edits = tree_edits(repo, None, tree)
    shown, absent = _shown(checkout, edits, settings, set(needed))
    checkout.apply(shown, replace_all=whole)
    write_atomic(state_file, msgspec.msgpack.encode(_State(rules, tree, checkout.index_digest(), absent)))
    return len(absent)


def _shown(
    checkout: Checkout, edits: Mapping[bytes, Entry | None], settings: Settings, needed: set[str]
) -> tuple[dict[bytes, Entry | None], dict[bytes, Entry]]:
    """The edits as the reviewer may see them, and the files whose content is not on this machine."""
    repo, max_bytes = checkout.repo, settings.max_file_kb * 1000
    files = {path: entry for path, entry in edits.items() if entry and _may_show(path, entry, settings)}
    here = checkout.present(blob for _, blob in files.values())
    with suppress(GitError):  # offline
        missing = (blob for path, (_, blob) in files.items() if blob not in here and _printable(path) in needed)
        here.update(sizes(repo, missing))
    scans = scan_blobs(repo, (blob for _, blob in files.values() if blob in here), max_bytes=max_bytes)
    readable = {blob: scan for blob, scan in scans.items() if scan.size <= max_bytes and not scan.compressed}
    masked = write_masked(repo, readable)
    shown: dict[bytes, Entry | None] = dict.fromkeys(edits)
    shown |= {path: (mode, masked.get(blob, blob)) for path, (mode, blob) in files.items() if blob in readable}
    return shown, {path: entry for path, entry in files.items() if entry[1] not in here}


def _may_show(path: bytes, entry: Entry, settings: Settings) -> bool:
    if entry[0] == SUBMODULE or len(path) > _MAX_PATH_BYTES:
        return False
    if len(path) > _MAX_NAME_BYTES and max(map(len, path.split(b"/"))) > _MAX_NAME_BYTES:
        return False
    name = _printable(path)
    return not (is_credential_file(name) or steers_reviewer(name) or matches(settings.withhold, name))


def _printable(path: bytes) -> str:
    return path.decode(errors="backslashreplace")
