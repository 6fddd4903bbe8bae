"""A job's plan: its text, the task that it is for, and the version of it that was approved."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.history import list_commits
from crossreview_hooks.change.objects import read_file, read_object, write_blob
from crossreview_hooks.change.refs import commit_named
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes, published_copy, read_remotes
from crossreview_hooks.change.work import ours_among
from crossreview_hooks.config.model import Settings
from crossreview_hooks.ctx.bases import footing_of
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.files import read_bytes, read_text
from crossreview_hooks.ledger.plans import PlanRecord
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.plan import PLAN_NAME, is_unfilled, own_lines, title_of
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import PlanInfo, Report
from crossreview_hooks.review.plan_records import plan_records
from crossreview_hooks.text import digest, plural

MAX_PLAN_BYTES = 400_000
# The share of the shorter text's wording that two versions of one plan have in common, at the least.
_SHARED_UNDER_TWO_TITLES = 0.6
_SHARED_WITHOUT_A_TITLE = 0.2


class Plan(PlanInfo, frozen=True, kw_only=True):
    blob: str
    written_blob: str = ""  # the file's own text, where `blob` is the approved one instead
    target: str = ""  # where it leads, if it is a link
    file: str | None = None  # as an argument from this directory, if that leads to this plan
    is_gone: bool = False  # its file has been deleted or emptied, and this is the approved text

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
        if is_unfilled(text.encode()):
            raise UsageError(f"{os.path.relpath(path)} is still the template. Fill it in first.")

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


def plan_command(file: str, options: Sequence[str] = ()) -> str:
    if file == PLAN_NAME:
        return shlex.join(["crossreview", "plan", *options])
    return shlex.join(["crossreview", "plan", file, *options])


def is_same_text(content: bytes, other: bytes | None) -> bool:
    """Git may check a file out with other line ends than it keeps."""
    return other is not None and content.splitlines() == other.splitlines()


def with_task(repo: Repo, ledger: Ledger, plan: Plan, *, is_answer: bool) -> Plan:
    """The plan, as a new version of an earlier one or as the first of a new task. An answer starts no task."""
    records = plan_records(repo, ledger, plan.path)
    if not records:
        return plan
    text = _text_of(repo, plan)
    # Like wording ties a new title only to a task that is still being argued. An approval must not be overwritten.
    candidates = [record for record in records if not (_is_settled(record) and _titles_differ(text, record.text))]
    earlier = _same_task(candidates, text)
    if earlier:
        return replace(plan, task=earlier.task)
    if is_answer:
        return replace(plan, task=records[0].task)
    return replace(plan, task=digest(plan.blob, str(len(records)))[:10])


def finish_task(repo: Repo, ledger: Ledger, plan: Plan) -> None:
    """So that the file's next plan is a new task, whatever its title."""
    record = _same_task(plan_records(repo, ledger, plan.path), _text_of(repo, plan))
    if record:
        ledger.add_plan(plan.path, replace(record, is_finished=True))


def as_approved(repo: Repo, ledger: Ledger, plan: Plan, settings: Settings, branch: str | None) -> HeldPlan:
    """Whoever builds a plan can also edit it, so code is held against the text that was approved."""
    records = plan_records(repo, ledger, plan.path)
    approvals = [record for record in records if record.approved_blob]
    for approval in approvals:
        if approval.approved_blob == plan.blob:
            return HeldPlan(replace(plan, task=approval.task, approval="approved"))

    text = _text_of(repo, plan)
    record = _same_task(approvals, text) or approved_for(repo, settings, records, branch, is_named=True)
    command = plan_command(plan.file or plan.path)
    if not record:
        notice = f"No review here has approved {plan.path}, so it is taken as it stands. To review it: {command}"
        return HeldPlan(with_task(repo, ledger, plan, is_answer=False), (notice,))

    now = Counter(mask_text(text).splitlines())
    approved = Counter(record.approved_text.splitlines())
    blob = write_blob(repo, record.approved_text.encode())
    held = replace(plan, task=record.task, title=title_of(record.approved_text), blob=blob)
    if now == approved and (plan.is_gone or not plan.file):  # its text was taken from this record
        return HeldPlan(replace(held, approval="approved"))

    remedy = f"To have the new text approved: {command}"
    if plan.file and not plan.is_gone and is_same_text(read_bytes(Path(plan.file)), record.approved_text.encode()):
        remedy = "That text is in your working tree, so commit it."
    edits = f"{plural((approved - now).total(), 'line')} removed, {(now - approved).total()} added"
    notice = f"{plan.path} differs from its approved text ({edits}), so the code is held against the approved one."
    return HeldPlan(replace(held, approval="changed", written_blob=plan.blob), (f"{notice} {remedy}",))


