"""A link: the record of one review, leading from both its base and its start to its head."""

from collections.abc import Collection
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.records import Finding, GateResult, ReviewerInfo


class Thread(Struct, frozen=True):
    reviewer: str
    id: str
    gates: tuple[str, ...]  # whose checklists the thread has been given


class Link(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int = 0  # given by the ledger, in order of arrival
    base: str
    start: str
    head: str
    branch: str | None = None
    rules: str
    extras: tuple[str, ...] = ()  # the chain, a council or a focus: more than the rules ask for
    files: tuple[str, ...] = ()  # every path of the whole change
    read: tuple[str, ...] = ()  # by this review's reviewer
    unread: tuple[str, ...] = ()  # skipped or failed, anywhere between base and head
    pieces_done: tuple[str, ...] = ()  # of unread files that were split: digests of the pieces that were read
    renames: dict[str, str] = {}  # from the names at either origin
    gates: tuple[GateResult, ...] = ()  # for the whole change, so with those that ran on the way to its start
    shown: tuple[str, ...] = ()  # ids of the earlier findings that this link accounts for
    findings: tuple[Finding, ...] = ()  # those left open, and those that this review resolved
    round: int = 1
    thread: Thread | None = None
    reviewer: ReviewerInfo | None = None
    summary: str = ""
    carries: int | None = None  # when no reviewer was called: the link whose review this one hands on

    @property
    def review_id(self) -> int:
        return self.carries or self.id

    def covers(self, origin: str) -> Collection[str]:
        """The files that reviewers read between one of this link's two origins and its head."""
        return set(self.files) - set(self.unread) if origin == self.base else self.read

    def handing_on(self, earlier: "Link") -> "Link":
        """This link, made without a reviewer, keeping the round and thread of the review before it."""
        kept = {name: getattr(earlier, name) for name in ("round", "thread", "reviewer", "summary")}
        return replace(self, carries=earlier.review_id, **kept)


class Links(Protocol):
    def leaving(self, tree: str) -> list[Link]:
        """Links whose base or start is this tree, newest first."""

    def arriving(self, tree: str) -> list[Link]:
        """Links whose head is this tree, oldest first."""
