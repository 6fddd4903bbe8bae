"""Questions about commits and branches, and pushing a branch."""

from collections.abc import Sequence

from crossreview_hooks.change.objects import is_object_id, one_a_line
from crossreview_hooks.change.process import run_git
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError, UsageError

SHALLOW_REMEDY = "Fetch the missing history with `git fetch --unshallow` (in GitHub Actions: `fetch-depth: 0`)."


def resolve(repo: Repo, *names: str) -> list[str | None]:
    """The object id of each revision, or None."""
    names_a_file = any(":" in name for name in names)  # which a partial clone may have to download
    return repo.reader.ids(names, fetch=names_a_file)


def commit_named(repo: Repo, name: str) -> str | None:
    return resolve(repo, f"{name}^{{commit}}")[0]


def typed_commit(repo: Repo, name: str) -> str | None:
    """As `commit_named`, for whatever a user may type."""
    try:
        (found,) = resolve(repo, name)  # on its own first, since `:/words` would take a suffix for more words
    except GitError as error:  # such as `@{u}` on a branch that tracks nothing
        raise UsageError(f"`{name}`: {error.complaint}") from error
    return commit_named(repo, found or name)


def commits_beginning(repo: Repo, prefix: str) -> list[str]:
    if not is_object_id(prefix.ljust(40, "0")):
        return []
    objects = repo.text("rev-parse", f"--disambiguate={prefix}").split()
    return [commit for commit in resolve(repo, *(f"{found}^{{commit}}" for found in objects)) if commit]


def require_commit(repo: Repo, name: str) -> str:
    commit = commit_named(repo, name)
    if not commit:
        message = f"`{name}` is not a commit in this repository."
        if repo.shallow:
            message += f" This clone is shallow. {SHALLOW_REMEDY}"
        raise UsageError(message)
    return commit


def trees_of(repo: Repo, *commits: str) -> list[str]:
    trees = []
    found = repo.reader.ids([f"{commit}^{{tree}}" for commit in commits], fetch=True)
    for commit, tree in zip(commits, found, strict=True):
        if not tree:
            raise GitError(f"the tree of {commit} is missing from the repository")
        trees.append(tree)
    return trees


def current_branch(repo: Repo) -> str | None:
    return repo.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)).removeprefix("refs/heads/") or None


def merge_base(repo: Repo, first: str, *others: str) -> str | None:
    return repo.text("merge-base", first, *others, ok=(0, 1)) or None


def remote_branch_with(repo: Repo, commit: str) -> str | None:
    """The name of a remote's branch that holds the commit."""
    names = repo.text("for-each-ref", f"--contains={commit}", "--format=%(refname:lstrip=2)", "refs/remotes").split()
    return next((name for name in names if not name.endswith("/HEAD")), None)


def messages(repo: Repo, commits: Sequence[str], pretty: str) -> list[str]:
    """Each commit in a `git log --format`, such as "%s" or "%(trailers)"."""
    if not commits:
        return []
    output = repo.git("log", "--no-walk=unsorted", "--stdin", "-z", f"--format={pretty}", stdin=one_a_line(commits))
    return output.decode(errors="replace").split("\0")[:-1]


def rebasing(repo: Repo) -> bool:
    return any((repo.git_dir / name).exists() for name in ("rebase-merge", "rebase-apply"))


def tip_of(repo: Repo, branch: str) -> str | None:
    return resolve(repo, f"refs/heads/{branch}")[0]


def is_branch_name(repo: Repo, name: str) -> bool:
    checked = repo.text("check-ref-format", "--normalize", f"refs/heads/{name}", ok=(0, 1))
    return checked == f"refs/heads/{name}" and not name.startswith("-") and name != "HEAD"


def push_arguments(remote: str, branch: str) -> tuple[str, ...]:
    # Spelt out, or `push.default` could send it to the branch that it tracks, and a leading + would force it.
    return ("push", "--set-upstream", "--", remote, f"refs/heads/{branch}:refs/heads/{branch}")


def push(repo: Repo, remote: str, branch: str) -> None:
    """Push as the user would, with their hooks and their own object store."""
    run_git(*push_arguments(remote, branch), cwd=repo.root, env=repo.location)
