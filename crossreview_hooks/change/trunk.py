"""The one answer to "what is the trunk" and "where would this branch be pushed".

Throughout this package, `named_base` is the value of the `base` setting.
"""

from msgspec import Struct

from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo

UPSTREAM = "upstream"  # the remote that a fork was made from
TRUNK_NAMES = ("main", "master", "trunk")  # likeliest first, for a remote whose HEAD git has not noted


class Base(Struct, frozen=True):
    """What work is compared with, and merged into."""

    revision: str  # such as origin/main
    branch: str | None = None  # None for a tag or a commit
    remote: str | None = None  # None if it exists only in this clone

    @property
    def ref(self) -> str:
        """A branch's full name, which no tag can stand for."""
        if self.remote:
            return f"refs/remotes/{self.remote}/{self.branch}"
        return f"refs/heads/{self.branch}"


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
    if not branches:
        return Remotes({}, {}, config)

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


def _read_config(repo: Repo) -> dict[str, str]:
    """Git writes the first and last part of each key in lower case."""
    sections = r"^(remote|branch|push|init|user|author|committer)\."
    config = {}
    for entry in repo.text("config", "-z", "--get-regexp", sections, ok=(0, 1)).split("\0"):
        key, _, value = entry.partition("\n")
        config[key] = value
    return config