def approved_for(
    repo: Repo, settings: Settings, records: list[PlanRecord], branch: str | None, *, is_named: bool
) -> PlanRecord | None:
    """The approval that a branch is to carry out, whatever has become of the plan's file.

    The file's last plan counts too if it was approved on the base, as is usual before a branch is made. Unless
    something names the file as this branch's plan, that ends once we have moved on to other work.
    """
    if not (branch and records):
        return None
    try:
        base = footing_of(repo, settings, branch).base
    except CrossreviewError:
        return None
    remotes = read_remotes(repo)
    base_branch = published_copy(remotes, base, remotes.push_remote(branch)).branch
    if base_branch == branch:  # work on the trunk never ends, so a plan that is replaced there is done with
        return None

    candidates = [record for record in records if record.branch == mask_text(branch)]
    last = records[0]
    is_from_base = bool(base_branch) and last.branch == mask_text(base_branch or "")
    if is_from_base and (is_named or _is_our_next_work(repo, remotes, last, base.revision)):
        candidates.append(last)
    for record in candidates:
        if not record.approved_blob or record.is_finished:
            continue
        is_merged = is_same_text(record.approved_text.encode(), read_file(repo, base.revision, record.path))
        if not is_merged:
            return record
    return None


def _is_our_next_work(repo: Repo, remotes: Remotes, record: PlanRecord, base: str) -> bool:
    """Whether the base has gained no commit of ours since the plan was approved."""
    if not (record.approved_at and commit_named(repo, record.approved_at)):
        return False
    return not ours_among(list_commits(repo, [base], [record.approved_at]), remotes)


def remember_plan(repo: Repo, ledger: Ledger, plan: Plan, report: Report) -> None:
    """For the step that writes the ledger. The report has been masked."""
    before = _record_of(repo, ledger, plan)
    is_approved = report.verdict == "APPROVED"
    if report.subject == "plan" and report.links:
        record = before
        if not record or record.approved_blob != plan.blob or not report.replayed:
            record = _reviewed(before, plan, mask_text(_text_of(repo, plan)), is_approved)
    elif report.subject == "code-against-plan":
        record = before or _reviewed(None, plan, mask_text(_text_of(repo, plan)), is_approved=False)
    else:
        return
    if is_approved and report.subject == "plan":
        record = replace(record, approved_at=commit_named(repo, "HEAD") or "")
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


def _record_of(repo: Repo, ledger: Ledger, plan: Plan) -> PlanRecord | None:
    for record in plan_records(repo, ledger, plan.path):
        if record.task == plan.task:
            return record
    return None


def _text_of(repo: Repo, plan: Plan) -> str:
    return read_object(repo, plan.blob).decode()


def _is_settled(record: PlanRecord) -> bool:
    return record.text == record.approved_text


def _titles_differ(text: str, other: str) -> bool:
    titles = {title_of(text).casefold(), title_of(other).casefold()}
    return len(titles) == 2 and "" not in titles


def _same_task(records: list[PlanRecord], text: str) -> PlanRecord | None:
    """A title names a task. A new title over the old steps does not make a new one, or it would end any deadlock."""
    records = [record for record in records if not record.is_finished]
    title = title_of(text).casefold()
    for record in records:
        if title and title == title_of(record.text).casefold():
            return record
    wording = _word_pairs(text)
    for record in records:
        least = _SHARED_WITHOUT_A_TITLE
        if _titles_differ(text, record.text):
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
