"""What the ledger knows of a plan's file, including an approval by release 0.1.0, which kept runs but no plans."""

from crossreview_hooks.change.objects import blob_at, read_object, sizes
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.ledger.plans import PlanRecord
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Report

_FIRST_TASK = ""  # the id of a file's first task, and of all that 0.1.0 reviewed in it


def plan_records(repo: Repo, ledger: Ledger, path: str) -> list[PlanRecord]:
    """One for each task that this file has held, newest first."""
    records = ledger.plans(path)
    if any(record.task == _FIRST_TASK for record in records):
        return records
    report = _last_review_without_a_task(ledger, path)
    if not report or report.verdict != "APPROVED":
        return records

    tree = report.change.head
    if not sizes(repo, [tree], fetch=False):  # our own objects are not kept for ever
        return records
    blob = blob_at(repo, tree, path)
    if not blob or not sizes(repo, [blob], fetch=False):
        return records
    content = read_object(repo, blob)
    text = mask_text(content.decode(errors="replace"))
    approval = PlanRecord(
        path=path, task=_FIRST_TASK, text=text, approved_text=text, approved_blob=blob, branch=report.change.branch
    )
    return [*records, approval]


def _last_review_without_a_task(ledger: Ledger, path: str) -> Report | None:
    for run in ledger.early_plan_reviews():
        if not run.report.plan and run.report.change.label == path:
            return run.report
    return None
