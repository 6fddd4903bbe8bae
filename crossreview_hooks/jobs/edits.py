"""Notice a fix that the author has made and no review has seen."""

from contextlib import suppress

from crossreview_hooks.change.index import edited_among
from crossreview_hooks.change.objects import could_be_in_a_tree
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError
from crossreview_hooks.records import Report


def edited_since(repo: Repo, report: Report) -> tuple[str, ...]:
    """The blockers' files that the author has edited, perhaps to fix them, and left out of the change."""
    paths = {finding.path for finding in report.blocking if could_be_in_a_tree(finding.path)}
    is_staged = report.scope == "staged"
    leaves_edits_out = is_staged or (report.change.revisions and report.scope != "worktree")
    if not (paths and leaves_edits_out and repo.has_work_tree):
        return ()
    with suppress(GitError, OSError):  # a hint is not worth losing the report for
        return tuple(edited_among(repo, paths, unstaged_only=is_staged))
    return ()
