"""The one answer to "whose commits are these": what a push is reviewed for, and what it is scanned for.

| A push to | Is reviewed for |
|---|---|
| The trunk | All that the trunk lacks, wherever else it has been, less other people's published work |
| Another branch, or a tag | What neither that remote nor the trunk has, and earlier work that is owed a review |

Work is *owed* a review if it was last seen with a blocking finding, or was pushed without approval. The ledger keeps
the trees of such commits. The secret scan asks something else: what the destination has not seen.
"""

import os
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.destination import Update, commits_at
from crossreview_hooks.change.history import Listed, list_commits, span_of
from crossreview_hooks.change.merge import merge
from crossreview_hooks.change.objects import edit_tree, empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import commit_named, current_branch, is_object_id, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import UPSTREAM, Remotes, find_trunk, is_trunk_like, published_copy, read_remotes
from crossreview_hooks.errors import UsageError
from crossreview_hooks.text import short_range

_MOST_PICKED = 30  # each costs several git processes


class _Push(Struct, frozen=True):
    """What holds for every ref of one push."""

    remotes: Remotes
    remote: str
    seen: set[str]  # commits that the destination has, with their history
    trunk_commit: str | None  # None if no trunk is published
    trunk_branch: str | None
    trunk_remote: str | None
    owed: Collection[str]


class _Tip(Struct, frozen=True):
    update: Update
    commit: str
    tree: str
    listings: dict[frozenset[str], list[Listed]] = {}

    def beyond(self, repo: Repo, known: Iterable[str]) -> list[Listed]:
        """Its commits that the known ones lack. The review and the scan usually ask the same, and git is asked once."""
        known = frozenset(known)
        if known not in self.listings:
            self.listings[known] = list_commits(repo, [self.commit], known)
        return self.listings[known]


def parse_updates(text: str) -> list[Update]:
    """Read a pre-push hook's input. The local ref is whatever was typed, spaces included."""
    updates = []
    for line in text.split("\n"):
        if not line.strip():
            continue
        fields = line.rsplit(" ", 3)
        if len(fields) != 4 or not (is_object_id(fields[1]) and is_object_id(fields[3])):
            raise UsageError("the input is not what git gives a pre-push hook: `<ref> <id> <remote ref> <id>` lines")
        updates.append(Update(*fields))
    return updates


def pushed_changes(
    repo: Repo,
    remote: str,
    updates: Sequence[Update],
    named_base: str | None,
    owed: Collection[str] = (),
    url: str | None = None,
) -> list[Change]:
    """A change for each ref that has something to review or to scan, and one for the messages of the tags."""
    tips, tags = _peel(repo, updates)
    changes = []
    if tags:
        changes.append(_tag_messages(repo, tags))
    if not tips:
        return changes

    remotes = read_remotes(repo)
    remote = _remote_name(remotes, remote)
    push = _push_to(repo, remotes, remote, commits_at(repo, remotes, remote, url, updates), named_base, owed)
    (head,) = resolve(repo, "HEAD")
    checked_out = current_branch(repo)
    earlier_tags: list[str] = []
    for tip in _worth_a_look(repo, push, tips):
        update = tip.update
        if update.is_tag:
            # A tag answers for what it adds to those before it, or a hundred tags would mean a hundred histories.
            change = _change_for(repo, push, tip, earlier_tags)
            earlier_tags.append(tip.commit)
        else:
            change = _change_for(repo, push, tip, [])
        if not (change.work or change.commits):
            continue
        flags: tuple[str, ...] = ("--range", short_range(change.revisions or ""))
        if tip.commit == head and (remote, update.branch) == _usual_destination(remotes, checked_out):
            flags = ("--push",)
        branch = update.local_branch or checked_out
        name = update.remote_ref.removeprefix("refs/heads/").removeprefix("refs/")
        changes.append(replace(change, label=f"push of {name}", branch=branch, flags=flags))
    return changes


def next_push(repo: Repo, named_base: str | None, branch: str | None = None, owed: Collection[str] = ()) -> Change:
    """What pushing the branch (default: the one checked out) would send. No remote is asked."""
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    branch = branch or current_branch(repo)
    commit, tree = resolve(repo, ref, f"{ref}^{{tree}}")
    if commit and tree:
        change = _next_push_of(repo, named_base, branch, commit, tree, owed)
    else:
        change = Change(scope="push", label="", base=empty_tree(repo), head=empty_tree(repo))
    return replace(change, label=f"next push of {branch or 'HEAD'}", branch=branch, flags=("--push",))


