"""The one answer to "whose commits are these": what a push is reviewed for, and what it is scanned for.

| A push to | Is reviewed for |
|---|---|
| The trunk, or a default branch | All that it lacks, wherever else that has been, less other people's published work |
| Another branch, or a tag | What neither that remote nor the trunk has, and our earlier work that is owed a review |

With `wait_on`, a push to a branch that it leaves out is not reviewed before it is published. So a branch that it
lists is treated as the trunk is, and other people's work counts as published only on a listed branch.

Work is *owed* a review if it was last seen with a blocking finding, or was pushed without approval. The ledger keeps
the trees of such commits. The secret scan asks something else: what the destination has not seen.
"""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.destination import Update, commits_at, list_refs
from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.fork import Project, followed_project, named_project
from crossreview_hooks.change.history import Listed, list_commits, shallow_ends
from crossreview_hooks.change.objects import empty_tree, fetch_trees, is_object_id
from crossreview_hooks.change.records import Change, FileChange
from crossreview_hooks.change.refs import commit_named, current_branch, resolve, trees_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.tracking import remember_tracking
from crossreview_hooks.change.trunk import (
    UPSTREAM,
    Base,
    Remotes,
    find_trunk,
    is_trunk_like,
    published_copy,
    read_remotes,
)
from crossreview_hooks.change.work import Work, change_for, ids_of, ours_among, owed_among, with_descendants
from crossreview_hooks.errors import UsageError
from crossreview_hooks.patterns import matches_branch
from crossreview_hooks.text import plural, short_range


class _Push(Struct, frozen=True):
    """What holds for every ref of one push."""

    remotes: Remotes
    remote: str
    seen: set[str]  # commits that the destination has, with their history
    trunk: Base | None
    trunk_commit: str | None  # None if no trunk is published
    project: Project | None  # that the destination is a fork of
    owed: Collection[str]
    wait_on: tuple[str, ...] | None = None

    def lists(self, branch: str | None) -> bool:
        return bool(self.wait_on and branch and matches_branch(self.wait_on, self.remote, branch))

    def waits_for(self, branch: str | None) -> bool:
        """A tag or another kind of ref has no branch, and always waits."""
        return self.wait_on is None or not branch or self.lists(branch)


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


class _Pushed(Struct, frozen=True):
    """What the refs of a push point at. A deletion points at nothing."""

    tips: list[_Tip]
    tags: list[str]  # the ids of the annotated ones
    trees: dict[Update, str]  # a tag may point straight at a tree
    blobs: dict[Update, str]  # or at one file's content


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
    wait_on: tuple[str, ...] | None = None,
) -> list[Change]:
    """A change for each ref that has something to review or to scan, and one for what else the tags publish."""
    pushed = _peel(repo, updates)
    if not (pushed.tips or pushed.tags or pushed.trees or pushed.blobs):
        return []
    remotes = read_remotes(repo)
    remote = _remote_name(remotes, remote)
    seen = commits_at(repo, remotes, remote, url, updates, [tip.commit for tip in pushed.tips])
    push = replace(_push_to(repo, remotes, remote, seen, named_base, owed), wait_on=wait_on)
    if any(update.is_tag for update in updates):
        push = _with_projects_tags(repo, push)
    changes = _changes_of_tags(repo, push, pushed)

    (head,) = resolve(repo, "HEAD")
    checked_out = current_branch(repo)
    for local_branch in {update.local_branch or checked_out for update in updates if update.branch}:
        if local_branch:
            remember_tracking(repo, remotes, local_branch)
    local_refs = tuple(update.local_ref for update in updates if update.local_ref.startswith("refs/"))
    # A tag answers for what it adds to the branches and to older tags, or a hundred tags would be a hundred histories.
    covered: list[str] = []
    for tip in _worth_a_look(repo, push, pushed.tips):
        update = tip.update
        branch = update.local_branch or checked_out
        if update.is_tag:
            change = _change_for(repo, push, tip, None, covered)
        else:
            change = _change_for(repo, push, tip, branch, [])
        change = replace(change, is_awaited=push.waits_for(update.branch))
        if change.is_awaited and (update.is_tag or update.branch):
            covered.append(tip.commit)
        if not (change.work or change.commits or change.notices):
            continue
        flags: tuple[str, ...] = ("--range", short_range(change.revisions or ""))
        if tip.commit == head and (remote, update.branch) == _usual_destination(remotes, checked_out):
            flags = ("--push",)
        name = update.remote_ref.removeprefix("refs/heads/").removeprefix("refs/")
        changes.append(replace(change, label=f"push of {name}", branch=branch, flags=flags, local_refs=local_refs))
    return _from_the_bottom(changes)


def _from_the_bottom(changes: list[Change]) -> list[Change]:
    """A review of the top of a stack can build on those below, but does not cover them. Git's order is by name."""
    tips = {change.work[-1].id for change in changes if change.work}

    def height(change: Change) -> int:
        return sum(commit.id in tips for commit in change.work[:-1])

    return sorted(changes, key=height)


