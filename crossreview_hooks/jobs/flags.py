"""Keep a background review from sending code that a provider has flagged. Flags add up on the user's account."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from crossreview_hooks.change.diff import changed_files, read_patches
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError
from crossreview_hooks.files import DAY
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Report
from crossreview_hooks.review.coverage import look_up
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.run import start_run

_REMEMBERED_DAYS = 90
_TELLING_CHARS = 60  # any two files may share fewer, such as an import


class _Flag(NamedTuple):
    report: Report
    paths: set[str]  # the files that the flag left unreviewed
    accepted: set[str]  # those of them that the same reviewer has since read


def would_send_flagged_code(repo: Repo, ledger: Ledger, job: Job) -> bool:
    """Whether what is left to review has a flagged file of this branch, or most of any flagged file's changed lines.

    The lines follow the code through a new branch name, a rebase or a move.
    """
    flags = list(_flags(ledger))
    if not flags:
        return False
    run = start_run(repo, ledger, job)
    files = look_up(run, run.subjects[0]).remainder.to_review
    paths = {mask_text(name) for file in files for name in file.names}  # as a report stores them
    lines = set().union(*_changed_lines(repo, files).values())
    for flag in flags:
        is_this_branch = flag.report.change.branch == mask_text(job.change.branch or "")
        if is_this_branch and paths & (flag.paths - flag.accepted):
            return True
        for path, flagged in _flagged_lines(repo, flag.report, flag.paths).items():
            shared = _size(flagged & lines)
            is_telling = path in paths or shared >= _TELLING_CHARS
            if is_telling and 2 * shared > _size(flagged):
                return True
    return False


def _flags(ledger: Ledger) -> Iterator[_Flag]:
    read_since: dict[str, set[str]] = {}  # by each reviewer
    for run in ledger.runs(called=True, since=time.time() - _REMEMBERED_DAYS * DAY):
        report = run.report
        if report.subject == "plan":
            continue
        read = read_since.setdefault(report.reviewer.name, set())
        if any(problem.kind == "flagged" for problem in report.problems):
            paths = {file.path for file in report.files if file.status == "unreviewed"}
            yield _Flag(report, paths, paths & read)
        read.update(file.path for file in report.files if file.status == "reviewed")


def _flagged_lines(repo: Repo, report: Report, paths: Collection[str]) -> dict[str, set[str]]:
    try:
        files = changed_files(repo, report.change.base, report.change.head)
        return _changed_lines(repo, [file for file in files if mask_text(file.path) in paths])
    except GitError:  # git has pruned those trees
        return {}


def _changed_lines(repo: Repo, files: Sequence[FileChange]) -> dict[str, set[str]]:
    changed = {}
    for patch in read_patches(repo, files, context=0):
        changed[patch.file.path] = {line.kind + line.text.strip() for line in patch.lines("+-")}
    return changed


def _size(lines: set[str]) -> int:
    return sum(map(len, lines))
