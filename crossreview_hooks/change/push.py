"""What a push would publish."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.branches import push_remote
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.history import new_commits, span
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.revisions import current_branch, default_base, remotes, resolve
from crossreview_hooks.errors import UsageError
from crossreview_hooks.settings.model import Settings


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


def pushed_changes(repo: Repo, remote: str, updates: Sequence[Update], settings: Settings) -> list[Change]:
    """One change for each tip with new commits. Deletions, notes and tags of other objects publish no code."""
    names = [name for update in updates for name in (f"{update.local_id}^{{commit}}", f"{update.local_id}^{{tree}}")]
    head, *found = resolve(repo, "HEAD", *names, *(f"{update.remote_id}^{{commit}}" for update in updates))
    known = [commit for commit in found[len(names) :] if commit]
    changes: dict[str, Change] = {}
    for update, tip, tree in zip(updates, found[: len(names) : 2], found[1 : len(names) : 2], strict=True):
        if tip and tree and tip not in changes and not update.remote_ref.startswith("refs/notes/"):
            local = update.local_ref
            branch = local.removeprefix("refs/heads/") if local.startswith("refs/heads/") else current_branch(repo)
            label = f"push of {update.remote_ref.removeprefix('refs/heads/').removeprefix('refs/')}"
            change = _unpublished(repo, tip, tree, remote, known, settings, label, branch)
            changes[tip] = replace(change, checked_out=tip == head)
    return [change for change in changes.values() if change.commits]


def next_push(repo: Repo, settings: Settings, branch: str | None = None) -> Change:
    """What pushing the branch (default: the one checked out) would send."""
    name = f"refs/heads/{branch}" if branch else "HEAD"
    current = current_branch(repo)
    branch = branch or current
    label = f"next push of {branch or 'HEAD'}"
    tip, tree = resolve(repo, name, f"{name}^{{tree}}")
    if not (tip and tree):
        return Change(scope="push", label=label, base=empty_tree(repo), head=empty_tree(repo), branch=branch)
    known = []
    if not (remote := push_remote(repo, branch or "")):
        # With nowhere to push yet, the trunk stands for what is published.
        trunk = settings.base or default_base(repo)
        known = [commit for commit in resolve(repo, f"{trunk}^{{commit}}") if commit and trunk not in (None, branch)]
    change = _unpublished(repo, tip, tree, remote or "", known, settings, label, branch)
    return replace(change, checked_out=branch == current)


def _unpublished(
    repo: Repo, tip: str, tree: str, remote: str, known: list[str], settings: Settings, label: str, branch: str | None
) -> Change:
    # Work that any remote has is not ours to review. Secrets are judged by the destination alone: a commit that a
    # private remote knows is still new to a public one.
    on_remote = [*known, f"--remotes={remote}/"] if remote else known
    commits, _ = new_commits(repo, tip, on_remote, settings.max_commits)
    if not commits:
        return Change(scope="push", label=label, base=tree, head=tree, branch=branch)
    ours = span(repo, tip, [*known, "--remotes"], settings.max_commits)
    start = ours.boundaries[0] if ours.boundaries else empty_tree(repo)
    return Change(
        scope="push",
        label=label,
        base=ours.base,
        head=tree,
        branch=branch,
        commits=tuple(commits),
        revisions=f"{start}..{tip}",
    )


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