def next_push(
    repo: Repo,
    named_base: str | None,
    branch: str | None = None,
    owed: Collection[str] = (),
    wait_on: tuple[str, ...] | None = None,
) -> Change:
    """What pushing the branch (default: the one checked out) would send. No remote is asked."""
    ref = f"refs/heads/{branch}" if branch else "HEAD"
    branch = branch or current_branch(repo)
    fetch_trees(repo, [ref])
    commit, tree = resolve(repo, ref, f"{ref}^{{tree}}")
    if commit and tree:
        change = _next_push_of(repo, named_base, branch, commit, tree, owed, wait_on)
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
    repo: Repo,
    named_base: str | None,
    branch: str | None,
    commit: str,
    tree: str,
    owed: Collection[str],
    wait_on: tuple[str, ...] | None,
) -> Change:
    remotes = read_remotes(repo)
    remote, destination = _usual_destination(remotes, branch)
    tracked = remotes.branches.get(remote, {})
    push = _push_to(repo, remotes, remote, set(tracked.values()) | shallow_ends(repo), named_base, owed)
    push = replace(push, wait_on=wait_on)
    if not remote and push.trunk and push.trunk.branch != branch:
        # With nowhere to push yet, the trunk stands for what is published.
        trunk_commit = commit_named(repo, push.trunk.revision)
        if trunk_commit:
            push = replace(push, trunk_commit=trunk_commit, seen={trunk_commit})
    update = Update("HEAD", commit, "HEAD", "0")
    if destination:
        update = Update("HEAD", commit, f"refs/heads/{destination}", tracked.get(destination, "0"))
    return _change_for(repo, push, _Tip(update, commit, tree), branch, [])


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
    if trunk:
        trunk = published_copy(remotes, trunk, remote)
    project = named_project(repo, remotes, named_base, remote, seen)
    return _Push(remotes, remote, seen, trunk, remotes.commit_of(trunk), project, owed)


def _with_projects_tags(repo: Repo, push: _Push) -> _Push:
    """Git does not note which remote a tag came from, so the project is asked for its own."""
    project = push.project
    if not project:
        return push
    listed = list_refs(repo, project.remote) or {}
    return replace(push, project=replace(project, published=project.published.union(listed.values())))


def _change_for(repo: Repo, push: _Push, tip: _Tip, branch: str | None, covered: list[str]) -> Change:
    """`branch` is the local one. `covered` are commits that another ref of the same push answers for."""
    unseen, notices = _to_be_scanned(repo, push, tip, covered)
    if tip.update.remote_ref.startswith("refs/notes/"):
        work = Work()
    elif _goes_to_trunk(push, tip.update) or push.lists(tip.update.branch):
        work = _work_for_trunk(repo, push, tip)
    else:
        if branch and not push.project:
            push = replace(push, project=followed_project(repo, push.remotes, branch, push.remote, push.seen))
        work = _work_for_side_branch(repo, push, tip, covered)
    return replace(change_for(repo, tip.commit, tip.tree, work, unseen), notices=notices)


def _to_be_scanned(repo: Repo, push: _Push, tip: _Tip, covered: list[str]) -> tuple[list[Listed], tuple[str, ...]]:
    """The commits that the destination has not seen, and a notice if some are left out on a guess."""
    known = [*push.seen, *covered]
    project = push.project
    if not project:
        return tip.beyond(repo, known), ()
    unpublished = tip.beyond(repo, [*known, *project.published])
    if project.is_certain:
        return unpublished, ()
    unseen = tip.beyond(repo, known)
    scanned = with_descendants(ids_of(unpublished) | ours_among(unseen, push.remotes), unseen)
    if len(scanned) == len(unseen):
        return scanned, ()
    count = plural(len(unseen) - len(scanned), "commit")
    notice = f"This looks like a fork of `{project.remote}`, so the secret scan left out {count} by others from there."
    return scanned, (notice,)


def _goes_to_trunk(push: _Push, update: Update) -> bool:
    if not update.branch:
        return False
    if push.trunk and update.branch == push.trunk.branch:
        return True
    if is_trunk_like(push.remotes, push.remote, update.branch):
        return True
    return not push.trunk_commit and not update.creates  # with no trunk known, any branch may be it


def _work_for_trunk(repo: Repo, push: _Push, tip: _Tip) -> Work:
    """For the trunk itself, and for the other main lines: a mirror's, a fork's, or main beside develop."""
    update, trunk, remotes = tip.update, push.trunk, push.remotes
    # Git tells where the branch is now. If it has moved to a commit that we lack, we know where it was.
    known = commit_named(repo, update.remote_id)
    if not known and not update.creates:
        known = remotes.branches.get(push.remote, {}).get(update.branch or "")
    settled = [known] if known else []
    is_the_trunk_itself = known and trunk and (trunk.remote, trunk.branch) == (push.remote, update.branch)
    if not (trunk and push.trunk_commit) or is_the_trunk_itself:
        lacking = tip.beyond(repo, settled)
        return Work(with_descendants(_to_answer_for(repo, push, tip, lacking), lacking))

    beyond_trunk = tip.beyond(repo, [*settled, push.trunk_commit])
    work = with_descendants(_to_answer_for(repo, push, tip, beyond_trunk), beyond_trunk)
    is_a_forks_copy = trunk.remote == UPSTREAM and push.remote != UPSTREAM
    vouches = _is_the_real_trunk(push, trunk)
    is_cut_from_trunk = push.lists(trunk.branch) and not _goes_to_trunk(push, update)  # as a release branch is
    if is_a_forks_copy or is_cut_from_trunk or (vouches and not push.owed):
        return Work(work)

    # Of what the trunk has, other people's work stays out. Ours may have got there unread.
    lacking = tip.beyond(repo, settled)
    ours = ours_among(lacking, remotes)
    if vouches:
        ours &= owed_among(lacking, push.owed)
    return Work.of(ids_of(work) | ours, lacking)


