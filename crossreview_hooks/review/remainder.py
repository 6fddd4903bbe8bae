"""The part of a change that the ledger has not covered."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from msgspec import Struct

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import Entry, edit_tree, sizes
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.errors import GitError
from crossreview_hooks.gates.skips import WITHHELD, files_between, skipped_files
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.patterns import matches
from crossreview_hooks.records import Finding
from crossreview_hooks.reuse.route import Routes, Standing
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.start import StartFinder
from crossreview_hooks.review.subjects import Kind, Subject

OUTSIDE_PATHS = "outside the ctx's paths"


class Remainder(Struct, frozen=True, dict=True):
    standing: Standing  # of the reviewed tree that it builds on
    start: str  # that tree, with the files that nobody read put back as they are in the base
    files: tuple[FileChange, ...]  # from start to head
    skipped: dict[str, str]  # reasons, for files of the whole change and of the remainder

    @cached_property
    def paths(self) -> set[str]:
        return {file.path for file in self.files}

    @cached_property
    def to_review(self) -> list[FileChange]:
        return [file for file in self.files if file.path not in self.skipped]

    @property
    def renames(self) -> dict[str, str]:
        return {file.old_path: file.path for file in self.files if file.status == "R"}


def find_remainder(
    repo: Repo,
    ledger: Ledger,
    job: Job,
    subject: Subject,
    whole: Sequence[FileChange],
    is_serious: Callable[[Finding], bool],
) -> Remainder:
    def must_see(finding: Finding, read: Collection[str]) -> bool:
        return is_serious(finding) or finding.path in read

    base = subject.change.base
    finder = StartFinder(
        repo, ledger, job.settings, subject, whole, lambda tree: Routes(ledger, tree, subject.rules, must_see)
    )
    if standing := finder.at_head():
        skipped = classify(repo, job, subject.kind, base, whole, standing.unread)
    else:
        skipped = classify(repo, job, subject.kind, base, whole)
        standing = finder.nearest()
    try:
        start, files = _from_standing(repo, job, subject, whole, standing, skipped)
    except GitError:
        # An object of the earlier attempt is gone: review everything again, and keep the findings.
        standing = Standing(base, standing.open, latest=standing.latest)
        start, files = _from_standing(repo, job, subject, whole, standing, skipped)
    in_change = {file.path for file in whole}
    dropped = [file for file in files if file.path not in in_change]
    skipped |= classify(repo, job, subject.kind, start, dropped)
    # Only a reviewer can close a finding, so a flagged file that changed is read even if its kind is not.
    flagged = {finding.path for finding in standing.open if is_serious(finding)}
    for file in files:
        reason = skipped.get(file.path, OUTSIDE_PATHS)
        if file.old_path in flagged and reason != OUTSIDE_PATHS and not reason.startswith(WITHHELD):
            del skipped[file.path]
    return Remainder(standing, start, files, skipped)


def classify(
    repo: Repo, job: Job, kind: Kind, base: str, files: Sequence[FileChange], only: Collection[str] | None = None
) -> dict[str, str]:
    """Why each of these files needs no reviewer. Files outside `only` are known to have had one."""
    if kind != "code":
        return {}
    outside = {
        file.path: OUTSIDE_PATHS
        for file in files
        if job.paths and not (matches(job.paths, file.path) or matches(job.paths, file.old_path))
    }
    unsure = [file for file in files if file.path not in outside and (only is None or file.path in only)]
    return outside | (skipped_files(repo, base, unsure, job.settings) if unsure else {})


def _from_standing(
    repo: Repo, job: Job, subject: Subject, whole: Sequence[FileChange], standing: Standing, skipped: Collection[str]
) -> tuple[str, tuple[FileChange, ...]]:
    base, head = subject.change.base, subject.change.head
    still_skipped = {path for file in whole if file.path in skipped for path in (file.path, file.old_path)}
    put_back: dict[bytes, Entry | None] = {}
    if owed := standing.unread - still_skipped:
        for file in changed_files(repo, base, standing.tree, renames=False):
            if file.path in owed:
                put_back[file.raw_path] = (file.old_mode, file.old_blob) if file.old_blob else None
    start = edit_tree(repo, standing.tree, put_back)
    files = tuple(whole) if start == base else files_between(repo, start, head, job.settings)
    if standing.tree != base:
        blobs = {blob for file in files for blob in file.blobs}
        if blobs - sizes(repo, blobs, fetch=False).keys():
            raise GitError("an object of the earlier attempt is missing")
    return start, files
