"""A job's plan: its text, the task that it is for, and the version of it that was approved."""

import os
import shlex
from collections import Counter
from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.objects import read_blobs, write_blob
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.ledger.plans import PlanRecord
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.plan import PLAN_NAME, own_lines, title_of
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import PlanInfo, Report
from crossreview_hooks.text import digest, plural

MAX_PLAN_BYTES = 400_000
# The share of the shorter text's wording that two versions of one plan have in common, at the least.
_SHARED_UNDER_TWO_TITLES = 0.6
_SHARED_WITHOUT_A_TITLE = 0.2


class Plan(PlanInfo, frozen=True, kw_only=True):
    blob: str
    written_blob: str = ""  # the file's own text, where `blob` is the approved one instead
    target: str = ""  # where it leads, if it is a link
    file: str | None = None  # as an argument from this directory, if it is saved

    @property
    def info(self) -> PlanInfo:
        return PlanInfo(path=self.path, title=self.title, task=self.task, approval=self.approval)

    @property
    def name(self) -> str:
        """Tells this task's reviews from those of every other."""
        return f"{self.path} {self.task}".strip()


class HeldPlan(Struct, frozen=True):
    """The text that code is held against, and what its author should know about that."""

    plan: Plan
    notices: tuple[str, ...] = ()


def load_plan(repo: Repo, path: Path, text: str | None = None) -> Plan:
    """Fix a plan's content for a job. `text` stands in for a file that may not be saved yet."""
    located = path.parent.resolve() / path.name
    target = located.resolve()
    is_inside = located.is_relative_to(repo.root)
    leads_to_a_file_of_ours = target.is_relative_to(repo.root) and not target.is_relative_to(repo.common_dir)
    if is_inside and target != located and not leads_to_a_file_of_ours:
        raise UsageError(f"{path} is a link that leads out of the repository's files")
    start = f"Start it with: {plan_command(os.path.relpath(path))} --init"
    if text is None:
        if not path.exists():
            raise UsageError(f"{path} does not exist. {start}")
        text = read_text(path)

    content = text.encode(errors="backslashreplace")
    if not content.strip():
        raise UsageError(f"{path} is empty. {start}")
    if len(content) > MAX_PLAN_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_PLAN_BYTES // 1000} kB for a plan")

    name, leads_to = path.name, target.name
    if is_inside:
        name = located.relative_to(repo.root).as_posix()
        leads_to = target.relative_to(repo.root).as_posix()
    if name.startswith(".git/"):
        name = path.name  # git refuses that directory in a tree
    saved_as = os.path.relpath(path) if path.is_file() else None
    title = title_of(content.decode())
    return Plan(path=name, title=title, blob=write_blob(repo, content), target=leads_to, file=saved_as)


def plan_command(file: str) -> str:
    if file == PLAN_NAME:
        return "crossreview plan"
    return shlex.join(["crossreview", "plan", file])


def with_task(repo: Repo, ledger: Ledger, plan: Plan, *, is_answer: bool) -> Plan:
    """The plan, as a new version of an earlier one or as the first of a new task. An answer starts no task."""
    records = ledger.plans(plan.path)
    if not records:
        return plan
    text = _text_of(repo, plan)
    earlier = _same_task(records, text)
    if earlier:
        return replace(plan, task=earlier.task)
    if is_answer:
        return replace(plan, task=records[0].task)
    return replace(plan, task=digest(plan.blob)[:10])


def as_approved(repo: Repo, ledger: Ledger, plan: Plan) -> HeldPlan:
    """Whoever builds a plan can also edit it, so code is held against the text that was approved."""
    plan = with_task(repo, ledger, plan, is_answer=False)
    record = _record_of(ledger, plan)
    command = plan_command(plan.file or plan.path)
    if not record or not record.approved_blob:
        notice = f"No review here has approved {plan.path}, so it is taken as it stands. To review it: {command}"
        return HeldPlan(plan, (notice,))
    if record.approved_blob == plan.blob:
        return HeldPlan(replace(plan, approval="approved"))

    now = Counter(mask_text(_text_of(repo, plan)).splitlines())
    approved = Counter(record.approved_text.splitlines())
    blob = write_blob(repo, record.approved_text.encode())
    if now == approved and not plan.file:  # the file is gone, and its text was taken from this record
        return HeldPlan(replace(plan, approval="approved", blob=blob))
    edits = f"{plural((approved - now).total(), 'line')} removed, {(now - approved).total()} added"
    notice = (
        f"{plan.path} differs from its approved text ({edits}), so the code is held against the approved one. "
        f"To have the new text approved: {command}"
    )
    return HeldPlan(replace(plan, approval="changed", blob=blob, written_blob=plan.blob), (notice,))


def remember_plan(repo: Repo, ledger: Ledger, plan: Plan, report: Report) -> None:
    """For the step that writes the ledger. The report has been masked."""
    before = _record_of(ledger, plan)
    is_approved = report.verdict == "APPROVED"
    if report.subject == "plan" and report.links:
        record = before
        if not record or record.approved_blob != plan.blob or not report.replayed:
            record = _reviewed(before, plan, mask_text(_text_of(repo, plan)), is_approved)
    elif report.subject == "code-against-plan":
        record = before or _reviewed(None, plan, mask_text(_text_of(repo, plan)), is_approved=False)
    else:
        return
    if record.branch != report.change.branch:
        record = replace(record, branch=report.change.branch, shipped_blob="")
    if is_approved and report.origin == "ship":
        record = replace(record, shipped_blob=plan.written_blob or plan.blob)
    if record != before:
        ledger.add_plan(plan.path, record)


def _reviewed(before: PlanRecord | None, plan: Plan, text: str, is_approved: bool) -> PlanRecord:
    record = before or PlanRecord(path=mask_text(plan.path), task=plan.task, text=text)
    if is_approved:
        return replace(record, text=text, approved_text=text, approved_blob=plan.blob)
    return replace(record, text=text)


def _record_of(ledger: Ledger, plan: Plan) -> PlanRecord | None:
    for record in ledger.plans(plan.path):
        if record.task == plan.task:
            return record
    return None


def _text_of(repo: Repo, plan: Plan) -> str:
    return dict(read_blobs(repo, [plan.blob]))[plan.blob].decode()


def _same_task(records: list[PlanRecord], text: str) -> PlanRecord | None:
    """A title names a task. A new title over the old steps does not make a new one, or it would end any deadlock."""
    title = title_of(text).casefold()
    for record in records:
        if title and title == title_of(record.text).casefold():
            return record
    wording = _word_pairs(text)
    for record in records:
        least = _SHARED_WITHOUT_A_TITLE
        if title and title_of(record.text):
            least = _SHARED_UNDER_TWO_TITLES
        earlier = _word_pairs(record.text)
        shorter = min(len(wording), len(earlier))
        if text == record.text or (shorter and len(wording & earlier) >= least * shorter):
            return record
    return None


def _word_pairs(text: str) -> set[tuple[str, str]]:
    """Of the author's own lines. A character of a script without spaces counts as a word."""
    spaced = []
    for character in " ".join(own_lines(text)).casefold():
        if not character.isalpha():
            spaced.append(" ")
        elif character >= "\u2e80":
            spaced.append(f" {character} ")
        else:
            spaced.append(character)
    return set(pairwise("".join(spaced).split()))
