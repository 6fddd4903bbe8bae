"""What git's reflogs tell of how each branch came to be where it is."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from crossreview_hooks.change.objects import one_a_line
from crossreview_hooks.change.refs import is_branch_name
from crossreview_hooks.change.repo import Repo

_STARTING = ("branch: Created from ", "branch: Reset to ")
_COMMITTING = ("commit", "cherry-pick", "am:", "revert")
_MOVING = ("branch:", "reset:", "clone:", "fetch")  # to a commit that was there already


class Move(NamedTuple):
    commit: str
    reason: str  # in git's words, which it never translates


class Reflog(Struct, frozen=True):
    moves: tuple[Move, ...] = ()  # newest first, back to when the branch was last made or made anew

    @property
    def start(self) -> str | None:
        """The commit at which the branch was made."""
        if self.moves and self.moves[-1].reason.startswith(_STARTING):
            return self.moves[-1].commit
        return None

    @property
    def made_from(self) -> str:
        """As it was typed, less any `refs/remotes/`."""
        if not self.start:
            return ""
        return self.moves[-1].reason.rpartition(" ")[2].removeprefix("refs/").removeprefix("remotes/")

    @property
    def committed(self) -> set[str]:
        """What was committed on the branch. For a backup that is nothing, though `--update-refs` may have moved it."""
        return {move.commit for move in self.moves if move.reason.startswith(_COMMITTING)}

    @property
    def made(self) -> set[str]:
        """The commits that came into being on this branch. Of those that a rebase made, git notes only the last."""
        made = set()
        for move in self.moves:
            was_there = move.reason.startswith(_MOVING) or move.reason.lower().endswith(("fast-forward", move.commit))
            if not was_there:
                made.add(move.commit)
        return made

    @property
    def rebased_onto(self) -> set[str]:
        return {move.reason.rpartition(" ")[2] for move in self.moves if "(finish)" in move.reason}

    @property
    def commits(self) -> set[str]:
        return {move.commit for move in self.moves}

    @property
    def was_pushed_to(self) -> bool:
        return any(move.reason == "update by push" for move in self.moves)


def read_reflogs(repo: Repo, refs: Iterable[str]) -> dict[str, Reflog]:
    """By the ref's full name. One that has no reflog, or does not exist, gets an empty one."""
    moves: dict[str, list[Move]] = defaultdict(list)
    refs = list(refs)
    options = ("--walk-reflogs", "--ignore-missing", "--format=%H%x00%gD%x00%gs", "--stdin")
    listing = repo.text("log", *options, stdin=one_a_line(refs)) if refs else ""
    for row in filter(None, listing.split("\n")):
        commit, selector, reason = row.split("\0")
        later = moves[selector.rpartition("@{")[0]]
        if not (later and later[-1].reason.startswith(_STARTING)):
            later.append(Move(commit, reason))
    return {ref: Reflog(tuple(moves[ref])) for ref in refs}


def read_reflog(repo: Repo, ref: str) -> Reflog:
    return read_reflogs(repo, [ref])[ref]


def local_origin(repo: Repo, branch: str, log: Reflog) -> str | None:
    """The local branch that this one was made from."""
    name = log.made_from.removeprefix("heads/")
    if name == "HEAD":
        name = _left_for(repo, branch, log)
    if name and is_branch_name(repo, name) and log.start in read_reflog(repo, f"refs/heads/{name}").commits:
        return name
    return None


def _left_for(repo: Repo, branch: str, log: Reflog) -> str:
    """`git switch -c` notes only in HEAD's reflog which branch it left."""
    ending = f" to {branch}"
    options = ("--walk-reflogs", "--ignore-missing", "--fixed-strings", f"--grep-reflog={ending}", "--format=%H %gs")
    beginning = f"{log.start} checkout: moving from "
    for row in reversed(repo.text("log", *options, "HEAD", "--").split("\n")):
        if row.startswith(beginning) and row.endswith(ending):
            return row.removeprefix(beginning).removesuffix(ending)
    return ""
