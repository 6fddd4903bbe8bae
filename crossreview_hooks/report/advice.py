"""What to do next, for the person whose work was just stopped."""

from crossreview_hooks.records import Report
from crossreview_hooks.text import one_line

_AGAIN = {
    "pre-push": "Fix, commit and push again",
    "background": "Fix and commit before you push",
    "pre-commit": "Fix, stage and commit again",
    "ship": "Fix, commit and ship again",
}
_SKIPPABLE = {"pre-commit": "git commit", "ship": "crossreview ship"}


def skip_command(origin: str) -> str:
    return f'CROSSREVIEW_SKIP="reason" {_SKIPPABLE.get(origin, "git push")}'


def next_steps(report: Report) -> list[str]:
    """Lines of advice. An indented line is a command."""
    steps = []
    command = one_line(report.command)
    dismiss = [f'  crossreview dismiss {finding.id} --reason "…"' for finding in report.blocking[:1]]
    if report.verdict == "DEADLOCK":
        steps += [f"Still open after {report.max_rounds} rounds, so a person decides. Dismiss each finding:", *dismiss]
        steps += ["or start the count again:", f"  {command} --fresh"] if command else []
    elif report.verdict == "REVISE":
        again = "Edit the plan and review it again" if report.subject == "plan" else _AGAIN.get(report.origin)
        if any(finding.commit for finding in report.blocking):
            again = "Rewrite the commit that holds the secret, since a later one cannot take it back"
        steps += [f"{again or 'Fix and review again'}. If a finding is wrong, dismiss it:", *dismiss]
        if command and not all(finding.scanned for finding in report.blocking):
            steps += ["or put your case to the reviewer:", f'  {command} --respond "…"']
    elif report.verdict == "UNREVIEWED" and report.exit_code and report.subject != "plan":
        steps += ["To go ahead without the review, and have that recorded:", f"  {skip_command(report.origin)}"]
    if report.verdict not in ("APPROVED", "SKIPPED") and not report.exit_code and report.origin != "background":
        steps.append("This is a warning, because of your `mode` or `on_error` setting.")
    return steps
