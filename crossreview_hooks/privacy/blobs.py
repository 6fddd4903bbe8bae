"""Scan blobs, each only once, and write the masked forms of those that hold a secret."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from msgspec import Struct

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import read_blobs, sizes
from crossreview_hooks.change.snapshot_objects import keep_own_object, write_blobs
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.fingerprints import user_key
from crossreview_hooks.privacy.hits import Hit, apply_masks

_ARCHIVES = (b"PK\3\4", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a")
_SAVE_EVERY = 5000  # so that an interrupted first scan of a large repository is not lost


class Scan(Struct, frozen=True, array_like=True):
    size: int
    hits: tuple[Hit, ...] = ()
    compressed: bool = False  # so the scan could not see what it holds


def scan_blobs(
    repo: Repo,
    blob_ids: Iterable[str],
    *,
    max_bytes: int | None = None,
    if_larger: Callable[[str, int], None] | None = None,
) -> dict[str, Scan]:
    """What each blob holds. One over `max_bytes` is not read, and `if_larger` hears of it before any scan starts."""
    wanted = dict.fromkeys(blob_ids)
    scans = recall(repo, wanted, Scan)
    if max_bytes is not None:
        unknown = sizes(repo, (blob for blob in wanted if blob not in scans))
        scans |= {blob: Scan(size) for blob, size in unknown.items() if size > max_bytes}
        for blob, scan in scans.items():
            if if_larger and scan.size > max_bytes:
                if_larger(blob, scan.size)
    new = [blob for blob in wanted if blob not in scans]
    for start in range(0, len(new), _SAVE_EVERY):
        fresh = dict(_scan(repo, new[start : start + _SAVE_EVERY]))
        remember(repo, fresh)
        scans |= fresh
    return scans


def masked_blobs(repo: Repo, blob_ids: Iterable[str]) -> dict[str, str]:
    """For each blob that holds a secret, the id of its masked form in our own object store."""
    return write_masked(repo, scan_blobs(repo, blob_ids))


def write_masked(repo: Repo, scans: Mapping[str, Scan]) -> dict[str, str]:
    holders = [blob for blob, scan in scans.items() if scan.hits]
    written = recall(repo, (f"masked {blob}" for blob in holders), str)
    masked = {name.split()[1]: blob for name, blob in written.items() if keep_own_object(repo, blob)}
    missing = [blob for blob in holders if blob not in masked]
    contents = (apply_masks(data, scans[blob].hits) for blob, data in read_blobs(repo, missing))
    fresh = dict(zip(missing, write_blobs(repo, contents), strict=True)) if missing else {}
    remember(repo, {f"masked {blob}": form for blob, form in fresh.items()})
    return masked | fresh


def _scan(repo: Repo, blob_ids: Iterable[str]) -> Iterator[tuple[str, Scan]]:
    from crossreview_hooks.privacy.scan import scan

    key = user_key()
    for blob, data in read_blobs(repo, blob_ids):
        yield blob, Scan(len(data), tuple(scan(data, key)), data.startswith(_ARCHIVES))