def recent_pushes(repo: Repo, remotes: Remotes, branch: str, limit: int) -> list[tuple[str | None, str]]:
    """The commits before and after each of a branch's latest pushes, as git noted them, newest first."""
    pushes: list[tuple[str | None, str]] = []
    for remote, branches in remotes.branches.items():
        if branch not in branches:
            continue
        ref = f"refs/remotes/{remote}/{branch}"
        log = repo.text("log", "--walk-reflogs", f"--max-count={limit + 1}", "--format=%H %gs", ref, "--")
        rows = log.splitlines()
        for row, older_row in zip(rows[:limit], [*rows[1:], ""], strict=False):
            after, _, reason = row.partition(" ")
            before = older_row.partition(" ")[0]
            if reason == "update by push":
                pushes.append((before or None, after))
    return pushes


def _next_push_of(
    repo: Repo, named_base: str | None, branch: str | None, commit: str, tree: str, owed: Collection[str]
) -> Change:
    remotes = read_remotes(repo)
    remote, destination = _usual_destination(remotes, branch)
    tracked = remotes.branches.get(remote, {})
    push = _push_to(repo, remotes, remote, set(tracked.values()), named_base, owed)
    if not remote and push.trunk_branch != branch:
        # With nowhere to push yet, the trunk stands for what is published.
        trunk = find_trunk(repo, remotes, named_base, None)
        trunk_commit = trunk and commit_named(repo, trunk.revision)
        push = replace(push, trunk_commit=None, seen=set())
        if trunk_commit:
            push = replace(push, trunk_commit=trunk_commit, seen={trunk_commit})
    update = Update("HEAD", commit, "HEAD", "0")
    if destination:
        update = Update("HEAD", commit, f"refs/heads/{destination}", tracked.get(destination, "0"))
    return _change_for(repo, push, _Tip(update, commit, tree), [])


def _usual_destination(remotes: Remotes, branch: str | None) -> tuple[str, str | None]:
    """The remote and the branch that a plain `git push` would update."""
    remote = remotes.push_remote(branch) or ""
    tracked = remotes.tracked_by(branch)
    if remotes.pushes_to_tracked_branch and tracked and tracked[0] == remote:
        return tracked
    return remote, branch


def _push_to(
    repo: Repo, remotes: Remotes, remote: str, seen: set[str], named_base: str | None, owed: Collection[str]
) -> _Push:
    trunk = find_trunk(repo, remotes, named_base, remote)
    if not trunk:
        return _Push(remotes, remote, seen, None, None, None, owed)
    trunk = published_copy(remotes, trunk, remote)
    return _Push(remotes, remote, seen, remotes.commit_of(trunk), trunk.branch, trunk.remote, owed)


def _change_for(repo: Repo, push: _Push, tip: _Tip, covered: list[str]) -> Change:
    """`covered` are commits that another ref of the same push answers for."""
    # Nobody can rewrite what upstream has published, so a fork's user is not asked to.
    upstream = push.remotes.branches.get(UPSTREAM, {}).values()
    unseen = tip.beyond(repo, [*push.seen, *upstream, *covered])
    passengers: list[Listed] = []
    if tip.update.remote_ref.startswith("refs/notes/"):
        work = []
    elif _goes_to_trunk(push, tip.update):
        work = _work_for_trunk(repo, push, tip)
    else:
        work, passengers = _work_for_side_branch(repo, push, tip, covered)

    span = span_of(repo, tip.commit, work)
    revisions = None
    if work or unseen:
        revisions = f"{span.start}..{tip.commit}"
    return Change(
        scope="push",
        label="",
        base=_picked_onto(repo, span.base, passengers),
        head=tip.tree,
        work=span.commits,
        commits=tuple(commit.id for commit in unseen),
        revisions=revisions,
    )


def _goes_to_trunk(push: _Push, update: Update) -> bool:
    if not update.branch:
        return False
    if update.branch == push.trunk_branch or is_trunk_like(push.remotes, push.remote, update.branch):
        return True
    return not push.trunk_commit and not update.creates  # with no trunk known, any branch may be it


def _work_for_trunk(repo: Repo, push: _Push, tip: _Tip) -> list[Listed]:
    update = tip.update
    # Git tells where the branch is now. If it has moved to a commit that we lack, we know where it was.
    known = commit_named(repo, update.remote_id)
    if not known and not update.creates:
        known = push.remotes.branches.get(push.remote, {}).get(update.branch or "")
    is_the_trunk_itself = (push.remote, update.branch) == (push.trunk_remote, push.trunk_branch)
    settled = [known]
    if not (known and is_the_trunk_itself):
        settled.append(push.trunk_commit)
    lacking = tip.beyond(repo, filter(None, settled))
    if not known and push.owed and push.trunk_remote != UPSTREAM:
        # This push starts a trunk. Another remote's stands in for it, but has no say on what is owed.
        history = tip.beyond(repo, [])
        lacking = _with_descendants({commit.id for commit in lacking} | _owed_among(history, push), history)

    ourselves = _our_identity(push.remotes)
    if not ourselves or all(commit.people & ourselves for commit in lacking):
        return lacking
    ours = {commit.id for commit in tip.beyond(repo, push.remotes.published)}
    ours |= {commit.id for commit in lacking if commit.people & ourselves}
    return _with_descendants(ours | _owed_among(lacking, push), lacking)


