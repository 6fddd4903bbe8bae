"""The other branch that a branch tracks, or did before `git push -u` made it track its own copy."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from crossreview_hooks.change.reflogs import Reflog, local_origin, read_reflog
from crossreview_hooks.change.refs import tip_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import UPSTREAM, Base, Remotes, find_trunk, is_trunk_like
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.text import digest


class _Remembered(Struct, frozen=True):
    base: Base
    start: str | None  # tells the branch from a later one of the same name


def tracked_base(repo: Repo, remotes: Remotes, branch: str) -> Base | None:
    tracked = remotes.tracked_by(branch)
    if not tracked:
        return None
    remote, name = tracked
    if name == branch:
        return None
    local_commit = tip_of(repo, name)
    if remote == ".":
        if not local_commit:
            return None
        return Base(name, name)
    if name not in remotes.branches.get(remote, ()):
        return None
    base = Base(f"{remote}/{name}", name, remote)
    if is_trunk_like(remotes, remote, name):
        return base
    # `git push -u origin work:feature` makes a branch track its own copy under another name.
    if remotes.pushes_to_tracked_branch or (not local_commit and read_reflog(repo, base.ref).was_pushed_to):
        return None
    return base


def starting_point(remotes: Remotes, branch: str, log: Reflog) -> Base | None:
    """The remote's branch that this one was made from."""
    for remote, branches in remotes.branches.items():
        start = log.made_from.removeprefix(f"{remote}/")
        if start == log.made_from or start not in branches:
            continue
        is_own_copy = start == branch or (remote, start) == remotes.tracked_by(branch)
        if not is_own_copy:
            return Base(log.made_from, start, remote)
    return None


def followed_remote(repo: Repo, remotes: Remotes, branch: str) -> str | None:
    """The remote of the other branch that this one tracks, or was made from."""
    other = tracked_base(repo, remotes, branch)
    if not other:
        other = starting_point(remotes, branch, read_reflog(repo, f"refs/heads/{branch}"))
    if not other:
        return None
    return other.remote


def trunk_for(repo: Repo, remotes: Remotes, named_base: str | None, branch: str | None) -> Base | None:
    """The copy of the trunk that a branch is meant for. Whoever cloned the project and added a fork means origin's."""
    push_remote = remotes.push_remote(branch)
    trunk = find_trunk(repo, remotes, named_base, push_remote)
    if named_base or not (branch and trunk) or trunk.remote != push_remote or push_remote in ("origin", UPSTREAM):
        return trunk
    project = remotes.default_branch("origin")
    if not project or project.branch != trunk.branch:
        return trunk
    if remotes.tracked_by(trunk.branch) == ("origin", trunk.branch):
        return project
    return trunk


def lineage(repo: Repo, remotes: Remotes, branch: str) -> Iterator[Base]:
    """The branch that this one tracks or was made from, then the same for that one, and so on."""
    seen = set()
    name: str | None = branch
    while name and name not in seen:
        seen.add(name)
        origin = _origin(repo, remotes, name)
        if not origin:
            return
        yield origin
        name = origin.branch


def _origin(repo: Repo, remotes: Remotes, branch: str) -> Base | None:
    log = read_reflog(repo, f"refs/heads/{branch}")
    origin = tracked_base(repo, remotes, branch) or formerly_tracked(repo, remotes, branch, log)
    origin = origin or starting_point(remotes, branch, log)
    if origin:
        return origin
    name = local_origin(repo, branch, log)
    if name:
        return Base(name, name)
    return None


def remember_tracking(repo: Repo, remotes: Remotes, branch: str) -> None:
    """Call before a push. Git keeps no trace of what `--set-upstream-to` said once `push -u` has replaced it."""
    base = tracked_base(repo, remotes, branch)
    if not base:
        return
    remembered = _Remembered(base, read_reflog(repo, f"refs/heads/{branch}").start)
    with suppress(OSError):
        private_dir(_file(repo, branch).parent)
        write_atomic(_file(repo, branch), msgspec.json.encode(remembered))


def formerly_tracked(repo: Repo, remotes: Remotes, branch: str, log: Reflog) -> Base | None:
    if not remotes.tracked_by(branch):  # the user has taken it away
        return None
    with suppress(OSError, msgspec.DecodeError):
        remembered = msgspec.json.decode(_file(repo, branch).read_bytes(), type=_Remembered)
        if remembered.start == log.start:
            return remembered.base
    return None


def _file(repo: Repo, branch: str) -> Path:
    return repo.state_dir / "tracked" / digest(branch)[:16]
