"""The one answer to "what is this branch built on".

A base narrows the review of a branch, so in doubt it is the trunk. No push asks here: that is reviewed for all that its
destination lacks, whatever the branch's base.
"""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.history import MAX_LISTED
from crossreview_hooks.change.merge import merge
from crossreview_hooks.change.objects import edit_tree
from crossreview_hooks.change.reflogs import Reflog, read_reflog, read_reflogs
from crossreview_hooks.change.refs import commit_named, is_branch_name, merge_base, resolve, trees_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.tracking import formerly_tracked, lineage, starting_point, tracked_base, trunk_for
from crossreview_hooks.change.trunk import TRUNK_NAMES, Base, Remotes, base_named, published_copy
from crossreview_hooks.regex import Regex

# These are merged into the trunk again and again, and live on.
_LONG_LIVED = Regex(
    r"(?i)(?:dev|develop|staging|prod|production|release|stable|maint|lts)$"
    r"|(?:releases?|stable|maint|support|lts)(?:/|[-_]?v?\d)|v?\d+\."
)
_SQUASHES_TRIED = 5  # of the trunk's commits that edit one of a parent's files


class Source(Enum):
    """How a base was found, in the order in which they count. The value ends "The base is X, …"."""

    CTX = "which its ctx names"
    CHAIN = "which comes before it in its chain"
    TRACKED = "which it tracks"
    SITS_ON = "on which it sits"
    EARLIER = "from which it was made, or which it tracked"
    BEGUN_ON = "on which this work was begun"


class Named(NamedTuple):
    """A branch that a ctx gives as the base."""

    name: str
    source: Source


NamedBases = Callable[[str], Sequence[Named]]  # for a branch, the likeliest first


class Footing(Struct, frozen=True):
    """A branch's base, and what goes with it."""

    base: Base
    source: Source | None = None  # None for the trunk, and for a base that the user gave
    inherited: str | None = None  # the newest of the branch's commits that is another's work, if the trunk lacks it
    notices: tuple[str, ...] = ()
    # Set in a stack, where a merge of the trunk brings in commits that the base lacks and that are not this branch's.
    trunk_commit: str | None = None


class _Branch(Struct, frozen=True):
    repo: Repo
    remotes: Remotes
    name: str
    tip: str
    log: Reflog
    trunk: Base
    trunk_commit: str
    line: list[str]  # its commits that the trunk lacks, by first parents, newest first


class _Parent(NamedTuple):
    base: Base
    source: Source


def no_named_bases(branch: str) -> Sequence[Named]:
    return ()


def find_footing(
    repo: Repo, remotes: Remotes, named_base: str | None, name: str | None, named: NamedBases = no_named_bases
) -> Footing | None:
    trunk = trunk_for(repo, remotes, named_base, name)
    if not name:
        return Footing(trunk) if trunk else None
    log = read_reflog(repo, f"refs/heads/{name}")
    tip, trunk_commit = resolve(repo, f"refs/heads/{name}", f"{trunk.revision}^{{commit}}" if trunk else "")
    if not (trunk and trunk_commit and tip):
        base = tracked_base(repo, remotes, name) or starting_point(remotes, name, log) or trunk
        return Footing(base) if base else None
    branch = _Branch(repo, remotes, name, tip, log, trunk, trunk_commit, _first_parents(repo, tip, trunk_commit))

    release = _release_line(branch)
    landings = [branch]
    if release:  # work that was begun there is merged there
        landings.append(replace(branch, trunk_commit=remotes.commit_of(release) or trunk_commit))

    notices: list[str] = []
    inherited = set()
    for parent in _parents(branch, release, named, notices):
        if _stands_for_trunk(branch, parent.base):
            break
        inherited |= _commits_of(branch, parent.base)
        if parent.base == release:
            inherited |= _squashed_start(landings[-1])
        if not any(_is_finished(landing, parent.base) for landing in landings):
            return _footing(branch, parent.base, parent.source, inherited, notices)
        notices.append(f"{parent.base.revision} has been merged or closed, so it is no longer the base of {name}.")

    return _footing(branch, trunk, None, inherited | _squashed_start(branch), notices)


