"""Walk a history for the commits that may have moved a file."""

from collections.abc import Sequence

from crossreview_hooks.change.objects import one_a_line
from crossreview_hooks.change.process import NO_FETCH
from crossreview_hooks.change.repo import Repo


def newest_commits(repo: Repo, tip: str, count: int, known: Sequence[str] = ()) -> list[str]:
    """The tip and those of its ancestors that the known commits lack, newest first."""
    request = one_a_line([tip, *(f"^{commit}" for commit in known)])
    return repo.text("rev-list", f"--max-count={count}", "--stdin", stdin=request, env=NO_FETCH).split()


def edits_beside(repo: Repo, commit: str, tip: str, path: str) -> list[str]:
    """The tip's commits that change a file, and are neither ancestors nor descendants of this commit."""
    edits = repo.text("rev-list", "--full-history", f"{commit}..{tip}", "--", path).split()
    descendants = set(repo.text("rev-list", "--ancestry-path", f"{commit}..{tip}", "--").split())
    return [edit for edit in edits if edit not in descendants]
