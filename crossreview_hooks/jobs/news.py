"""A blocker that a background review has found is told at the next commit, once.

The review leaves a file. The hook's script only tests for that file, so a commit with no news starts no program for it.
"""

from contextlib import suppress
from pathlib import Path

from crossreview_hooks.change.objects import read_file
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.privacy.scan import MASK
from crossreview_hooks.records import Finding, Report
from crossreview_hooks.reuse.quotes import squeeze
from crossreview_hooks.view.readable import readable

_MOST_TOLD = 1000  # ids that are remembered


def leave_news(repo: Repo, report: Report) -> None:
    """The file's lines are branches."""
    revision = _revision_of(report.change.branch)
    revisions = set(_lines(_news_file(repo))) - {revision}
    told = _lines(_told_file(repo))
    if any(finding.id not in told for finding in report.blocking):
        revisions.add(revision)
    _write_lines(_news_file(repo), sorted(revisions))


def take_news(repo: Repo) -> list[Finding]:
    """The blockers that are still news."""
    revisions = _lines(_news_file(repo))
    if not revisions:
        return []
    _write_lines(_news_file(repo), [])
    told = _lines(_told_file(repo))

    def standing(ledger: Ledger) -> list[Finding]:
        return [finding for revision in revisions for finding in _standing(repo, ledger, revision)]

    news = {finding.id: finding for finding in with_ledger(repo.state_dir, standing) if finding.id not in told}
    _write_lines(_told_file(repo), [*told, *news][-_MOST_TOLD:])
    return list(news.values())


def _standing(repo: Repo, ledger: Ledger, revision: str) -> list[Finding]:
    """Much may have happened since the review: a dismissal, a push or review that showed it all, or the fix."""
    branch = None
    if revision != "HEAD":
        branch = revision.removeprefix("refs/heads/")
    last = next(ledger.runs(branch=branch, limit=1), None)
    if not last or last.report.origin != "background":
        return []
    dismissals = ledger.dismissals()
    blockers = [finding for finding in last.report.blocking if finding.id not in dismissals]
    with suppress(GitError):  # the branch has been deleted
        return [finding for finding in blockers if not _has_been_rewritten(repo, revision, finding)]
    return []


def _has_been_rewritten(repo: Repo, revision: str, finding: Finding) -> bool:
    """If so, the commit may be its fix, and the next background review will tell."""
    if not finding.excerpt:
        return False
    flagged = "".join(finding.excerpt.flagged)
    content = read_file(repo, revision, finding.path)
    if content is None or MASK.search(flagged.encode()):  # a submodule's file, or lines that cannot be compared
        return False
    return squeeze(flagged) not in squeeze(readable(finding.path, content).decode(errors="replace"))


def _revision_of(branch: str | None) -> str:
    if branch:
        return f"refs/heads/{branch}"
    return "HEAD"


def _news_file(repo: Repo) -> Path:
    return repo.git_dir / "crossreview-news"  # hooks/crossreview-hook knows this name


def _told_file(repo: Repo) -> Path:
    return repo.state_dir / "told"


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8").split()
    except FileNotFoundError:
        return []


def _write_lines(path: Path, lines: list[str]) -> None:
    if lines:
        write_atomic(path, "\n".join(lines).encode())
    else:
        path.unlink(missing_ok=True)
