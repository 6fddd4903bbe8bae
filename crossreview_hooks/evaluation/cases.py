"""A case: a commit to review and, if it is known to have a defect, the commit that fixed it."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import commit_named
from crossreview_hooks.change.repo import Repo

# How a regression is known: the fix's message names it or reverts it, blame points at it, or a file lists it.
# A bare revert does not say that anything was wrong.
Evidence = Literal["named", "revert", "bare-revert", "blame", "listed"]


class Case(Struct, frozen=True, kw_only=True):
    commit: str
    fix: str | None = None  # None for an ordinary commit
    evidence: Evidence | None = None
    repo: str = ""  # owner/name, in a list of cases from several repositories

    @property
    def kind(self) -> Literal["regression", "ordinary"]:
        if self.fix:
            return "regression"
        return "ordinary"

    @property
    def is_less_sure(self) -> bool:
        """Work is reverted for many reasons, and whoever last touched a line need not have broken it."""
        return self.evidence in ("bare-revert", "blame")


def change_made_by(repo: Repo, commit: str) -> Change:
    """A commit against its first parent. It is on no branch, so that nothing of today's work is found for it."""
    parent = commit_named(repo, f"{commit}^") or empty_tree(repo)
    return replace(scopes.commit_range(repo, f"{parent}..{commit}"), label=commit[:12], branch=None, flags=())
