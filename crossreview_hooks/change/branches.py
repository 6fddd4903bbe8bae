"""A branch's summary, what the working tree adds to it, and pushing it."""

from crossreview_hooks.change.git import Repo, run_git
from crossreview_hooks.change.revisions import resolve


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


def push_arguments(remote: str, branch: str) -> tuple[str, ...]:
    # Spelt out, or `push.default` could send it to the branch that it tracks, and a leading + would force it.
    return ("push", "--set-upstream", "--", remote, f"refs/heads/{branch}:refs/heads/{branch}")


def push(repo: Repo, remote: str, branch: str) -> None:
    """Push as the user would, with their hooks and their own object store."""
    run_git(*push_arguments(remote, branch), cwd=repo.root, env=repo.location)