def _work_for_side_branch(repo: Repo, push: _Push, tip: _Tip, covered: list[str]) -> tuple[list[Listed], list[Listed]]:
    """The range to review, and those of its commits that are in it only because they build on what is owed."""
    settled = [*filter(None, [push.trunk_commit]), *covered]
    new = tip.beyond(repo, [*push.seen, *settled])
    if not push.owed:
        return new, []
    beyond_trunk = tip.beyond(repo, settled)
    ours = {commit.id for commit in new} | _owed_among(beyond_trunk, push)
    work = _with_descendants(ours, beyond_trunk)
    return work, [commit for commit in work if commit.id not in ours]


def _picked_onto(repo: Repo, base: str, commits: list[Listed]) -> str:
    """The base with these commits picked onto it, so that they drop out of the diff. What conflicts stays in."""
    for commit in commits[:_MOST_PICKED]:
        if len(commit.parents) == 1:
            base = edit_tree(repo, base, merge(repo, commit.parents[0], commit.id, base).edits)
    return base


def _owed_among(commits: list[Listed], push: _Push) -> set[str]:
    return {commit.id for commit in commits if commit.tree in push.owed}


def _with_descendants(wanted: Collection[str], commits: list[Listed]) -> list[Listed]:
    """The wanted commits and all that build on them, since a review is of one range."""
    kept: dict[str, Listed] = {}
    for commit in commits:
        if commit.id in wanted or any(parent in kept for parent in commit.parents):
            kept[commit.id] = commit
    return list(kept.values())


def _our_identity(remotes: Remotes) -> set[str]:
    """Our names and addresses. An address that git would make up from the host's name is no identity."""
    addresses = _configured(remotes, "email")
    if not addresses:
        return set()
    return addresses | _configured(remotes, "name")


def _configured(remotes: Remotes, part: str) -> set[str]:
    values = [remotes.config.get(f"{role}.{part}") for role in ("user", "author", "committer")]
    values += [os.environ.get(f"GIT_{role}_{part.upper()}") for role in ("AUTHOR", "COMMITTER")]
    return {value.strip().lower() for value in values if value}


def _peel(repo: Repo, updates: Sequence[Update]) -> tuple[list[_Tip], list[str]]:
    """The commits that are pushed, and the annotated tags. Deletions have neither."""
    suffixes = ("^{commit}", "^{tree}", "^{tag}")
    found = resolve(repo, *(update.local_id + suffix for update in updates for suffix in suffixes))
    tips, tags = [], []
    for update, commit, tree, tag in zip(updates, found[0::3], found[1::3], found[2::3], strict=True):
        if commit and tree:
            tips.append(_Tip(update, commit, tree))
        if tag:
            tags.append(tag)
    return tips, tags


def _tag_messages(repo: Repo, tags: list[str]) -> Change:
    nothing = empty_tree(repo)
    return Change(scope="push", label="push of tag messages", base=nothing, head=nothing, tags=tuple(tags))


def _worth_a_look(repo: Repo, push: _Push, tips: list[_Tip]) -> list[_Tip]:
    """Each commit once, for its strictest destination. Tags come last and oldest first, if the trunk lacks them."""

    def leniency(tip: _Tip) -> tuple[bool, bool]:
        return not _goes_to_trunk(push, tip.update), not tip.update.branch

    by_commit: dict[str, _Tip] = {}
    for tip in sorted(tips, key=leniency):
        by_commit.setdefault(tip.commit, tip)
    tagged = {commit for commit, tip in by_commit.items() if tip.update.is_tag}
    others = [tip for commit, tip in by_commit.items() if commit not in tagged]
    if not tagged:
        return others
    settled = push.seen.intersection([push.trunk_commit])
    in_order = list_commits(repo, tagged, settled)
    return others + [by_commit[commit.id] for commit in in_order if commit.id in tagged]


def _remote_name(remotes: Remotes, given: str) -> str:
    """A push to a remote's address is a push to that remote."""
    for name in remotes.branches:
        if given == remotes.config.get(f"remote.{name}.url"):
            return name
    return given
