"""What a push would publish."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.branches import push_remote, target_of
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.history import new_commits, span
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.revisions import config, current_branch, default_base, remotes, resolve
from crossreview_hooks.errors import UsageError
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.text import short_range


class Update(Struct, frozen=True):
    """One ref of a push. An id of zeros, or one that is absent here, names nothing."""

    local_ref: str
    local_id: str
    remote_ref: str
    remote_id: str


def parse_updates(text: str) -> list[Update]:
    """Read a pre-push hook's input. The local ref is whatever was typed, spaces included."""
    rows = [line.rsplit(" ", 3) for line in text.split("\n") if line.strip()]
    if any(len(row) != 4 or not re.fullmatch(r"[0-9a-f]{40,64}", row[1]) for row in rows):
        raise UsageError("the input is not what git gives a pre-push hook: `<local ref> <id> <remote ref> <id>` lines")
    return [Update(*row) for row in rows]


def pushed_changes(
    repo: Repo, remote: str, updates: Sequence[Update], settings: Settings, unapproved: Sequence[str] = ()
) -> list[Change]:
    """One change for each tip with new commits. Deletions, notes and tags of other objects publish no code.

    `unapproved` are the ranges of earlier pushes that went ahead without approval.
    """
    names = [name for update in updates for name in (f"{update.local_id}^{{commit}}", f"{update.local_id}^{{tree}}")]
    head, *found = resolve(repo, "HEAD", *names, *(f"{update.remote_id}^{{commit}}" for update in updates))
    known = [commit for commit in found[len(names) :] if commit]
    remote = _named(repo, remote)
    changes: dict[str, Change] = {}
    for update, tip, tree in zip(updates, found[: len(names) : 2], found[1 : len(names) : 2], strict=True):
        if tip and tree and tip not in changes and not update.remote_ref.startswith("refs/notes/"):
            local = update.local_ref
            branch = local.removeprefix("refs/heads/") if local.startswith("refs/heads/") else current_branch(repo)
            label = f"push of {update.remote_ref.removeprefix('refs/heads/').removeprefix('refs/')}"
            change = Change(scope="push", label=label, base=tree, head=tree, branch=branch)
            if owed := _before_unapproved(repo, tip, known, unapproved, settings):
                change = _unpublished(repo, change, tip, owed, owed)
            else:
                change = _unpublished(repo, change, tip, [*known, f"--remotes={remote}/"], [*known, "--remotes"])
            flags = ("--push",) if tip == head and not owed else ("--range", short_range(change.revisions or ""))
            changes[tip] = replace(change, flags=flags)
    return [change for change in changes.values() if change.commits]


def next_push(repo: Repo, settings: Settings, branch: str | None = None) -> Change:
    """What pushing the branch (default: the one checked out) would send."""
    name = f"refs/heads/{branch}" if branch else "HEAD"
    branch = branch or current_branch(repo)
    tip, tree = resolve(repo, name, f"{name}^{{tree}}")
    tree = tree or empty_tree(repo)
    label = f"next push of {branch or 'HEAD'}"
    change = Change(scope="push", label=label, base=tree, head=tree, branch=branch, flags=("--push",))
    if not tip:
        return change
    if remote := push_remote(repo, branch or ""):
        return _unpublished(repo, change, tip, [f"--remotes={remote}/"], ["--remotes"])
    # With nowhere to push yet, the trunk stands for what is published.
    trunk = settings.base or default_base(repo)
    known = [commit for commit in resolve(repo, f"{trunk}^{{commit}}") if commit and trunk not in (None, branch)]
    return _unpublished(repo, change, tip, known, known)


def _unpublished(repo: Repo, empty: Change, tip: str, at_destination: list[str], upstream: list[str]) -> Change:
    """Work that any remote has is not ours to review, but a commit that only a private one has may still leak."""
    commits, _ = new_commits(repo, tip, at_destination)
    if not commits:
        return empty
    ours = span(repo, tip, upstream)
    start = ours.boundaries[0] if ours.boundaries else empty_tree(repo)
    return replace(empty, base=ours.base, commits=tuple(commits), revisions=f"{start}..{tip}")


def _before_unapproved(
    repo: Repo, tip: str, known: list[str], unapproved: Sequence[str], settings: Settings
) -> list[str]:
    """What counts as published, if the tip builds directly on work that a skip or a warning let onto a side branch.

    That work is still ours to review when it goes somewhere new, until the trunk has it or others have built on it.
    """
    if not unapproved:
        return []
    ranges = [revisions.partition("..") for revisions in unapproved]
    starts = dict(zip((end for _, _, end in ranges), resolve(repo, *(start for start, _, _ in ranges)), strict=True))
    commits, boundaries = new_commits(repo, tip, [*known, "--remotes"])
    boundaries = boundaries if commits else [tip]
    if starts.keys().isdisjoint(boundaries):
        return []
    trunk = target_of(repo, name) if (name := settings.base or default_base(repo)) else None
    published = [*known, *filter(None, resolve(repo, *([trunk.revision] if trunk and trunk.remote else [])))]
    new_there = set(new_commits(repo, tip, published)[0])

    def before(commit: str) -> str:
        start = starts.get(commit) if commit in new_there else None
        return before(start) if start and start != commit else commit

    earlier = [before(boundary) for boundary in boundaries]
    return [*published, *earlier] if earlier != boundaries else []


def _named(repo: Repo, remote: str) -> str:
    """A push to a remote's URL is a push to that remote."""
    if "/" not in remote and ":" not in remote:
        return remote
    return next((name for name in remotes(repo) if config(repo, f"remote.{name}.url") == remote), remote)


def has_other_unpushed_branches(repo: Repo, tip: str) -> bool:
    return bool(repo.text("rev-list", "--max-count=1", "--branches", "--not", "--remotes", tip, "--"))


def recent_pushes(repo: Repo, branch: str, limit: int) -> list[tuple[str | None, str]]:
    """The commits before and after each of a branch's latest pushes, as git noted them, newest first."""
    pushes: list[tuple[str | None, str]] = []
    for remote in remotes(repo):
        ref = f"refs/remotes/{remote}/{branch}"
        if resolve(repo, ref) != [None]:
            log = repo.text("log", "--walk-reflogs", f"--max-count={limit + 1}", "--format=%H %gs", ref, "--")
            rows = [row.partition(" ") for row in log.splitlines()]
            before = [*(commit for commit, _, _ in rows[1:]), None]
            pushes += [
                (old, new) for old, (new, _, why) in zip(before, rows[:limit], strict=False) if why == "update by push"
            ]
    return pushes
