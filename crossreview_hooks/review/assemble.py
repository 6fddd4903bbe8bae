"""Join the subjects' conclusions and the secret scan into one report."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.records import Change, FileChange
from crossreview_hooks.config import POLICY_FILE
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.leaks import LONG_HISTORY, find_leaks
from crossreview_hooks.records import ChangeInfo, Dismissal, Finding, Problem, Report, ReviewerInfo, Usage
from crossreview_hooks.review.inquiry import Conclusion
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.limits import too_many_commits
from crossreview_hooks.review.verdict import derive_verdict, exit_code, with_findings, worst_first
from crossreview_hooks.text import one_line, plural

_QUICK_SCAN = 1000  # files that can be scanned without delaying a refusal
_MOST_UNSCANNED = 5  # files that are named one by one


def assemble(
    repo: Repo,
    job: Job,
    change: Change,
    files: Sequence[FileChange],
    conclusions: Sequence[Conclusion],
    dismissals: Mapping[str, Dismissal],
    notices: list[str],
) -> Report:
    """The first conclusion is that of `change` and its `files`; a second one is the check against a plan."""
    first = conclusions[0]
    outcomes = [conclusion.outcome for conclusion in conclusions]
    links = [conclusion.link for conclusion in conclusions if conclusion.link]
    problems = list(dict.fromkeys(problem for outcome in outcomes for problem in outcome.problems))
    findings = [finding for conclusion in conclusions for finding in conclusion.findings]
    if change.scope != "plan":
        for leak in _scan(repo, job, files, dismissals, problems, notices):
            dismissal = dismissals.get(leak.id)
            findings.append(
                replace(leak, state="dismissed", blocking=False, note=dismissal.reason) if dismissal else leak
            )
    if any(POLICY_FILE in (file.path, file.old_path) for file in files):
        notices.append(
            f"This change edits {POLICY_FILE}, the review policy. --policy-from REF takes it from a trusted revision."
        )
    usage = sum((outcome.usage for outcome in outcomes), Usage())
    reviewers = [*(outcome.reviewer for outcome in outcomes), *(link.reviewer for link in links if not problems)]
    provider, _, model = job.reviewer.partition("/")
    summaries = [one.outcome.summary or (one.link.summary if one.link and not problems else "") for one in conclusions]
    verdict = derive_verdict(findings, first.files, problems, any(one.deadlocked for one in conclusions))
    reviewer = next(filter(None, reviewers), ReviewerInfo(provider, model or None, job.settings.reasoning))
    notices += reviewer.notes
    return Report(
        verdict=verdict,
        exit_code=exit_code(verdict, job.settings),
        round=max(conclusion.round for conclusion in conclusions),
        max_rounds=job.settings.max_rounds,
        replayed=not (usage.calls or problems) and any(file.status == "reused" for file in first.files),
        scope=change.scope,
        subject="plan" if change.scope == "plan" else "code-against-plan" if job.plan else "code",
        change=ChangeInfo(change.label, change.base, change.head, change.branch, change.revisions),
        command=job.command,
        origin=job.origin,
        reviewer=reviewer,
        usage=usage,
        summary="\n".join(filter(None, summaries)),
        gates=with_findings([gate for conclusion in conclusions for gate in conclusion.gates], findings),
        files=first.files,
        findings=worst_first(findings),
        problems=tuple(problems),
        notices=tuple(dict.fromkeys(notices)),
        skip_reason=job.skip_reason,
        response=job.response or None,
        fresh=job.fresh,
        links=tuple(link.review_id for link in links),
    )


def _scan(
    repo: Repo,
    job: Job,
    files: Sequence[FileChange],
    dismissals: Mapping[str, Dismissal],
    problems: list[Problem],
    notices: list[str],
) -> list[Finding]:
    """The secrets that the change adds. What the scan could not read is added to `problems` or `notices`."""
    change = job.change
    settings = job.settings
    refused = any(problem.kind == "too_large" for problem in problems)
    # A long history is scanned even so, or its owner would hear of its secrets only after getting past the refusal.
    is_slow = too_many_commits(change) or (len(files) > _QUICK_SCAN and len(change.commits) <= LONG_HISTORY)
    if refused and is_slow and exit_code("UNREVIEWED", settings):
        notices.append("The secret scan has not run yet. It will before anything passes, even with a skip.")
        return []
    if too_many_commits(change):
        change = replace(change, commits=change.commits[-settings.max_commits :])
        notices.append(f"Only the newest {settings.max_commits:,} commits were scanned for secrets.")

    leaks = find_leaks(repo, change, files, settings, dismissals)
    notices += leaks.notices
    blocking = []
    waived = []
    for path, size in leaks.unscanned.items():
        message = f"{one_line(path)} was not scanned for secrets: it is {size}."
        is_set_aside = job.skip_reason or matches(settings.exclude, path) or matches(settings.withhold, path)
        if path in leaks.oversize_text and not (is_set_aside or refused):
            blocking.append(message)
        else:
            waived.append(message)
    for message in _first_few(blocking):
        problems.append(Problem("too_large", message, "Raise the limit, or list the file under `exclude:`."))
    notices += _first_few(waived)
    return [*leaks.findings, *leaks.notes]


def _first_few(messages: list[str]) -> list[str]:
    if len(messages) <= _MOST_UNSCANNED:
        return messages
    more = plural(len(messages) - _MOST_UNSCANNED, "more file")
    return [*messages[:_MOST_UNSCANNED], f"The secret scan left out {more} over `max_file_kb`."]
