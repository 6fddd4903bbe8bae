"""`crossreview audit`, and the same for the one commit of `show COMMIT`."""

import time
from collections.abc import Callable

import click
from msgspec.structs import replace

from crossreview_hooks.change import scopes
from crossreview_hooks.change.graph import latest_commits, leading_on_from
from crossreview_hooks.change.history import MAX_LISTED, Listed, is_cut_short, list_commits, look_up_commits
from crossreview_hooks.change.refs import SHALLOW_REMEDY, current_branch, require_commit, typed_commit
from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.change.trunk import read_remotes
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.options import base_option, format_option
from crossreview_hooks.commands.reading import read_ledger
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import TooLargeError, UsageError
from crossreview_hooks.ledger.store import Ledger, RecordedRun
from crossreview_hooks.receipts import rendering
from crossreview_hooks.receipts.audit import Audit, audit, fetch_receipts
from crossreview_hooks.receipts.local import telling_runs
from crossreview_hooks.receipts.trust import trunk_remotes

_FORMATS = ("text", "json", "markdown")
_LATEST = 100  # commits, for an audit of the trunk with no range
_LONGEST_PAUSE = 15  # seconds between two fetches, under --wait


@click.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@base_option
@click.option("--remote", metavar="NAME", help="Whose receipts to fetch. Default: the trunk's remote.")
@click.option("--no-fetch", is_flag=True, help="Use only the receipts that are here already.")
@click.option(
    "--wait",
    metavar="SECONDS",
    type=click.IntRange(0, 86_400),
    default=0,
    help="While a commit is unreviewed, keep looking for its receipt for this long.",
)
@format_option(*_FORMATS)
def command(revisions: str | None, base: str | None, remote: str | None, no_fetch: bool, wait: int, output: str) -> int:
    """Say of each commit whether it was reviewed, and by what.

    RANGE is A..B, or a revision for all its history. Default: the branch's commits or, on the trunk, the last 100.
    The exit code is 1 if a commit has a blocking finding, 3 if one is unreviewed or was skipped, and otherwise 0.
    """
    if revisions and base:
        raise UsageError("give either a range or --base, not both")
    repo = enter_repo()
    settings = load_settings(repo)
    remotes = trunk_remotes(repo, settings, current_branch(repo))
    if remote:
        if remote not in read_remotes(repo).branches:
            raise UsageError(f"no remote is called `{remote}`. `git remote` lists them.")
        remotes = [remote]
    label, commits = _commits(repo, settings, revisions, base)
    if len(commits) > MAX_LISTED:
        raise TooLargeError(f"the range has more than {MAX_LISTED:,} commits. Audit it in pieces.")
    if is_cut_short(repo, commits):  # what it lacks would pass unseen
        raise UsageError(f"this shallow clone ends inside the range. {SHALLOW_REMEDY}")

    result = _once_settled(lambda: _audit(repo, label, commits, remotes, fetch=not no_fetch), wait)
    if output == "json":
        terminal.show_json(rendering.as_json(result))
    elif output == "markdown":
        terminal.show(rendering.as_markdown(result))
    else:
        terminal.show(rendering.as_text(result))
    return result.exit_code


def show_commit(repo: Repo, commit: str, output: str) -> None:
    """It is judged with what follows it, since its review may have been of a longer change."""
    if output not in _FORMATS:
        raise UsageError(f"a commit is shown as one of: {', '.join(_FORMATS)}")
    remotes = trunk_remotes(repo, load_settings(repo), current_branch(repo))
    commits = leading_on_from(repo, commit)
    result = _audit(repo, commit, commits, remotes, fetch=True)
    if is_cut_short(repo, commits):
        notice = f"This clone is too shallow to recognise a squash or a rebase. {SHALLOW_REMEDY}"
        result = replace(result, notices=[*result.notices, notice])
    result = replace(result, commits=[audited for audited in result.commits if audited.id == commit])
    if output == "json":
        terminal.show_json(rendering.as_json(result, in_full=True))
    elif output == "markdown":
        terminal.show(rendering.commit_as_markdown(result))
    else:
        terminal.show(rendering.commit_as_text(result))


def _once_settled(look: Callable[[], Audit], seconds: int) -> Audit:
    """A receipt follows its push, so the CI job that a push starts can be there first."""
    deadline = time.monotonic() + seconds
    result = look()
    if seconds and result.may_lack_a_receipt:
        terminal.show(f"Waiting up to {seconds} s for the receipts of unreviewed commits.", err=True)
    pause = 0.5
    while result.may_lack_a_receipt:
        left = deadline - time.monotonic()
        if left <= 0:
            break
        time.sleep(min(pause, left))
        pause = min(pause * 2, _LONGEST_PAUSE)
        result = look()
    return result


def _audit(repo: Repo, label: str, commits: list[Listed], remotes: list[str], *, fetch: bool) -> Audit:
    notices = []
    if fetch:
        notices = fetch_receipts(repo, remotes)
    result = audit(repo, label, commits, remotes, read_ledger(repo, _runs_as_they_stand))
    return replace(result, notices=[*notices, *result.notices])


def _runs_as_they_stand(ledger: Ledger) -> list[RecordedRun]:
    runs = telling_runs(ledger)
    dismissals = ledger.dismissals()
    if not dismissals:
        return runs
    from crossreview_hooks.review.hindsight import after_dismissals  # the pipeline, which other audits are spared

    return [replace(run, report=after_dismissals(run.report, dismissals)) for run in runs]


def _commits(repo: Repo, settings: Settings, revisions: str | None, base: str | None) -> tuple[str, list[Listed]]:
    """A label, and the commits with their parents first."""
    if revisions and not scopes.is_range(revisions):
        tip = typed_commit(repo, revisions) or require_commit(repo, revisions)
        return revisions, list_commits(repo, [tip], [])
    if revisions:
        change = scopes.commit_range(repo, revisions)
    else:
        change = scopes.branch(repo, settings.base, against=base)
    if not (revisions or base or change.work):
        return "the latest commits", latest_commits(repo, [require_commit(repo, "HEAD")], _LATEST)
    by_id = {commit.id: commit for commit in look_up_commits(repo, change.commits)}
    return change.label, [by_id[commit] for commit in change.commits]