def _squashed_start(branch: _Branch) -> set[str]:
    """The commit at which it was made is the only trace of a parent that was squashed and then deleted."""
    start = branch.log.start
    if start and start in branch.line[1:] and _is_squashed_into_trunk(branch, start):
        return {start}
    return set()


def _release_line(branch: _Branch) -> Base | None:
    """The published long-lived branch, such as release/2, on which this one or the stack below it was begun.

    The commits cannot tell, since the trunk may have all of them.
    """
    remotes = branch.remotes
    is_any_published = any(_LONG_LIVED.match(name) for names in remotes.branches.values() for name in names)
    if not is_any_published or _is_long_lived(branch, branch.name):
        return None
    for origin in lineage(branch.repo, remotes, branch.name):
        name = origin.branch or ""
        if not _is_long_lived(branch, name):
            continue
        copy = published_copy(remotes, origin, remotes.push_remote(branch.name))
        if _LONG_LIVED.match(name) and remotes.commit_of(copy) and _is_nearer_than_trunk(branch, copy):
            return copy
        break
    return None


def _footing(branch: _Branch, base: Base, source: Source | None, inherited: set[str], notices: list[str]) -> Footing:
    if source:
        notices = [f"The base is {base.revision}, {source.value}. Its commits are reviewed separately.", *notices]
    newest = next((commit for commit in branch.line if commit in inherited), None)
    if newest and not _holds(branch, base.revision, newest):
        notices.append(
            f"{branch.name} still has commits that its parent has since replaced, so they count as part of it. "
            f"To drop them: git rebase --onto {base.revision} {newest[:12]} {branch.name}"
        )
    footing = Footing(base, source, newest, tuple(notices))
    if source and not _is_long_lived(branch, base.branch or ""):
        return replace(footing, trunk_commit=branch.trunk_commit)
    return footing


def _parents(branch: _Branch, release: Base | None, named: NamedBases, notices: list[str]) -> Iterator[_Parent]:
    """The likeliest first. Adds a notice for each `Base` key that is passed over."""
    repo, remotes = branch.repo, branch.remotes
    is_topic = not _is_long_lived(branch, branch.name)
    if branch.name != branch.trunk.branch:
        yield from _named_parents(branch, named, notices)

    tracked = tracked_base(repo, remotes, branch.name)
    earlier = formerly_tracked(repo, remotes, branch.name, branch.log)
    if tracked:
        # A branch that is made from the trunk tracks it, whatever it is then put on top of.
        is_by_default = _stands_for_trunk(branch, tracked) and branch.log.made_from == tracked.revision
        if not (is_by_default or _leads_back(branch, tracked, named)):
            yield _Parent(tracked, Source.TRACKED)
        earlier = None
    else:
        earlier = earlier or starting_point(remotes, branch.name, branch.log)
    if earlier and not (commit_named(repo, earlier.ref) and _is_nearer_than_trunk(branch, earlier)):
        earlier = None

    if is_topic:
        for base in _sat_on(branch, earlier or release):
            yield _Parent(base, Source.SITS_ON)
    if earlier:
        yield _Parent(earlier, Source.EARLIER)
    if release:
        yield _Parent(release, Source.BEGUN_ON)


def _named_parents(branch: _Branch, named: NamedBases, notices: list[str]) -> Iterator[_Parent]:
    """A ctx file comes with the change, so it is not simply believed."""
    for name, source in named(branch.name):
        base = _branch_called(branch, name)
        fault = "is no branch here"
        if base:
            fault = _why_no_base(branch, base, named)
        if fault and source is Source.CTX:
            notices.append(f"The ctx's base `{name}` {fault}, so it is not used.")
        elif base and not fault and (source is Source.CTX or _is_built_on(branch, base)):
            yield _Parent(base, source)


