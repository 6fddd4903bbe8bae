"""Turn a scope into a change."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.change.history import is_cut_short, list_commits, look_up_commits, span_of
from crossreview_hooks.change.index import staged_tree, worktree_tree
from crossreview_hooks.change.merge import merged_tree
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import (
    SHALLOW_REMEDY,
    commit_named,
    current_branch,
    require_commit,
    resolve,
    tip_of,
    trees_of,
    typed_commit,
)
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.stack import Footing, NamedBases, find_footing, no_named_bases
from crossreview_hooks.change.trunk import base_named, read_remotes
from crossreview_hooks.errors import CrossreviewError, GitError, UsageError
from crossreview_hooks.text import short_range


def staged(repo: Repo) -> Change:
    base = _committed_tree(repo)
    head = staged_tree(repo)
    # Under `commit -a` or `commit <path>`, the work is not staged once the commit has been stopped.
    flags = ("--worktree",) if repo.index.suffix == ".lock" else ("--staged",)
    return Change(
        scope="staged", label="staged changes", base=base, head=head, branch=current_branch(repo), flags=flags
    )


def worktree(repo: Repo, untracked: Sequence[bytes] = ()) -> Change:
    """The tracked files as they are on disk, and these untracked ones."""
    base = _committed_tree(repo)
    head = worktree_tree(repo, untracked)
    branch = current_branch(repo)
    return Change(scope="worktree", label="working tree", base=base, head=head, branch=branch, flags=("--worktree",))


def branch(
    repo: Repo,
    named_base: str | None,
    name: str | None = None,
    *,
    against: str | None = None,
    named: NamedBases = no_named_bases,
) -> Change:
    """A branch against its base, or against what `--base` names. Default: the one checked out."""
    current = current_branch(repo)
    name = name or current
    if name == current and resolve(repo, "HEAD") == [None]:
        nothing = empty_tree(repo)
        change = Change(scope="branch", label=f"{name}, with no commits", base=nothing, head=nothing, branch=name)
    else:
        footing = require_footing(repo, named_base, name, against, named)
        base = footing.base.revision
        tip = "HEAD" if name == current else f"refs/heads/{name}"
        change = _between(repo, base, tip, footing.trunk_commit)
        if against and _has_merge(repo, change):
            usual = find_footing(repo, read_remotes(repo), named_base, name, named)
            if usual and usual.trunk_commit and usual.base.branch == footing.base.branch:
                change = _between(repo, base, tip, usual.trunk_commit)  # it names the branch below, as `ship` does
        change = replace(change, scope="branch", label=f"{base}..{name or 'HEAD'}", branch=name)
        change = replace(change, notices=footing.notices)
    if name != current:
        return replace(change, flags=("--range", change.label))
    if against:
        return replace(change, flags=("--branch", "--base", against))
    return replace(change, flags=("--branch",))


def _has_merge(repo: Repo, change: Change) -> bool:
    return any(len(commit.parents) > 1 for commit in look_up_commits(repo, change.commits))


def require_footing(
    repo: Repo, named_base: str | None, branch: str | None, against: str | None, named: NamedBases
) -> Footing:
    """The `base` setting names only the trunk, whereas `against` holds whatever the branch tracks."""
    remotes = read_remotes(repo)
    if against:
        return Footing(base_named(repo, remotes, against, remotes.push_remote(branch)))
    footing = find_footing(repo, remotes, named_base, branch, named)
    cause = "there is no remote HEAD, main or master"
    if footing and not (footing.base.branch or commit_named(repo, footing.base.revision)):
        cause = f"the `base` setting is `{footing.base.revision}`, which is not a commit in this repository"
    elif footing:
        return footing
    remedy = "Name it with --base REF, or set `base` in .crossreview.yaml."
    if repo.shallow:
        remedy += f" This clone is shallow. {SHALLOW_REMEDY}"
    raise UsageError(f"no base branch to compare with: {cause}. {remedy}")


def with_uncommitted(change: Change, working: Change) -> Change:
    """The checked-out branch's change, with the working tree on top."""
    if working.head == change.head and not working.loose:
        return change
    label = f"{change.label} and uncommitted work"
    flags = (*change.flags, "--uncommitted")
    return replace(change, head=working.head, loose=working.loose, label=label, revisions=None, flags=flags)