def _to_answer_for(repo: Repo, push: _Push, tip: _Tip, commits: list[Listed]) -> set[str]:
    """All but those that other people have published, and that are not owed a review."""
    ours = ours_among(commits, push.remotes)
    if len(ours) == len(commits):
        return ours
    unpublished = tip.beyond(repo, [*_published_after_review(push), *shallow_ends(repo)])
    return ours | ids_of(unpublished) | owed_among(commits, push.owed)


def _published_after_review(push: _Push) -> list[str]:
    """The commits that the remotes' branches are at, less those that a push reaches without waiting for a review."""
    commits = []
    for remote, branches in push.remotes.branches.items():
        is_the_project = push.project is not None and remote == push.project.remote
        commits += [commit for name, commit in branches.items() if is_the_project or push.waits_for(name)]
    return commits


def _is_the_real_trunk(push: _Push, trunk: Base) -> bool:
    """Whether work has arrived once it is there. `base` can name any branch, and a backup can stand in for a trunk."""
    homes = ["origin", push.remote]
    if push.project:
        homes.append(push.project.remote)
    default = push.remotes.default_branch(trunk.remote)
    return default is not None and default.branch == trunk.branch and trunk.remote in homes


def _work_for_side_branch(repo: Repo, push: _Push, tip: _Tip, covered: list[str]) -> Work:
    remotes, project = push.remotes, push.project
    trunks = [push.trunk_commit]
    if project:
        trunks.append(remotes.commit_of(remotes.default_branch(project.remote)))
    settled = [*filter(None, trunks), *covered]
    new = tip.beyond(repo, [*push.seen, *settled])
    wanted = ids_of(new)
    if project and ours_among(new, remotes) != wanted:  # such as the project's release branch
        unpublished = tip.beyond(repo, [*push.seen, *settled, *project.published])
        wanted = ours_among(new, remotes) | ids_of(unpublished)
    if not push.owed:
        return Work.of(wanted, new)
    beyond_trunk = tip.beyond(repo, settled)
    # A teammate's commit is owed too after a review of their range has found something. That is not ours to mend here.
    wanted |= owed_among(beyond_trunk, push.owed) & ours_among(beyond_trunk, remotes)
    return Work.of(wanted, beyond_trunk)


def _peel(repo: Repo, updates: Sequence[Update]) -> _Pushed:
    fetch_trees(repo, [update.local_id for update in updates])
    kinds = ("commit", "tree", "blob", "tag")
    found = iter(resolve(repo, *(f"{update.local_id}^{{{kind}}}" for update in updates for kind in kinds)))
    pushed = _Pushed([], [], {}, {})
    for update in updates:
        commit, tree, blob, tag = (next(found) for _ in kinds)
        if commit:
            pushed.tips.append(_Tip(update, commit, tree or trees_of(repo, commit)[0]))
        elif tree:
            pushed.trees[update] = tree
        elif blob:
            pushed.blobs[update] = blob
        if tag:
            pushed.tags.append(tag)
    return pushed


def _changes_of_tags(repo: Repo, push: _Push, pushed: _Pushed) -> list[Change]:
    """What tags publish besides commits, which is only scanned: their messages, and any files that they point at."""
    public: Collection[str] = ()
    if push.project and push.project.is_certain:
        public = push.project.published
    tags = tuple(tag for tag in pushed.tags if tag not in public)
    nothing = empty_tree(repo)
    known_tree = nothing
    if pushed.trees and push.trunk_commit and push.trunk_commit in push.seen:
        (known_tree,) = trees_of(repo, push.trunk_commit)

    files: list[FileChange] = []
    for update, tree in pushed.trees.items():
        if update.local_id not in public:
            files += changed_files(repo, known_tree, tree)
    for update, blob in pushed.blobs.items():
        if update.local_id not in public:
            files.append(FileChange.added(update.remote_ref.encode(), blob))
    if not (tags or files):
        return []
    label = "push of tags" if files else "push of tag messages"
    return [Change(scope="push", label=label, base=nothing, head=nothing, tags=tags, tagged_files=tuple(files))]


def _worth_a_look(repo: Repo, push: _Push, tips: list[_Tip]) -> list[_Tip]:
    """Each commit once, for its strictest destination. Tags come last and oldest first, if the trunk lacks them."""

    def leniency(tip: _Tip) -> tuple[bool, bool, bool]:
        update = tip.update
        return not push.waits_for(update.branch), not _goes_to_trunk(push, update), not update.branch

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
