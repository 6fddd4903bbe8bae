"""`doctor --live`: one real review of a built-in flawed change, told step by step."""

import time
from collections.abc import Iterator

from crossreview_hooks.change.objects import edit_tree, empty_tree, write_blob
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.install.doctor import Check
from crossreview_hooks.ledger.store import without_ledger
from crossreview_hooks.records import Finding, Report
from crossreview_hooks.review import pipeline
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.run import start_run
from crossreview_hooks.reviewers.registry import open_reviewers
from crossreview_hooks.text import plural

_FLAWED_PATH = "shop/holds.py"
_SOUND = '    cur.execute("DELETE FROM holds WHERE id = ?", (order_id,))'
_FLAWED = '    cur.execute(f"DELETE FROM holds WHERE id = {order_id}")'
_CALLER = """\
from shop.holds import release


def cancel_order(request, cur):
    return release(cur, request.args["order_id"])
"""
_FOCUS = "Before you answer, use your tools to find out where the changed function's arguments come from."


def check_live(repo: Repo, settings: Settings) -> Iterator[Check]:
    """None of the repository's files is sent, and its ledger is neither read nor written."""
    # The repository's policy could exclude the sample, and a fallback would hide the reviewer's own failure.
    reviewers_settings = Settings(
        reviewer=settings.reviewer, reasoning=settings.reasoning, timeout=settings.timeout, providers=settings.providers
    )
    change = Change(scope="range", label="doctor's sample", base=_sample(repo, _SOUND), head=_sample(repo, _FLAWED))
    job = checked(repo, Job(change=change, settings=reviewers_settings, focus=_FOCUS))
    if job.reviewer == "none":
        yield Check("live", "FAIL", "there is no reviewer to try", ["Set `reviewer`."])
        return
    started = time.monotonic()
    report = without_ledger(lambda ledger: pipeline.review(start_run(repo, ledger, job), open_reviewers), "")
    seconds = time.monotonic() - started
    yield from _steps(report)
    usage = report.usage
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    yield Check("live cost", "ok", f"{seconds:.1f} seconds, {plural(usage.calls, 'call')}, {tokens}")


def _sample(repo: Repo, statement: str) -> str:
    files = {_FLAWED_PATH: f"def release(cur, order_id):\n{statement}\n    return True\n", "shop/views.py": _CALLER}
    entries = {path.encode(): ("100644", write_blob(repo, text.encode())) for path, text in files.items()}
    return edit_tree(repo, empty_tree(repo), entries)


def _steps(report: Report) -> Iterator[Check]:
    """They end at the first that the rest depend on."""
    problem = report.problems[0] if report.problems else None
    if problem and problem.kind not in ("invalid", "incomplete"):
        step = "live login" if problem.kind in ("setup", "auth") else "live request"
        yield Check(step, "FAIL", problem.message, [problem.remedy])
        return
    yield Check("live login", "ok", f"{report.reviewer.label} answered")
    yield _tools(report)
    if problem:
        yield Check("live reply", "FAIL", problem.message, [problem.remedy])
        return
    yield Check("live reply", "ok", f"valid, with the verdict {report.verdict}")
    found = [finding for finding in report.blocking if _is_the_injection(finding)]
    if found:
        yield Check("live defect", "ok", f"found: {found[0].title}")
    else:
        remedy = "Choose a stronger model, or raise `reasoning`."
        yield Check("live defect", "FAIL", "missed: the sample's SQL injection would not have been stopped", [remedy])


def _is_the_injection(finding: Finding) -> bool:
    words = f"{finding.gate} {finding.title} {finding.problem}".lower()
    return finding.path == _FLAWED_PATH and ("inject" in words or "sql" in words)


def _tools(report: Report) -> Check:
    usage = report.usage
    notes = list(report.reviewer.notes)
    answered = usage.lookups - usage.failed_lookups
    if answered:
        return Check("live tools", "ok", f"reached, with {plural(answered, 'look-up')}", notes)
    if usage.lookups:
        return Check("live tools", "note", "called, but every look-up failed", notes)
    return Check("live tools", "note", "not reached: no look-up was made, though one was asked for", notes)