def is_range(text: str) -> bool:
    """Whether it is written as one: `A..B`, `A...B`, `C^!`, `C^-` or `C^-2`."""
    return ".." in text or text.endswith("^!") or text.rstrip("0123456789").endswith("^-")


def commit_range(repo: Repo, text: str) -> Change:
    """The commits of B that A lacks, so `A..B` and `A...B` mean the same."""
    if not is_range(text):
        raise UsageError(f"`{text}` is not a range. Write A..B, such as {text}~1..{text}.")
    if text.endswith("^!"):
        return _commit_alone(repo, text.removesuffix("^!"))
    if "..." in text:
        start, _, end = text.partition("...")
    elif ".." in text:
        start, _, end = text.partition("..")
    else:
        end, _, parent = text.rpartition("^-")
        start = f"{end}^{parent}"
    end = end or "HEAD"
    try:
        change = _between(repo, start or "HEAD", end)
    except GitError:
        for name in (start, end):
            typed_commit(repo, name)  # if git failed on one of them, this says so as a usage error
        raise
    return replace(change, label=text, branch=_branch_for(repo, end), flags=("--range", text))


def one_commit(repo: Repo, name: str) -> Change:
    """What a commit changes against its first parent. For a merge, that is all that it brought in."""
    commit = typed_commit(repo, name) or require_commit(repo, name)
    head, parent = resolve(repo, "HEAD", f"{commit}^")
    change = _between(repo, parent or empty_tree(repo), commit)
    # The next round on the last commit takes in its fix, whether that is an amend or a further commit.
    end = "HEAD" if commit == head else commit
    again = short_range(f"{parent or empty_tree(repo)}..{end}")
    return replace(change, label=f"commit {commit[:12]}", branch=_branch_for(repo, name), flags=("--range", again))


def _commit_alone(repo: Repo, name: str) -> Change:
    """`C^!` leaves out every parent. For a merge, what remains is the edits that were made in merging."""
    change = one_commit(repo, name)
    if len(change.work) == 1:
        return change
    merge = change.work[-1].id
    parents = repo.text("rev-parse", f"{merge}^@").split()
    return replace(
        change,
        label=f"the edits of merge {merge[:12]}",
        base=merged_tree(repo, parents),
        work=change.work[-1:],
        commits=(merge,),
        revisions=f"{merge}^!",
        flags=("--range", f"{merge[:12]}^!"),
    )


def _branch_for(repo: Repo, revision: str) -> str | None:
    if tip_of(repo, revision):
        return revision
    return current_branch(repo)


def _between(repo: Repo, start: str, end: str, also_known: str | None = None) -> Change:
    tip = require_commit(repo, end)
    # The empty tree stands for "before the first commit", as it does in `git diff`.
    known = start if start == empty_tree(repo) else require_commit(repo, start)
    commits = list_commits(repo, [tip], filter(None, [known, also_known]))
    if is_cut_short(repo, commits):
        raise CrossreviewError(f"this clone is shallow, and ends before the change's base. {SHALLOW_REMEDY}")
    span = span_of(repo, tip, commits)
    (head,) = trees_of(repo, tip)
    return Change(
        scope="range",
        label="",
        base=span.base,
        head=head,
        work=span.commits,
        commits=tuple(commit.id for commit in span.commits),
        revisions=f"{known}..{tip}",
    )


def _committed_tree(repo: Repo) -> str:
    """HEAD's tree or, in a merge, the merged parents, so that the other side's work is not taken for ours."""
    head, tree = resolve(repo, "HEAD", "HEAD^{tree}")
    merging = repo.git_dir / "MERGE_HEAD"
    if head and merging.exists():
        return merged_tree(repo, [head, *merging.read_text().split()])
    return tree or empty_tree(repo)
