"""A branch's summary and its remote, what the working tree adds to it, and pushing it."""

from typing import NamedTuple

from crossreview_hooks.change.git import Repo, run_git
from crossreview_hooks.change.revisions import config, remotes, resolve


class Target(NamedTuple):
    """What a pull request would be merged into."""

    revision: str
    branch: str | None  # None for a tag or a commit
    remote: str | None


def tip_of(repo: Repo, branch: str) -> str | None:
    return resolve(repo, f"refs/heads/{branch}")[0]


def is_branch_name(repo: Repo, name: str) -> bool:
    checked = repo.text("check-ref-format", "--normalize", f"refs/heads/{name}", ok=(0, 1))
    return checked == f"refs/heads/{name}" and not name.startswith("-") and name != "HEAD"


def line_counts(repo: Repo, base: str, head: str) -> dict[str, tuple[int, int]]:
    """The lines added to and removed from each changed file. A binary file has none."""
    fields = iter(repo.text("diff-tree", "-r", "-z", "--numstat", "-M", "--no-textconv", base, head).split("\0")[:-1])
    counts = {}
    for field in fields:
        added, removed, path = field.split("\t", 2)
        if not path:  # a rename: the old and new names follow
            _, path = next(fields), next(fields)
        counts[path] = (int(added), int(removed)) if added.isdigit() else (0, 0)
    return counts


def uncommitted(repo: Repo) -> dict[str, bool]:
    """Each path that differs from HEAD, a submodule's contents included, and whether git tracks it."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=none")
    rows = repo.git("status", *options, env={"GIT_INDEX_FILE": str(repo.index)}).decode(errors="backslashreplace")
    return {row[3:]: not row.startswith("??") for row in reversed(rows.split("\0")[:-1])}


def push_remote(repo: Repo, branch: str) -> str | None:
    names = remotes(repo)
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    chosen = (config(repo, key) for key in keys if len(names) > 1)
    return next((name for name in (*chosen, "origin", *names) if name in names), None)


def target_of(repo: Repo, base: str) -> Target:
    """A forge compares with its own copy of a branch, so the remote's copy stands in for a local one."""
    named = (
        ""
        if base.startswith("-")
        else repo.text("rev-parse", "-q", "--verify", "--symbolic-full-name", base, ok=(0, 1))
    )
    for remote in remotes(repo):
        if named.startswith(prefix := f"refs/remotes/{remote}/"):
            return Target(base, named.removeprefix(prefix), remote)
    if not named.startswith("refs/heads/"):
        return Target(base, None, None)
    branch = named.removeprefix("refs/heads/")
    for home in filter(None, (config(repo, f"branch.{branch}.remote"), push_remote(repo, branch))):
        if resolve(repo, f"refs/remotes/{home}/{branch}") != [None]:
            return Target(f"{home}/{branch}", branch, home)
    return Target(base, branch, None)


def push_arguments(remote: str, branch: str) -> tuple[str, ...]:
    # Spelt out, or `push.default` could send it to the branch that it tracks, and a leading + would force it.
    return ("push", "--set-upstream", "--", remote, f"refs/heads/{branch}:refs/heads/{branch}")


def push(repo: Repo, remote: str, branch: str) -> None:
    """Push as the user would, with their hooks and their own object store."""
    run_git(*push_arguments(remote, branch), cwd=repo.root, env=repo.location)
