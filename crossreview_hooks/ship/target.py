"""What a pull request is proposed against, and which of its commits are the branch's own."""

import shlex

from msgspec import Struct

from crossreview_hooks.change.history import list_commits
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.reflogs import read_reflog
from crossreview_hooks.change.refs import commit_named, merge_base, tip_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.stack import Footing
from crossreview_hooks.change.tracking import trunk_for
from crossreview_hooks.change.trunk import Base, Remotes, published_copy
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.bases import footing_of
from crossreview_hooks.text import plural


class Stacking(Struct, frozen=True):
    own_commits: tuple[str, ...]  # oldest first
    notices: tuple[str, ...] = ()
    unpushed_parent: str | None = None  # no pull request can be opened against it yet


def find_target(repo: Repo, settings: Settings, remotes: Remotes, branch: str, footing: Footing) -> Base:
    """The base as the forge has it. From a fork, that is the nearest branch below that the project has."""
    push_remote = remotes.push_remote(branch)
    trunk = trunk_for(repo, remotes, settings.base, branch)
    if not (footing.source and trunk):
        return published_copy(remotes, footing.base, push_remote)
    trunk = published_copy(remotes, trunk, push_remote)
    project = trunk.remote

    passed = {branch}
    while True:
        target = published_copy(remotes, footing.base, push_remote)
        if not project or project == push_remote or target.remote not in (None, push_remote):
            return target
        name = target.branch
        if name in remotes.branches[project]:
            return Base(f"{project}/{name}", name, project)
        if not name or name in passed or not tip_of(repo, name):
            return trunk
        passed.add(name)
        footing = footing_of(repo, settings, name)


def stacking_of(repo: Repo, footing: Footing, target: Base, change: Change, remote: str | None) -> Stacking:
    """`change` is all that the pull request would hold."""
    parent = footing.base
    below = [footing.inherited]
    if footing.source:
        below.append(commit_named(repo, parent.ref))
    own = change.commits
    if any(below):
        above = {commit.id for commit in list_commits(repo, change.commits[-1:], filter(None, below))}
        own = tuple(commit for commit in own if commit in above) or own

    notices = list(footing.notices)
    others = plural(len(change.commits) - len(own), "commit")
    if target.branch != parent.branch:
        notices = [
            f"{target.remote} has no branch {parent.branch}, on which this one is built. So the review and the pull "
            f"request are against {target.revision}, and hold {others} from below."
        ]
    elif footing.source and remote and not target.remote:
        notices.append(f"{parent.branch} is not pushed yet. Ship it first, or this pull request will have no base.")
        return Stacking(own, tuple(notices), parent.branch)
    elif own != change.commits and target != parent:
        notices.append(f"{target.revision} lacks {others} of {parent.branch}. Until you push that, they count here.")
    return Stacking(own, tuple(notices))


def how_to_replace(repo: Repo, remote: str | None, branch: str) -> str | None:
    """Advice for a branch that was rewritten since its last push, as every restack does. `ship` never forces a push."""
    published = commit_named(repo, f"refs/remotes/{remote}/{branch}")
    ref = f"refs/heads/{branch}"
    if not (remote and published) or published not in read_reflog(repo, ref).commits:
        return None
    if merge_base(repo, published, ref) == published:
        return None
    command = shlex.join(["git", "push", "--force-with-lease", "--", remote, branch])
    return f"{branch} was rewritten since it was pushed, so an ordinary push will fail. First run: {command}"