def _branch_called(branch: _Branch, name: str) -> Base | None:
    """The local branch, unless this one has more of its published copy."""
    repo, remotes = branch.repo, branch.remotes
    if not is_branch_name(repo, name):
        return None
    push_remote = remotes.push_remote(branch.name)
    base = base_named(repo, remotes, name, push_remote)
    if not base.branch:
        return None
    copy = published_copy(remotes, base, push_remote)
    return min(base, copy, key=lambda one: _distance(branch, one.ref))


def _why_no_base(branch: _Branch, base: Base, named: NamedBases) -> str:
    if _stands_for_trunk(branch, base):
        return ""
    if base.branch == branch.name:
        return "is the branch itself"
    if _leads_back(branch, base, named) or _is_child(branch, read_reflog(branch.repo, base.ref)):
        return "is itself built on this branch"
    has_just_begun = branch.log.start == branch.tip and not _is_a_checkout(branch, branch.name, branch.log)
    if branch.line and not has_just_begun and _holds(branch, base.ref, branch.tip):
        return "has all of this branch's commits"
    return ""


def _leads_back(branch: _Branch, base: Base, named: NamedBases) -> bool:
    """In a cycle, each branch would leave what they share to the other's review."""
    waiting = [base.branch]
    seen = set()
    while waiting:
        name = waiting.pop()
        if name == branch.name:
            return True
        if not name or name in seen or name == branch.trunk.branch:
            continue
        seen.add(name)
        waiting += [one.name for one in named(name)]
        tracked = branch.remotes.tracked_by(name)
        if tracked:
            waiting.append(tracked[1])
    return False


def _sat_on(branch: _Branch, known: Base | None) -> Iterator[Base]:
    """The branches whose work lies under all of this one's own, the nearest first. `known` is one of them already."""
    line = branch.line
    if known:
        line = _first_parents(branch.repo, branch.tip, branch.trunk_commit, known.ref)
    made = branch.log.made
    below = []
    for commit in reversed(line[1:]):  # never the tip, or a twin would leave nothing to review
        if commit in made:
            break
        below.append(commit)
    if not below:
        return

    owners = _owners(branch)
    tried = set()
    for commit in reversed(below):
        for base in owners.get(commit, ()):
            if base not in tried and not _holds(branch, base.ref, branch.tip):
                yield base
            tried.add(base)


def _owners(branch: _Branch) -> dict[str, list[Base]]:
    """For a commit, the other branches whose work it is or was. To point at it, as a backup does, is not enough."""
    refs = branch.repo.text("for-each-ref", "--format=%(refname)", "refs/heads").split("\n")
    owners: dict[str, list[Base]] = {}
    for ref, log in read_reflogs(branch.repo, refs).items():
        name = ref.removeprefix("refs/heads/")
        commits = set()
        if _is_a_checkout(branch, name, log):
            commits = log.commits
        elif log.committed and not _is_child(branch, log):
            commits = log.made | {log.moves[0].commit}
        for commit in commits:
            owners.setdefault(commit, []).append(Base(name, name))

    # A remote's branch has no such record, so it counts only where this one was put on it.
    put_on = branch.log.rebased_onto
    if branch.log.start and not _is_a_checkout(branch, branch.name, branch.log):
        put_on.add(branch.log.start)
    for remote, branches in branch.remotes.branches.items():
        for name, commit in branches.items():
            if commit in put_on and (remote, name) != branch.remotes.tracked_by(branch.name):
                owners.setdefault(commit, []).append(Base(f"{remote}/{name}", name, remote))

    def is_another(base: Base) -> bool:
        return base.branch != branch.name and not _stands_for_trunk(branch, base)

    on_line = owners.keys() & branch.line
    return {commit: list(filter(is_another, owners[commit])) for commit in on_line}


def _is_a_checkout(branch: _Branch, name: str, log: Reflog) -> bool:
    """Whether a local branch began as a remote's branch of the same name."""
    if log.moves and log.moves[-1].reason.startswith("clone:"):
        return True
    return any(log.made_from == f"{remote}/{name}" for remote in branch.remotes.branches)


def _is_child(branch: _Branch, other: Reflog) -> bool:
    """Whether the other branch was made from this one's work. `git branch --copy` copies the reflog too."""
    return bool(other.committed) and not branch.log.made.isdisjoint([other.start, *other.committed])


