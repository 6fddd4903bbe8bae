"""The secrets in and around a change, for masking them also where no name or position gives them away."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from crossreview_hooks.change.index import with_loose_files
from crossreview_hooks.change.listing import files_at
from crossreview_hooks.change.objects import missing_among, read_blobs
from crossreview_hooks.change.records import SUBMODULE, Change, FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_bytes
from crossreview_hooks.privacy.blobs import scan_blobs
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.leaks import LeakSearch
from crossreview_hooks.privacy.mask import as_bytes, as_text
from crossreview_hooks.privacy.occurrences import ValueFinder
from crossreview_hooks.privacy.scan import (
    Hit,
    apply_masks,
    find_repeats,
    find_secrets_in_settings,
    is_words,
    is_worth_searching_for,
)
from crossreview_hooks.privacy.values import PASSWORD, PRIVATE_KEY, URL_PASSWORD, WHOLE_FILE, Grade
from crossreview_hooks.privacy.withheld import is_credential_file
from crossreview_hooks.regex import Regex

# Anything shorter would turn up all over a repository by chance.
_SHORTEST = 6
_SHORTEST_UNLIKELY = 8

# Scanning every unchanged file would take minutes in a large repository. These are where passwords are kept.
_SETTINGS_FILE = Regex(
    r"(?i)\x00((?:[^\x00]*/)?(?:\.(?:env|flaskenv|dev\.vars|secrets|vault|netrc|pgpass|pypirc|git-credentials)[^\x00/]*"
    r"|[^\x00/]*\.(?:env(?:\.[\w-]+)?|tfvars|cnf)|(?:local_)?settings\.py|wp-config\.php|credentials"
    r"|[^\x00/]*(?:secret|credential|passw|compose|application|settings|config|database|values)[^\x00/]*"
    r"\.(?:ya?ml|json|toml|ini|properties|csv)))\n"
)
_MOST_SETTINGS_FILES = 100
_LARGEST_SETTINGS_FILE = 50_000  # bytes
_LONGEST_VARIABLE = 1000

Found = tuple[bytes, Hit]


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
    """Those on either side of any of its files, even a withheld one, and those that its commits add on the way.

    Also those that its author may have copied from the project's settings, or from this machine's.
    """
    max_bytes = settings.max_file_kb * 1000
    blobs = {blob for file in files for blob in file.blobs}
    if repo.is_partial:  # what a review needs has been downloaded
        blobs.difference_update(missing_among(repo, blobs))
    history = LeakSearch(repo, settings.max_file_kb).in_commits(change.commits[-settings.max_commits :])
    blobs.update(leak.source for leak in history if not leak.in_message)

    with with_loose_files(repo, change.loose, max_bytes) as (holder, loose):
        blobs.update(blob for file in loose for blob in file.blobs)
        found = list(_values_in(holder, sorted(blobs), max_bytes))
    nearby = [*_values_in(repo, _settings_files(repo, change.head), _LARGEST_SETTINGS_FILE), *_local_values(repo)]
    found += [(value, hit) for value, hit in nearby if _is_surely_secret(value, hit)]
    found.sort(key=lambda pair: pair[1].grade)  # so that a value keeps its highest grade
    return KnownSecrets(dict(found))


def _settings_files(repo: Repo, tree: str) -> list[str]:
    """Their blobs. The answer is remembered, so that a rerun does not list the tree."""
    blobs = recall(repo, "settings", [tree], list[str]).get(tree)
    if blobs is None:
        files = {file.path: file.blob for file in files_at(repo, tree) if file.mode != SUBMODULE}
        # One search of all the names, since one for each would take a second in a large repository.
        paths = _SETTINGS_FILE.findall("\0" + "\n\0".join(files) + "\n")
        paths.sort(key=lambda path: (not is_credential_file(path), path.count("/")))
        blobs = [files[path] for path in paths[:_MOST_SETTINGS_FILES] if path in files]
        remember(repo, "settings", {tree: blobs})
    if repo.is_partial and blobs:
        return sorted(set(blobs).difference(missing_among(repo, blobs)))
    return blobs


def _local_values(repo: Repo) -> Iterator[Found]:
    """Those in the environment, and in the `.env` files at the root, which git usually ignores."""
    variables = [pair for pair in os.environb.copy().items() if len(pair[1]) <= _LONGEST_VARIABLE]
    texts = [b"".join(b"%s='%s'\n" % pair for pair in variables)]
    for path in sorted(repo.root.glob(".env*"))[:_MOST_SETTINGS_FILES]:
        with suppress(UsageError):  # a folder, a pipe or a broken link
            texts.append(read_bytes(path)[:_LARGEST_SETTINGS_FILE])
    for text in texts:
        yield from _worth_masking(text, find_secrets_in_settings(text))


def _values_in(repo: Repo, blobs: Iterable[str], max_bytes: int) -> Iterator[Found]:
    scans = scan_blobs(repo, blobs, max_bytes=max_bytes)
    for blob, data in read_blobs(repo, [blob for blob, scan in scans.items() if scan.hits]):
        yield from _worth_masking(data, scans[blob].hits)


def _worth_masking(data: bytes, hits: Iterable[Hit]) -> Iterator[Found]:
    for hit in hits:
        value = data[hit.start : hit.end].replace(b"\0", b"")
        if is_worth_searching_for(value) and _is_distinctive(value, hit):
            yield value, hit


def _is_surely_secret(value: bytes, hit: Hit) -> bool:
    """Settings for development often have the project's name as a password, which every review must be able to read."""
    if hit.grade == Grade.WEAK:
        return hit.rule in (PASSWORD, URL_PASSWORD) and not is_words(value)
    return hit.grade >= Grade.LIKELY and hit.rule != PRIVATE_KEY  # whose many lines are masked anywhere


def _is_distinctive(value: bytes, hit: Hit) -> bool:
    """`token = "string"` or `password = "postgres"` is no reason to hide that word in every other file."""
    if hit.grade >= Grade.LIKELY:
        return True
    if hit.rule == WHOLE_FILE:
        return False
    if hit.grade == Grade.WEAK and hit.rule in (PASSWORD, URL_PASSWORD):
        return len(value) >= _SHORTEST
    return len(value) >= _SHORTEST_UNLIKELY and not is_words(value)
