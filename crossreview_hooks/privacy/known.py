"""The secrets that a change holds, for masking them also where no name or position gives them away."""

from collections.abc import Iterable, Iterator, Sequence

from crossreview_hooks.change.index import with_loose_files
from crossreview_hooks.change.objects import missing_among, read_blobs
from crossreview_hooks.change.records import Change, FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.privacy.blobs import scan_blobs
from crossreview_hooks.privacy.leaks import LeakSearch
from crossreview_hooks.privacy.mask import as_bytes, as_text
from crossreview_hooks.privacy.occurrences import ValueFinder
from crossreview_hooks.privacy.scan import Hit, apply_masks, find_repeats, is_words, is_worth_searching_for
from crossreview_hooks.privacy.values import PASSWORD, URL_PASSWORD, WHOLE_FILE, Grade

# Anything shorter would turn up all over a repository by chance.
_SHORTEST = 6
_SHORTEST_UNLIKELY = 8


class KnownSecrets:
    """It holds the values themselves, so it is never stored."""

    def __init__(self, values: dict[bytes, Hit]) -> None:
        self._values = values
        self._finder = ValueFinder(values)

    def places_in(self, data: bytes) -> list[Hit]:
        return find_repeats(data, self._values, self._finder)

    def mask(self, data: bytes) -> bytes:
        return apply_masks(data, self.places_in(data))

    def mask_text(self, text: str) -> str:
        if not self._values:
            return text
        return as_text(self.mask(as_bytes(text)))


def secrets_of(repo: Repo, change: Change, files: Sequence[FileChange], settings: Settings) -> KnownSecrets:
    """Those on either side of any of its files, even a withheld one, and those that its commits add on the way."""
    max_bytes = settings.max_file_kb * 1000
    blobs = {blob for file in files for blob in file.blobs}
    if repo.is_partial:  # what a review needs has been downloaded
        blobs.difference_update(missing_among(repo, blobs))
    history = LeakSearch(repo, settings.max_file_kb).in_commits(change.commits[-settings.max_commits :])
    blobs.update(leak.source for leak in history if not leak.in_message)

    with with_loose_files(repo, change.loose, max_bytes) as (holder, loose):
        blobs.update(blob for file in loose for blob in file.blobs)
        found = list(_values_in(holder, sorted(blobs), max_bytes))
    found.sort(key=lambda pair: pair[1].grade)  # so that a value keeps its highest grade
    return KnownSecrets(dict(found))


def _values_in(repo: Repo, blobs: Iterable[str], max_bytes: int) -> Iterator[tuple[bytes, Hit]]:
    scans = scan_blobs(repo, blobs, max_bytes=max_bytes)
    for blob, data in read_blobs(repo, [blob for blob, scan in scans.items() if scan.hits]):
        for hit in scans[blob].hits:
            value = data[hit.start : hit.end].replace(b"\0", b"")
            if is_worth_searching_for(value) and _is_distinctive(value, hit):
                yield value, hit


def _is_distinctive(value: bytes, hit: Hit) -> bool:
    """`token = "string"` or `password = "postgres"` is no reason to hide that word in every other file."""
    if hit.grade >= Grade.LIKELY:
        return True
    if hit.rule == WHOLE_FILE:
        return False
    if hit.grade == Grade.WEAK and hit.rule in (PASSWORD, URL_PASSWORD):
        return len(value) >= _SHORTEST
    return len(value) >= _SHORTEST_UNLIKELY and not is_words(value)
