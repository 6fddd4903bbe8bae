"""Scan blobs, each only once, and write the masked forms of those that hold a secret."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from crossreview_hooks.change.lfs import Pointer, pointer_in
from crossreview_hooks.change.objects import keep_own_object, read_blobs, sizes, write_blob, write_blobs
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.fingerprints import fingerprint, user_key
from crossreview_hooks.privacy.scan import Hit, apply_masks, find_masks, find_secrets, without_overlap

_SAVE_EVERY = 1000  # so that an interrupted first scan of a large repository is not lost


class Scan(Struct, frozen=True, array_like=True):
    size: int
    hits: tuple[Hit, ...] = ()
    pointer: Pointer | None = None  # if the blob is one of Git LFS
    unread: str = ""  # why `Contents` did not scan all of it


def scan_blobs(repo: Repo, blob_ids: Iterable[str], *, max_bytes: int | None = None) -> dict[str, Scan]:
    """The graded secrets in each blob. One over `max_bytes` is not read."""
    return _scan_once(repo, blob_ids, find_secrets, max_bytes)


def masked_blobs(repo: Repo, blob_ids: Iterable[str]) -> dict[str, str]:
    """For each blob that has something to mask, the id of its masked form in our own object store."""
    scans = _scan_once(repo, blob_ids, find_masks, None)
    holders = [blob for blob, scan in scans.items() if scan.hits]
    written = recall(repo, "masked", holders, str)
    masked = {blob: form for blob, form in written.items() if keep_own_object(repo, form)}
    missing = [blob for blob in holders if blob not in masked]
    if not missing:
        return masked
    contents = (apply_masks(data, scans[blob].hits) for blob, data in read_blobs(repo, missing))
    fresh = dict(zip(missing, write_blobs(repo, contents), strict=True))
    remember(repo, "masked", fresh)
    return masked | fresh


def write_masked(repo: Repo, text: bytes, also: Sequence[Hit] = ()) -> str:
    """The id of the masked form of a text, which is never stored as it is. `also` are further places to mask."""
    name = fingerprint(repr(list(also)).encode() + text, user_key())
    form = recall(repo, "masked", [name], str).get(name)
    if not form or not keep_own_object(repo, form):
        form = write_blob(repo, apply_masks(text, without_overlap([*find_masks(text), *also])))
        remember(repo, "masked", {name: form})
    return form


def _scan_once(
    repo: Repo, blob_ids: Iterable[str], find: Callable[[bytes], list[Hit]], max_bytes: int | None
) -> dict[str, Scan]:
    wanted = list(dict.fromkeys(blob_ids))
    scans = recall(repo, find.__name__, wanted, Scan)
    if max_bytes is not None:
        for blob, size in sizes(repo, [blob for blob in wanted if blob not in scans]).items():
            if size > max_bytes:
                scans[blob] = Scan(size)
    new = [blob for blob in wanted if blob not in scans]
    for start in range(0, len(new), _SAVE_EVERY):
        fresh = {}
        for blob, data in read_blobs(repo, new[start : start + _SAVE_EVERY]):
            fresh[blob] = Scan(len(data), tuple(find(data)), pointer_in(data))
        remember(repo, find.__name__, fresh)
        scans |= fresh
    return scans
