"""The baseline: `codex review`, in a copy of the case that holds only what our own reviewer may read."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from crossreview_hooks.change.copies import PlainFile, make_repository
from crossreview_hooks.change.objects import fetch_missing
from crossreview_hooks.change.records import EXECUTABLE
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.evaluation.plan import Task
from crossreview_hooks.evaluation.records import BriefFinding, Cost, Review
from crossreview_hooks.gates.skips import files_between
from crossreview_hooks.reviewers.codex.own_review import OwnFinding, review_in
from crossreview_hooks.reviewers.environment import Host, scratch_dir
from crossreview_hooks.reviewers.registry import parse_spec, setup_of
from crossreview_hooks.text import one_line, visible
from crossreview_hooks.view.view import Side, View, view_of

_BLOCKING = ("P0", "P1")


def review_with_codex(repo: Repo, task: Task, cancel: threading.Event) -> Review:
    change, settings = task.job.change, task.job.settings
    files = files_between(repo, change.base, change.head, settings)
    view = view_of(repo, change, settings)
    if all(file.path in view.withheld for file in files):
        return Review(skipped=True)
    fetch_missing(repo, [blob for file in files for blob in file.blobs])

    setup = setup_of(parse_spec(task.job.reviewer, settings), settings, Host(project=repo.root))
    reviewer = task.model.readiness.info
    with TemporaryDirectory(dir=scratch_dir()) as scratch:
        copy = Path(scratch).resolve()
        make_repository(copy, _masked_files(view, "before"), _masked_files(view, "after"))
        started = time.monotonic()
        findings, usage = review_in(copy, setup, reviewer, [repo.root, repo.common_dir], settings.timeout, cancel)
        cost = Cost.of(usage, time.monotonic() - started)
    return Review(reviewer=reviewer, findings=tuple(_brief(finding, copy) for finding in findings), cost=cost)


def _masked_files(view: View, side: Side) -> Iterator[PlainFile]:
    """A link becomes a file that holds its target's name, so that none leads out of the copy."""
    files = view.searchable_files(side=side)
    executables = {file.path for file in files if file.mode == EXECUTABLE}
    for path, text in view.texts(files).items():
        yield PlainFile(path, path in executables, text)


def _brief(finding: OwnFinding, copy: Path) -> BriefFinding:
    # Codex puts the priority in a field, at the start of the title, or in both.
    severity, title = "unrated", one_line(finding.title)
    if title.startswith("[P") and title[3:4] == "]":
        severity, title = title[1:3], title[4:].strip()
    if finding.priority is not None:
        severity = f"P{finding.priority}"
    return BriefFinding(
        path=one_line(finding.code_location.absolute_file_path).removeprefix(f"{copy}/"),
        line=finding.code_location.line_range.start,
        severity=severity,
        title=title,
        problem=visible(finding.body).replace(f"{copy}/", ""),
        blocking=severity in _BLOCKING,
    )
