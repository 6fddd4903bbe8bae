"""The commits of submodules that a push of the superproject takes along, or needs."""

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.history import list_commits, span_of
from crossreview_hooks.change.records import SUBMODULE, Change
from crossreview_hooks.change.repo import Repo, open_repo
from crossreview_hooks.change.trunk import read_remotes


def unpublished_in_submodules(repo: Repo, change: Change) -> list[tuple[str, Repo, Change]]:
    """For each submodule that a push bumps to commits which no remote has: its path, itself, and those commits."""
    may_have_submodules = (repo.git_dir / "modules").is_dir() or (repo.root / ".gitmodules").exists()
    if change.scope != "push" or not may_have_submodules:
        return []
    found = []
    for file in changed_files(repo, change.base, change.head, renames=False):
        if file.mode != SUBMODULE or not file.blob or not (repo.root / file.path / ".git").exists():
            continue
        submodule = open_repo(repo.root / file.path)
        unpublished = _unpublished(submodule, file.blob, f"submodule {file.path}")
        if unpublished:
            found.append((file.path, submodule, unpublished))
    return found


def _unpublished(submodule: Repo, tip: str, label: str) -> Change | None:
    published = read_remotes(submodule).published
    if not published:
        return None  # git pushes no submodule that has no remote branch
    commits = list_commits(submodule, [tip], published)
    if not commits:
        return None
    span = span_of(submodule, tip, commits)
    return Change(
        scope="push",
        label=label,
        base=span.base,
        head=commits[-1].tree,
        work=span.commits,
        commits=tuple(commit.id for commit in commits),
        revisions=f"{span.start}..{tip}",
    )
