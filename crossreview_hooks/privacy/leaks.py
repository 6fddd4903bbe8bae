"""The secrets that a change adds: in its net diff, in any of its commits, or in a commit message."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from crossreview_hooks.change.diff import changed_files, files_by_commit
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import blob_at
from crossreview_hooks.change.records import SUBMODULE, Change, FileChange
from crossreview_hooks.change.revisions import messages
from crossreview_hooks.change.snapshot_objects import first_bytes
from crossreview_hooks.privacy.blobs import Scan, scan_blobs
from crossreview_hooks.privacy.cache import recall, remember
from crossreview_hooks.privacy.findings import MESSAGE_PATH, Leak, blocking_leaks, describe
from crossreview_hooks.privacy.fingerprints import user_key
from crossreview_hooks.privacy.hits import Hit
from crossreview_hooks.records import Finding
from crossreview_hooks.settings.model import Settings

_SNIFFED_BYTES = 8000  # as git does, to tell binary from text


class Leaks(NamedTuple):
    findings: tuple[Finding, ...]
    unscanned: dict[str, str]  # a path, and why
    oversize_text: frozenset[str]  # those of the unscanned that are not binary


def find_leaks(repo: Repo, change: Change, files: Sequence[FileChange], settings: Settings) -> Leaks:
    search = _Search(repo, change, settings)
    search.scan_new_sides(files)
    net = {leak.key: leak for leak in search.added(files)}
    history = search.in_commits()
    committed = {leak.key for leak in history}
    leaks = {key: leak for key, leak in net.items() if key in committed or not search.holds(search.merged_in, leak)}
    if history:
        renamed = {leak.fingerprint: key for key, leak in leaks.items() if key not in committed}
        # An allow comment usually comes a commit after the false alarm, so the head has the last word.
        cleared = {hit.fingerprint for file in files for hit in search.hits(_new_blob(file)) if hit.allowed}
        search.scan(map(_old_blob, files))
        cleared.update(*(search.secrets(_old_blob(file)) for file in files))
        for leak in history:
            key = (
                leak.key if leak.key in leaks or leak.path == MESSAGE_PATH else renamed.get(leak.fingerprint, leak.key)
            )
            if key in leaks:
                leaks[key] = leaks[key]._replace(commit=leaks[key].commit or leak.commit)
            elif leak.fingerprint not in cleared and not search.holds([change.base], leak):
                leaks[key] = leak._replace(in_head=False)
    return Leaks(describe(repo, leaks.values()), search.unscanned, frozenset(search.oversize_text))


def unscanned_commits(repo: Repo, commits: Sequence[str]) -> list[str]:
    clean = recall(repo, commits, bool)
    return [commit for commit in commits if commit not in clean]


class _Search:
    def __init__(self, repo: Repo, change: Change, settings: Settings) -> None:
        self.repo, self.commits, self.max_kb = repo, change.commits, settings.max_file_kb
        self.scans: dict[str, Scan] = {}
        self.unscanned: dict[str, str] = {}
        self.oversize_text: set[str] = set()
        self.held: dict[tuple[str, str], set[str]] = {}

    def scan(self, blobs: Iterable[str | None]) -> None:
        new = (blob for blob in blobs if blob and blob not in self.scans)
        self.scans |= scan_blobs(self.repo, new, max_bytes=self.max_kb * 1000)

    def scan_new_sides(self, files: Iterable[FileChange]) -> None:
        paths: dict[str, list[str]] = {}
        for file in files:
            if blob := _new_blob(file):
                paths.setdefault(blob, []).append(file.path)

        def too_large(blob: str, size: int) -> None:
            self.unscanned |= dict.fromkeys(paths[blob], f"{size // 1000:,} kB, and `max_file_kb` is {self.max_kb:,}")
            if b"\0" not in first_bytes(self.repo, blob, _SNIFFED_BYTES):
                self.oversize_text.update(paths[blob])

        self.scans |= scan_blobs(self.repo, paths, max_bytes=self.max_kb * 1000, if_larger=too_large)

    def hits(self, blob: str | None) -> tuple[Hit, ...]:
        return self.scans[blob].hits if blob else ()

    def secrets(self, blob: str | None) -> set[str]:
        return {hit.fingerprint for hit in self.hits(blob)}

    def added(self, files: Sequence[FileChange], commit: str | None = None) -> list[Leak]:
        """The secrets that these files hold now, and neither held before nor took over from one another."""
        suspects = [
            leak
            for file in files
            if (blob := _new_blob(file))
            for leak in blocking_leaks(file.path, blob, self.hits(blob), commit)
        ]
        if not suspects:
            return []
        self.scan(map(_old_blob, files))
        before = {file.path: self.secrets(_old_blob(file)) for file in files}
        moved = {secret for file in files for secret in before[file.path] - self.secrets(_new_blob(file))}
        return [
            leak for leak in suspects if leak.fingerprint not in before[leak.path] and leak.fingerprint not in moved
        ]

    def in_commits(self) -> list[Leak]:
        """Oldest first. A commit found clean is remembered, so that a replay costs one lookup."""
        commits = unscanned_commits(self.repo, self.commits)
        if not commits:
            return []
        from crossreview_hooks.privacy.scan import scan_message

        files = files_by_commit(self.repo, commits)
        self.scan_new_sides(file for changed in files.values() for file in changed)
        leaks: list[Leak] = []
        clean, key = {}, user_key()
        for commit, record in zip(commits, messages(self.repo, commits, "%P%n%B"), strict=True):
            parents, _, message = record.encode().partition(b"\n")
            changed = files.get(commit, [])
            found = self.added(changed, commit)
            for parent in parents.decode().split()[1:]:
                found = self._also_new_to(parent, commit, found)
            found += blocking_leaks(MESSAGE_PATH, message, scan_message(message, key), commit)
            leaks += found
            if not found and not any(file.path in self.unscanned for file in changed):
                clean[commit] = True
        remember(self.repo, clean)
        return leaks

    def _also_new_to(self, parent: str, merge: str, leaks: Sequence[Leak]) -> list[Leak]:
        """What a merge takes from another parent is that parent's doing."""
        if not leaks:
            return []
        paths = {leak.path for leak in leaks}
        files = [file for file in changed_files(self.repo, parent, merge) if file.path in paths]
        new = {leak.key for leak in self.added(files)}
        return [leak for leak in leaks if leak.key in new]

    @cached_property
    def merged_in(self) -> list[str]:
        """The tips of other people's work that the change's merges bring in."""
        ours = set(self.commits)
        parents = (parent for row in messages(self.repo, self.commits, "%P") for parent in row.split()[1:])
        return [parent for parent in parents if parent not in ours]

    def holds(self, revisions: Sequence[str], leak: Leak) -> bool:
        """Whether any of the revisions has this secret in this file."""
        for revision in revisions:
            if (revision, leak.path) not in self.held:
                self.scan([blob := blob_at(self.repo, revision, leak.path)])
                self.held[revision, leak.path] = self.secrets(blob)
        return any(leak.fingerprint in self.held[revision, leak.path] for revision in revisions)


def _new_blob(file: FileChange) -> str | None:
    return file.blob if file.mode != SUBMODULE and file.blob != file.old_blob else None


def _old_blob(file: FileChange) -> str | None:
    return file.old_blob if file.old_mode != SUBMODULE and file.blob != file.old_blob else None
