"""The one answer to "what is the trunk", "what is this branch built on" and "where would it be pushed".

Throughout this package, `named_base` is the value of the `base` setting.
"""

from msgspec import Struct

from crossreview_hooks.change.refs import commit_named, resolve, tip_of
from crossreview_hooks.change.repo import Repo

UPSTREAM = "upstream"  # the remote that a fork was made from
TRUNK_NAMES = ("main", "master", "trunk")  # likeliest first, for a remote whose HEAD git has not noted


class Base(Struct, frozen=True):
    """What work is compared with, and merged into."""

    revision: str  # such as origin/main
    branch: str | None = None  # None for a tag or a commit
    remote: str | None = None  # None if it exists only in this clone


class Remotes(Struct, frozen=True):
    """What this clone knows of its remotes, and the git settings that tie its branches to them."""

    branches: dict[str, dict[str, str]]  # for each remote, the commit of each branch
    heads: dict[str, str]  # the branch that a remote's HEAD names
    config: dict[str, str]

    @property
    def published(self) -> list[str]:
        """The commits that the branches of all remotes are at."""
        return [commit for branches in self.branches.values() for commit in branches.values()]

    def commit_of(self, base: Base | None) -> str | None:
        """The commit that a remote's branch is at. None for anything that is not published."""
        if not (base and base.remote and base.branch):
            return None
        return self.branches[base.remote].get(base.branch)

    def default_branch(self, remote: str | None) -> Base | None:
        if remote not in self.branches:
            return None
        for name in (self.heads.get(remote), *TRUNK_NAMES):
            if name in self.branches[remote]:
                return Base(f"{remote}/{name}", name, remote)
        return None

    def push_remote(self, branch: str | None) -> str | None:
        """Where `git push` would send the branch."""
        keys = (f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote")
        configured = [self.config.get(key) for key in keys]
        if configured == [None, None, UPSTREAM] and "origin" in self.branches:
            return "origin"  # a fork's branches follow upstream, and are pushed to the fork
        for name in (*configured, "origin", *self.branches):
            if name in self.branches:
                return name
        return None

    def push_address(self, remote: str | None) -> str:
        return self.config.get(f"remote.{remote}.pushurl") or self.config.get(f"remote.{remote}.url", "")

    def tracked_by(self, branch: str | None) -> tuple[str, str] | None:
        """The remote ("." for this clone) and the name of the branch that this one tracks."""
        remote = self.config.get(f"branch.{branch}.remote")
        ref = self.config.get(f"branch.{branch}.merge", "")
        if remote and ref.startswith("refs/heads/"):
            return remote, ref.removeprefix("refs/heads/")
        return None

    @property
    def pushes_to_tracked_branch(self) -> bool:
        return self.config.get("push.default") in ("upstream", "tracking")


def read_remotes(repo: Repo) -> Remotes:
    config = _read_config(repo)
    branches: dict[str, dict[str, str]] = {}
    for key in config:
        if key.startswith("remote.") and key.endswith(".url"):
            branches[key.removeprefix("remote.").removesuffix(".url")] = {}

    heads = {}
    longest_first = sorted(branches, key=len, reverse=True)  # a remote's name may have a slash in it
    listing = repo.text("for-each-ref", "--format=%(objectname) %(refname:lstrip=2) %(symref:lstrip=2)", "refs/remotes")
    for row in listing.split("\n"):
        commit, _, names = row.partition(" ")
        name, _, target = names.partition(" ")
        remote = next((remote for remote in longest_first if name.startswith(f"{remote}/")), None)
        if remote and name == f"{remote}/HEAD":
            heads[remote] = target.removeprefix(f"{remote}/")
        elif remote:
            branches[remote][name.removeprefix(f"{remote}/")] = commit
    return Remotes(branches, heads, config)


def find_trunk(repo: Repo, remotes: Remotes, named_base: str | None, push_remote: str | None) -> Base | None:
    """The `base` setting, else upstream's default branch, else that of the remote that we push to."""
    if named_base:
        return base_named(repo, remotes, named_base, push_remote)
    # A remote that is still empty has no default branch, so the others come after it.
    for remote in (UPSTREAM, push_remote, "origin", *remotes.branches):
        trunk = remotes.default_branch(remote)
        if trunk:
            return trunk
    names = (*TRUNK_NAMES, remotes.config.get("init.defaultbranch", "main"))
    for name, commit in zip(names, resolve(repo, *(f"refs/heads/{name}" for name in names)), strict=True):
        if commit:
            return Base(name, name)
    return None


def find_base(repo: Repo, remotes: Remotes, named_base: str | None, branch: str | None) -> Base | None:
    """What a branch is built on: the trunk, unless it tracks another branch or was made from a remote's."""
    push_remote = remotes.push_remote(branch)
    trunk = find_trunk(repo, remotes, named_base, push_remote)
    if not branch:
        return trunk
    tracked = _tracked_base(repo, remotes, branch)
    other = tracked or _starting_point(repo, remotes, branch)
    if not (other and trunk):
        return other or trunk
    if _stands_for(remotes, other, published_copy(remotes, trunk, push_remote)):
        return trunk
    if not tracked and _has_moved_onto(repo, branch, trunk, other):
        return trunk
    return other


def followed_remote(repo: Repo, remotes: Remotes, branch: str) -> str | None:
    """The remote of the other branch that this one tracks, or was made from."""
    other = _tracked_base(repo, remotes, branch) or _starting_point(repo, remotes, branch)
    if not other:
        return None
    return other.remote


def published_copy(remotes: Remotes, base: Base, push_remote: str | None) -> Base:
    """A remote's copy of a local branch, since a forge compares with its own. Anything else stays as it is."""
    if base.remote or not base.branch:
        return base
    tracked = remotes.tracked_by(base.branch)
    for remote in (UPSTREAM, tracked and tracked[0], push_remote, *remotes.branches):
        if remote and base.branch in remotes.branches.get(remote, ()):
            return Base(f"{remote}/{base.branch}", base.branch, remote)
    return base


def is_trunk_like(remotes: Remotes, remote: str, branch: str) -> bool:
    """Whether a branch is a remote's main line. On a fork, the fork's own main is one too."""
    return branch in (remotes.heads.get(remote), *TRUNK_NAMES)


def base_named(repo: Repo, remotes: Remotes, name: str, push_remote: str | None) -> Base:
    """The base that the user named. A branch that this clone has not checked out is the remote's."""
    if name.startswith("-"):
        return Base(name)
    ref = repo.text("rev-parse", "-q", "--verify", "--symbolic-full-name", name, ok=(0, 1))
    if ref.startswith("refs/heads/"):
        return Base(name, ref.removeprefix("refs/heads/"))
    for remote in remotes.branches:
        if ref.startswith(f"refs/remotes/{remote}/"):
            return Base(name, ref.removeprefix(f"refs/remotes/{remote}/"), remote)
    copy = published_copy(remotes, Base(name, name), push_remote)
    if copy.remote and not ref:
        return copy
    return Base(name)


def _tracked_base(repo: Repo, remotes: Remotes, branch: str) -> Base | None:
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
    is_own_copy = remotes.pushes_to_tracked_branch or (not local_commit and _was_pushed_to(repo, remote, name))
    if is_own_copy:
        return None
    return base


def _starting_point(repo: Repo, remotes: Remotes, branch: str) -> Base | None:
    """The remote's branch that this one was made from. The reflog keeps it when `git push -u` replaces the tracking."""
    name = _made_from(repo, branch).removeprefix("refs/").removeprefix("remotes/")
    for remote, branches in remotes.branches.items():
        start = name.removeprefix(f"{remote}/")
        if start == name or start not in branches:
            continue
        is_own_copy = start == branch or (remote, start) == remotes.tracked_by(branch)
        if not is_own_copy:
            return Base(name, start, remote)
    return None


def _made_from(repo: Repo, branch: str) -> str:
    """As it was typed, when the branch was last made or made anew."""
    for reason in _reflog(repo, f"refs/heads/{branch}"):
        if reason.startswith(("branch: Created from ", "branch: Reset to ")):
            return reason.rpartition(" ")[2]
    return ""


def _stands_for(remotes: Remotes, other: Base, trunk: Base) -> bool:
    """Whether a branch is a copy of the trunk, which may be stale. A fork's default branch is one under any name."""
    if other.branch == trunk.branch:
        return True
    return other.remote != trunk.remote and other == remotes.default_branch(other.remote)


def _has_moved_onto(repo: Repo, branch: str, trunk: Base, start: Base) -> bool:
    """Whether a merge or a rebase has brought the branch nearer to the trunk than to where it started."""
    trunk_commit = commit_named(repo, trunk.revision)
    if not trunk_commit:
        return False

    def distance_from(revision: str) -> int:
        return int(repo.text("rev-list", "--count", f"{revision}..refs/heads/{branch}", "--"))

    return distance_from(trunk_commit) < distance_from(f"refs/remotes/{start.revision}")


def _was_pushed_to(repo: Repo, remote: str, branch: str) -> bool:
    return "update by push" in _reflog(repo, f"refs/remotes/{remote}/{branch}")


def _reflog(repo: Repo, ref: str) -> list[str]:
    """Why the ref has moved each time, newest first."""
    return repo.text("log", "--walk-reflogs", "--ignore-missing", "--format=%gs", ref, "--").split("\n")


def _read_config(repo: Repo) -> dict[str, str]:
    """Git writes the first and last part of each key in lower case."""
    sections = r"^(remote|branch|push|init|user|author|committer)\."
    config = {}
    for entry in repo.text("config", "-z", "--get-regexp", sections, ok=(0, 1)).split("\0"):
        key, _, value = entry.partition("\n")
        config[key] = value
    return config