def _is_built_on(branch: _Branch, base: Base) -> bool:
    if not _commits_of(branch, base).isdisjoint(branch.line):
        return True
    return _distance(branch, base.ref) < _distance(branch, branch.trunk_commit)


def _commits_of(branch: _Branch, base: Base) -> set[str]:
    """Where it is and has been, so that a version from before an amend or a rebase is still known as its work."""
    earlier = read_reflog(branch.repo, base.ref).commits - branch.log.made
    return earlier | set(filter(None, resolve(branch.repo, base.ref)))


def _is_finished(branch: _Branch, base: Base) -> bool:
    """Whether a parent's pull request is over, so that none can be opened against it."""
    repo, name = branch.repo, base.branch or ""
    commit = commit_named(repo, base.ref)
    if not commit or _is_long_lived(branch, name):
        return False
    remote, tracked = branch.remotes.tracked_by(name) or ("", "")
    was_deleted_there = tracked == name and name not in branch.remotes.branches.get(remote, [name])
    if was_deleted_there and not base.remote:
        return True
    if not _holds(branch, branch.trunk_commit, commit):
        return _is_squashed_into_trunk(branch, commit)

    # One that has only been cut from the trunk, and has no work yet, is not finished.
    if read_reflog(repo, f"refs/heads/{name}").committed:
        return True
    later = _first_parents(repo, branch.trunk_commit, commit)
    return bool(later) and commit_named(repo, f"{later[-1]}^") != commit


def _is_squashed_into_trunk(branch: _Branch, commit: str) -> bool:
    """Whether merging it would add nothing to the trunk, as that is now or as it was before later edits."""
    repo = branch.repo
    fork = merge_base(repo, commit, branch.trunk_commit)
    if not fork or fork == branch.trunk_commit:
        return False
    fork_tree, tree = trees_of(repo, fork, commit)
    files = changed_files(repo, fork_tree, tree)
    if not files:
        return False
    since = f"{fork}..{branch.trunk_commit}"
    editing = repo.text(
        "rev-list", "--first-parent", "--reverse", since, "--", f":(top,literal){files[0].path}"
    ).split()
    if not editing:
        return False
    for trunk_tree in dict.fromkeys(trees_of(repo, branch.trunk_commit, *editing[:_SQUASHES_TRIED])):
        merged = merge(repo, fork_tree, tree, trunk_tree)
        if not merged.conflicts and edit_tree(repo, trunk_tree, merged.edits) == trunk_tree:
            return True
    return False


def _is_long_lived(branch: _Branch, name: str) -> bool:
    main_lines = (branch.trunk.branch, *TRUNK_NAMES, *branch.remotes.heads.values())
    return name in main_lines or _LONG_LIVED.match(name) is not None


def _stands_for_trunk(branch: _Branch, other: Base) -> bool:
    """Whether it is a copy of the trunk, which may be stale. A fork's default branch is one under any name."""
    remotes = branch.remotes
    trunk = published_copy(remotes, branch.trunk, remotes.push_remote(branch.name))
    if other.branch == trunk.branch:
        return True
    return other.remote != trunk.remote and other == remotes.default_branch(other.remote)


def _is_nearer_than_trunk(branch: _Branch, base: Base) -> bool:
    """It is not once a merge or a rebase has moved the branch onto the trunk."""
    if _stands_for_trunk(branch, base):
        return False
    return _distance(branch, base.ref) <= _distance(branch, branch.trunk_commit)


def _distance(branch: _Branch, revision: str) -> int:
    return int(branch.repo.text("rev-list", "--count", f"{revision}..{branch.tip}", "--"))


def _holds(branch: _Branch, revision: str, commit: str) -> bool:
    return merge_base(branch.repo, revision, commit) == commit


def _first_parents(repo: Repo, tip: str, *known: str) -> list[str]:
    return repo.text("rev-list", "--first-parent", f"--max-count={MAX_LISTED}", tip, "--not", *known, "--").split()
