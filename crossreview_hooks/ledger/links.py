"""A link: the record of one review. It leads from the change's base, and from the review's start, to the head."""

from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.records import GateResult, ReviewerInfo, TrackedFinding
from crossreview_hooks.text import digest

_STAND_IN = "[MASKED NAME "


class SeenLines(Struct, frozen=True, array_like=True):
    """The lines of one version of a file that a reviewer was sent."""

    path: str
    blob: str
    spans: tuple[tuple[int, int], ...]  # the first and last line of each


class ReviewThread(Struct, frozen=True):
    """A reviewer's conversation, which a later round can continue."""

    reviewer: str
    id: str
    gates: tuple[str, ...]  # whose checklists the thread has been given
    seen: tuple[SeenLines, ...] = ()
    team_rules: tuple[int, ...] = ()  # the ids of those that it has been quoted
    withhold: tuple[str, ...] = ()  # the patterns that were hidden from it throughout


class Link(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int = 0  # given by the ledger, in order of arrival
    base: str
    start: str  # the reviewer was sent the diff from this tree to the head
    head: str
    branch: str | None = None
    rules: str
    extras: tuple[str, ...] = ()  # the chain, a council or a focus: more than the rules ask for
    team_rules: tuple[int, ...] = ()  # the ids of those that were in force
    files: tuple[str, ...] = ()  # every path of the whole change
    read: tuple[str, ...] = ()  # by this review's reviewer
    unread: tuple[str, ...] = ()  # skipped or failed, anywhere between base and head
    pieces_done: tuple[str, ...] = ()  # of unread files that were split: digests of the pieces that were read
    renames: dict[str, str] = {}  # from the names at the base or the start
    gates: tuple[GateResult, ...] = ()  # for the whole change, so with those that ran on the way to its start
    shown: tuple[str, ...] = ()  # ids of the earlier findings that this link accounts for
    findings: tuple[TrackedFinding, ...] = ()  # those left open, and those that this review resolved
    round: int = 1
    thread: ReviewThread | None = None
    reviewer: ReviewerInfo | None = None
    summary: str = ""
    carries: int | None = None  # when no reviewer was called: the link whose review this one hands on
    has_stand_ins: bool = False  # a file's name held a secret, so `stand_in_for` it is stored in its place

    @property
    def review_id(self) -> int:
        return self.carries or self.id

    @property
    def names(self) -> set[str]:
        """Every path that the link mentions."""
        names = {*self.files, *self.read, *self.unread, *self.renames, *self.renames.values()}
        for finding in self.findings:
            names.update((finding.path, *finding.files))
        return names

    def with_names(self, names: Mapping[str, str]) -> "Link":
        return replace(
            self,
            files=_renamed(self.files, names),
            read=_renamed(self.read, names),
            unread=_renamed(self.unread, names),
            renames={names.get(old, old): names.get(new, new) for old, new in self.renames.items()},
            findings=tuple(follow(finding, names) for finding in self.findings),
        )

    def files_read_since(self, tree: str) -> Collection[str]:
        """The files that reviewers read on the way from this link's base, or its start, to its head."""
        if tree == self.base:
            return set(self.files) - set(self.unread)
        return self.read

    def handing_on(self, earlier: "Link") -> "Link":
        """This link, made without a reviewer, keeping the round and thread of the review before it."""
        return replace(
            self,
            carries=earlier.review_id,
            round=earlier.round,
            thread=earlier.thread,
            reviewer=earlier.reviewer,
            summary=earlier.summary,
        )


def stand_in_for(path: str) -> str:
    """Unlike a mask, it is the same in every shell. It gives away no more than git's trees, which lie beside it."""
    number = int(digest(path)[:12], 16)  # in decimal, which is never taken for a secret itself
    return f"{_STAND_IN}{number}]"


def is_stand_in(name: str) -> bool:
    return name.startswith(_STAND_IN)


def follow(finding: TrackedFinding, renames: Mapping[str, str]) -> TrackedFinding:
    """The finding, with its files under their new names."""
    if not renames:
        return finding
    return replace(finding, path=renames.get(finding.path, finding.path), files=_renamed(finding.files, renames))


def _renamed(paths: tuple[str, ...], renames: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(renames.get(path, path) for path in paths)
