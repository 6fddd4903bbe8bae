"""Bring a branch's commits, its diff summary and its review results onto the Timeline."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crossreview_hooks.change.diff import files_by_commit, line_counts
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import messages, tip_of
from crossreview_hooks.config.model import PLAN_LOG
from crossreview_hooks.ctx.bases import branch_change
from crossreview_hooks.ctx.edits import Edits
from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.listing import results
from crossreview_hooks.ctx.lookup import Ctx, how_to_create
from crossreview_hooks.ctx.timeline import TimelineEntry, add_entries, review_entry
from crossreview_hooks.errors import GitError, TooLargeError
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import PASSING
from crossreview_hooks.report.markup import code, escaped
from crossreview_hooks.text import plural

_NAMES_SHOWN = 8
_SUBJECT_CHARS = 200


def update(edits: Edits, ctx: Ctx, against: str | None) -> tuple[list[str], list[str]]:
    """Returns the lines that were added, and warnings."""
    folder = edits.folder
    repo, settings = folder.repo, folder.settings
    branch = ctx.require_branch()
    reviews = list(_reviews(folder, branch))
    if not tip_of(repo, branch):
        warning = mask_text(f"There is no branch {branch}, so no commits were added. {how_to_create(branch)}")
        return add_entries(edits, ctx.file, reviews), [warning]
    change = branch_change(repo, settings, branch, against=against)
    if len(change.commits) > settings.max_commits:
        raise TooLargeError(f"{change.label} has more than {settings.max_commits:,} commits, the limit `max_commits`")
    return add_entries(edits, ctx.file, [*_commits(folder, change), *reviews, *_summary(folder, change)]), []


def _is_work(folder: Folder, path: str) -> bool:
    """If a commit of our own records made an entry, there would always be another to commit."""
    return not folder.holds(path) and Path(path).name.lower() != PLAN_LOG.lower()


def _commits(folder: Folder, change: Change) -> Iterator[TimelineEntry]:
    """A commit is known by its author's date and subject, which outlast a rebase. One of records alone is no news."""
    files = files_by_commit(folder.repo, change.commits)
    commits = []
    for commit in change.commits:
        if any(_is_work(folder, file.path) for file in files.get(commit, ())):
            commits.append(commit)
    seen: Counter[str] = Counter()
    for commit, row in zip(commits, messages(folder.repo, commits, "%ct %at %s"), strict=True):
        committed, _, key = row.partition(" ")
        seen[key] += 1
        subject = escaped(mask_text(key.partition(" ")[2])[:_SUBJECT_CHARS])  # half of a secret is not recognised
        yield TimelineEntry(f"Commit {commit[:7]} {subject}", f"{key} {seen[key]}", float(committed or 0))


def _summary(folder: Folder, change: Change) -> Iterator[TimelineEntry]:
    counts = line_counts(folder.repo, change.base, change.head)
    counts = {path: lines for path, lines in counts.items() if _is_work(folder, path)}
    if not counts:
        return
    added = sum(added for added, _ in counts.values())
    removed = sum(removed for _, removed in counts.values())
    names = [code(path) for path in list(counts)[:_NAMES_SHOWN]]
    if len(counts) > _NAMES_SHOWN:
        names.append("…")
    changed = f"{plural(len(counts), 'file')} changed, +{added} -{removed}"
    yield TimelineEntry(f"Diff {code(change.label)}: {changed} ({', '.join(names)})", repr(counts))


def _reviews(folder: Folder, branch: str) -> Iterator[TimelineEntry]:
    runs = with_ledger(folder.repo.state_dir, lambda ledger: list(results(ledger, branch)))
    seen = set()
    for run in reversed(runs):
        report = run.report
        if report.origin == "ship" and report.verdict in PASSING:
            continue  # it writes its own entry
        identity = (report.verdict, report.change.base, report.change.head, report.gates)
        if identity not in seen and (report.verdict != "SKIPPED" or report.skip_reason):
            seen.add(identity)
            with suppress(GitError):  # git has pruned the trees of an old attempt
                entry = review_entry(folder.repo, report)
                yield TimelineEntry(f"{entry.text} · from {escaped(report.origin)}", entry.key, run.time)
