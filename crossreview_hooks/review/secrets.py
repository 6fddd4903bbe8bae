"""The secret scan of a run. It needs no model, and runs even for a replay or a skip."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.history import look_up_commits
from crossreview_hooks.change.index import with_loose_files
from crossreview_hooks.change.trunk import read_remotes
from crossreview_hooks.change.work import ours_among
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.leaks import LONG_HISTORY, Leaks, find_leaks
from crossreview_hooks.records import Problem, Progress, TrackedFinding
from crossreview_hooks.review.job import TOO_MANY_COMMITS, has_too_many_commits
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection
from crossreview_hooks.text import one_line, plural

_QUICK_SCAN = 1000  # files that can be scanned without delaying a refusal
_MOST_UNSCANNED = 5  # files that are named one by one
_IN_ANOTHERS_COMMIT = (
    "The commit is someone else's. If it is public already, as that of a project which you have forked, dismiss this "
    "finding. Otherwise have the key rotated before you push."
)


class Secrets(Struct, frozen=True):
    findings: tuple[TrackedFinding, ...] = ()
    problems: tuple[Problem, ...] = ()  # what the scan could not read, where that matters
    notices: tuple[str, ...] = ()


def scan_secrets(run: Run, selections: Sequence[Selection]) -> Secrets:
    """`selections` only tell whether the change is being refused for its size, which should not take long."""
    job, change, settings = run.job, run.job.change, run.job.settings
    if change.scope == "plan":  # a plan is masked, and is published by nothing that we gate
        return Secrets()

    is_endless = has_too_many_commits(change)
    problems = []
    if is_endless and not job.is_skipped:
        problems.append(TOO_MANY_COMMITS)
    is_refused = bool(problems) or any(selection.is_too_large for selection in selections)
    # A long history is scanned even so, or its owner would hear of its secrets only after getting past the refusal.
    is_slow = is_endless or (len(run.files) > _QUICK_SCAN and len(change.commits) <= LONG_HISTORY)
    if is_refused and is_slow and settings.mode == settings.on_error == "block":
        notice = "The secret scan has not run yet. It will before anything passes, even with a skip."
        return Secrets(problems=tuple(problems), notices=(notice,))

    notices = []
    if is_endless:
        change = replace(change, commits=change.commits[-settings.max_commits :])
        notices.append(f"Only the newest {settings.max_commits:,} commits were scanned for secrets.")
    with with_loose_files(run.repo, change.loose, settings.max_file_kb * 1000) as (repo, loose):
        files = (*run.files, *loose, *change.tagged_files)
        dismissals = run.threshold.dismissals
        leaks = find_leaks(repo, change, files, settings, dismissals, lambda line: run.view.secrets.mask(line))
    if len(loose) < len(change.loose):
        count = plural(len(change.loose) - len(loose), "untracked file")
        notices.append(f"The secret scan left out {count} of binary or bulk data, until you add them to git.")

    must_be_read, waived = _unscanned(run, leaks, is_refused)
    remedy = "Raise `max_file_kb`, or list the file under `exclude:`."
    problems += [Problem("too_large", message, remedy) for message in must_be_read]
    findings = _with_whose_commit(run, leaks.findings)
    return Secrets((*findings, *leaks.notes), tuple(problems), (*notices, *leaks.notices, *waived))


def warn_of_secrets(run: Run, selections: Sequence[Selection], secrets: Secrets) -> None:
    """The scan's answer is ready now, and the author need not wait minutes to hear it."""
    blocking = [found for found in secrets.findings if found.blocking and found.id not in run.threshold.dismissals]
    if blocking and any(selection.is_to_be_sent for selection in selections):
        news = f"{blocking[0].path}:{blocking[0].line} holds a secret, which will block. It is masked for the review."
        run.watcher.tell(Progress(news, is_headline=True))


def _with_whose_commit(run: Run, findings: Sequence[TrackedFinding]) -> Sequence[TrackedFinding]:
    """Someone else's commit may be public at a place that this clone knows nothing of. Only the user can tell."""
    commits = {finding.commit for finding in findings if finding.commit}
    if run.job.change.scope != "push" or not commits:
        return findings
    others = commits - ours_among(look_up_commits(run.repo, commits), read_remotes(run.repo))
    told = []
    for finding in findings:
        if finding.commit in others:
            finding = replace(finding, by_others=True, fix=_IN_ANOTHERS_COMMIT)
        told.append(finding)
    return told


def _unscanned(run: Run, leaks: Leaks, is_refused: bool) -> tuple[list[str], list[str]]:
    """Messages about the files that the scan could not read: those that stop the change, and the others."""
    settings = run.job.settings
    must_be_read, waived = [], []
    for path, reason in leaks.unscanned.items():
        message = f"{one_line(path)} was not scanned for secrets: {reason}."
        is_set_aside = run.job.skip_reason or matches(settings.exclude, path) or path in run.view.withheld
        if path in leaks.oversize_text and not (is_set_aside or is_refused):
            must_be_read.append(message)
        else:
            waived.append(message)
    return _first_few(must_be_read), _first_few(waived)


def _first_few(messages: list[str]) -> list[str]:
    if len(messages) <= _MOST_UNSCANNED:
        return messages
    more = plural(len(messages) - _MOST_UNSCANNED, "more file")
    return [*messages[:_MOST_UNSCANNED], f"The secret scan left out {more} that it could not read."]
