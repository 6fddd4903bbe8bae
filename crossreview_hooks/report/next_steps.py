"""What to do about a report. Every command that we offer as a next step is built here."""

from collections.abc import Sequence

from crossreview_hooks.config.model import SHARED_DISMISSALS
from crossreview_hooks.fix.edit import fixable_together
from crossreview_hooks.records import PASSING, Finding, Report
from crossreview_hooks.report.wording import first_few
from crossreview_hooks.text import one_line, plural, short_range

_AGAIN = {
    "pre-push": "Fix, commit and push again.",
    "background": "Fix and commit before you push.",
    "pre-commit": "Fix, stage and commit again.",
    "ship": "Fix, commit and ship again.",
}
_SKIPPABLE = {"pre-commit": "git commit", "ship": "crossreview ship"}
_FILES_NAMED = 3
_DISMISSALS_SPELT_OUT = 3


def fix_command(findings: Sequence[Finding]) -> str:
    return f"crossreview fix {' '.join(finding.id for finding in findings)}"


def show_command(findings: Sequence[Finding] = ()) -> str:
    if not findings:
        return "crossreview show"
    return f"crossreview show {_id_or_placeholder(findings)}"


def dismiss_command(findings: Sequence[Finding]) -> str:
    return f'crossreview dismiss {_id_or_placeholder(findings)} --reason "…"'


def review_command(report: Report) -> str:
    """Reviews the same thing in the same way. Empty if nothing can, as for a plan that has no file."""
    return one_line(report.command)


def range_command(revisions: str) -> str:
    return f"crossreview review --range {short_range(revisions)}"


def respond_command(report: Report) -> str:
    answerable = [finding for finding in report.blocking if not finding.scanned]
    return f'{review_command(report)} --respond "…" --finding {_id_or_placeholder(answerable)}'


def fresh_command(report: Report) -> str:
    return f"{review_command(report)} --fresh"


def skip_command(origin: str) -> str:
    return f'CROSSREVIEW_SKIP="reason" {_SKIPPABLE.get(origin, "git push")}'


def blockers_of(reports: Sequence[Report]) -> list[Finding]:
    """Each once, though the refs of a push may share commits."""
    return list({finding.id: finding for report in reports for finding in report.blocking}.values())


def next_steps(*reports: Report) -> list[str]:
    """For the person whose work was just stopped. An indented line is a command.

    A push has a report for each ref, and the last is the one that decides.
    """
    deciding = reports[-1]
    if deciding.verdict in PASSING or deciding.trial:  # no later command would know of a trial
        return []
    if deciding.passage == "ahead":
        return []
    steps = []
    if deciding.in_ci:
        steps = _from_another_machine(deciding)
    elif blockers_of(reports):
        steps = [*_how_to_fix(reports), *_how_to_object(reports)]
    elif deciding.exit_code and deciding.subject != "plan":
        steps = ["To go ahead without the review, and have that recorded:", f"  {skip_command(deciding.origin)}"]
    if not deciding.exit_code and deciding.origin != "background":
        steps.append("This is a warning, because of your `mode` or `on_error` setting.")
    return steps


def _from_another_machine(report: Report) -> list[str]:
    """Only what is pushed reaches CI, and its reader's own ledger has none of these findings."""
    blockers = report.blocking
    if not blockers:
        return ["Remove the cause above, and run the job again."]
    steps = [f"{plural(len(blockers), 'blocking finding')}. {_what_it_takes(report, blockers)}"]
    if report.verdict == "DEADLOCK":
        steps.append("To have a fix reviewed, clear the job's cache, or give the GitHub Action its input `fresh`.")
    steps.append(f"If a finding is wrong, dismiss it in your clone, then commit and push {SHARED_DISMISSALS}:")
    for finding in blockers[:_DISMISSALS_SPELT_OUT]:
        steps.append(f'  crossreview dismiss {finding.id} --share --reason "…"')
    return steps


def _how_to_fix(reports: Sequence[Report]) -> list[str]:
    blockers = blockers_of(reports)
    steps = [f"{plural(len(blockers), 'blocking finding')}. {_what_it_takes(reports[-1], blockers)}"]
    steps += _uncommitted_edits(reports)

    fixable = []
    if reports[-1].command:  # otherwise the work is in no file
        fixable = fixable_together(blockers)
    if fixable:
        steps += ["To see the reviewer's fix as a diff, and apply it:", f"  {fix_command(fixable)}"]
    else:
        steps += ["To read what to fix:", f"  {show_command(blockers)}"]

    restarts = [fresh_command(report) for report in reports if report.verdict == "DEADLOCK" and report.command]
    if restarts:
        steps += ["To have a fix reviewed, start the count again:", *_indented(restarts)]
    return steps


def _what_it_takes(report: Report, blockers: Sequence[Finding]) -> str:
    if report.verdict == "DEADLOCK":
        return f"Still open after {plural(report.max_rounds, 'round')}, so a person decides."
    if blockers[0].history:
        return "Rotate the secrets that are still in use."
    if all(finding.by_others for finding in blockers):
        return "The secret is in someone else's commit, and this push would take it to a remote that lacks it."
    if any(finding.commit and not finding.by_others for finding in blockers):
        return "Rewrite the commit that holds the secret, since a later one cannot take it back."
    if report.subject == "plan":
        return "Edit the plan and review it again."
    if report.in_ci:
        return _AGAIN["pre-push"]
    return _AGAIN.get(report.origin, "Fix and review again.")


def _uncommitted_edits(reports: Sequence[Report]) -> list[str]:
    paths = list(dict.fromkeys(one_line(path) for report in reports for path in report.uncommitted))
    if not paths:
        return []
    names = first_few(paths, _FILES_NAMED)
    if reports[-1].scope == "staged":
        return [f"Your uncommitted edits to {names} were not reviewed. Stage them first."]
    return [f"Your uncommitted edits to {names} were not reviewed."]


def _how_to_object(reports: Sequence[Report]) -> list[str]:
    blockers = blockers_of(reports)
    dismissal = f"  {dismiss_command(blockers)}"
    if blockers[0].history:
        return ["To publish the old history as it is, accept it:", dismissal]
    responses = [respond_command(report) for report in reports if _can_be_answered(report)]
    if not responses:
        return ["If a finding is wrong, dismiss it:", dismissal]
    return ["If a finding is wrong, put your case to the reviewer, or dismiss it:", *_indented(responses), dismissal]


def _can_be_answered(report: Report) -> bool:
    if report.verdict != "REVISE" or not report.command:
        return False
    return not all(finding.scanned for finding in report.blocking)


def _id_or_placeholder(findings: Sequence[Finding]) -> str:
    """Among several, which is meant is for the reader to say."""
    if len(findings) == 1:
        return findings[0].id
    return "ID"


def _indented(commands: Sequence[str]) -> list[str]:
    return [f"  {command}" for command in dict.fromkeys(commands)]
