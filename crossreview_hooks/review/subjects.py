"""What a job reviews: code, a plan, or code against its plan. All that differs between those is here.

Each is a change between two trees. A plan has trees of its own, so links, rounds and threads work as they do for code.
"""

from collections.abc import Collection, Sequence
from typing import ClassVar

from msgspec import Struct, to_builtins
from msgspec.json import encode
from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.objects import edit_tree, empty_tree, write_blob
from crossreview_hooks.change.records import PLAIN_FILE, Change, FileChange, Patch
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.gates import GateSettings
from crossreview_hooks.context.rules import TeamRule, team_rules
from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.gates.catalogue import Gate, load_gates
from crossreview_hooks.gates.select import GateChoice, select_gates
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.gates.skips import is_bookkeeping, skip_reason_by_name, skipped_files
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.records import PLAN_STEPS
from crossreview_hooks.reuse.route import Rules
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.parts import PROMPT_BUDGET, Part, diff_text, into_parts
from crossreview_hooks.review.plans import Plan
from crossreview_hooks.review.sections import PROMPT_EDITION, prompt_text
from crossreview_hooks.text import digest
from crossreview_hooks.view.blobs import notebooks_with_the_same_cells

_CODE_MARK = b".crossreview-code"  # in a check's head: stands for the code that was held against the plan


class Subject(Struct, frozen=True, kw_only=True):
    """Code. The other subjects say how they differ from it."""

    name: ClassVar[str] = "code"  # also that of the prompt file that sets its task
    title: ClassVar[str] = ""  # in progress messages
    on_tools: ClassVar[str] = "tools_for_code"  # the prompt file that says how far to look
    travels: ClassVar[bool] = True  # see reuse/question.py
    opens_with_diff: ClassVar[bool] = True

    job: Job
    change: Change
    files: tuple[FileChange, ...]
    listed: tuple[FileChange, ...]  # the files whose names the reviewer is given
    gates: tuple[Gate, ...]
    rules: Rules
    outside: dict[str, Skip] = {}  # the files that the job's paths leave out
    team_rules: tuple[TeamRule, ...] = ()
    plan: Plan | None = None  # quoted whole in the prompt. A finding with no other place belongs to it.

    def skips(self, repo: Repo, base: str, files: Sequence[FileChange]) -> dict[str, Skip]:
        """Why each of these files, changed from `base`, needs no reviewer."""
        reasons = {file.path: self.outside[file.path] for file in files if file.path in self.outside}
        files = [file for file in files if file.path not in reasons]
        reasons |= skipped_files(repo, base, self.change.head, files, self.job.settings)
        files = [file for file in files if file.path not in reasons]
        return reasons | dict.fromkeys(notebooks_with_the_same_cells(repo, files), Skip.NOTEBOOK_OUTPUT)

    def needs_review(self, path: str) -> bool:
        """Going by the name alone."""
        return not skip_reason_by_name(path, self.job.settings)

    def files_to_send(self, repo: Repo, remaining: Sequence[FileChange]) -> Sequence[FileChange]:
        return remaining

    def choose_gates(self, patches: Sequence[Patch]) -> list[GateChoice]:
        if self.job.gates:
            return [_asked_for(gate, gate.id in self.job.gates) for gate in self.gates]
        choices = select_gates(patches, self.job.settings, other_paths=[file.path for file in self.files])
        if self.outside:
            return [_within_paths(choice) for choice in choices]
        return list(choices)

    def parts(self, patches: Sequence[Patch], done: Collection[str], reads_files: bool) -> list[Part]:
        return into_parts(patches, done=done)

    def continues_thread(self, answers_findings: bool) -> bool:
        return answers_findings


class PlanSubject(Subject, frozen=True, kw_only=True):
    """A plan, before anyone builds it. It is judged whole, on one question."""

    name: ClassVar[str] = "plan"
    on_tools: ClassVar[str] = "tools"
    travels: ClassVar[bool] = False
    opens_with_diff: ClassVar[bool] = False

    def skips(self, repo: Repo, base: str, files: Sequence[FileChange]) -> dict[str, Skip]:
        return {}

    def needs_review(self, path: str) -> bool:
        return True

    def choose_gates(self, patches: Sequence[Patch]) -> list[GateChoice]:
        return [GateChoice(gate, selected=True, reason="there is a plan") for gate in self.gates]

    def parts(self, patches: Sequence[Patch], done: Collection[str], reads_files: bool) -> list[Part]:
        return [Part(paths=tuple(file.path for file in self.files), diff=mask_text(diff_text(patches)))]

    def continues_thread(self, answers_findings: bool) -> bool:
        return True


class CheckSubject(PlanSubject, frozen=True, kw_only=True):
    """Whether the job's code carries out its plan."""

    name: ClassVar[str] = "check"
    title: ClassVar[str] = "plan check"
    opens_with_diff: ClassVar[bool] = True

    code: Subject

    def files_to_send(self, repo: Repo, remaining: Sequence[FileChange]) -> Sequence[FileChange]:
        skipped = self.code.skips(repo, self.code.change.base, self.code.files)
        return [file for file in self.code.files if file.path not in skipped]

    def parts(self, patches: Sequence[Patch], done: Collection[str], reads_files: bool) -> list[Part]:
        """Where the code is too large to go with the plan, the reviewer reads the files instead."""
        first, *others = into_parts(patches)
        if others and not reads_files:
            raise TooLargeError(f"Without tools, only {PROMPT_BUDGET // 1000} kB of diff can be held against a plan.")
        paths = tuple(file.path for file in (*self.files, *self.listed))
        if others:
            return [Part(paths=paths, diff="")]
        return [Part(paths=paths, diff=first.diff)]

    def continues_thread(self, answers_findings: bool) -> bool:
        return False


def subjects_of(repo: Repo, job: Job, files: tuple[FileChange, ...], withheld: Withheld) -> tuple[Subject, ...]:
    """The first is the one that the report is about."""
    of_the_team = team_rules(repo, job.rules_from, job.settings, withheld)
    if job.change.scope == "plan":
        assert job.plan
        return (_held_to(of_the_team, _plan_subject(repo, job, job.plan)),)
    gates = load_gates(job.settings)
    wants_chain = (job.chain or job.settings.chain == "always") and not job.council
    code = Subject(
        job=job,
        change=job.change,
        files=files,
        listed=tuple(file for file in files if file.path not in withheld),
        gates=gates,
        rules=_rules(job, gates, _as_asked(job.settings.gates), sorted(job.gates), wants_chain),
        outside=_outside_paths(job, files),
    )
    code = _held_to(of_the_team, code)
    if job.plan:
        return (code, _check_subject(repo, job, job.plan, code))
    return (code,)


def _outside_paths(job: Job, files: Sequence[FileChange]) -> dict[str, Skip]:
    """Only files of the change. If one that an earlier attempt had were left out, no later review would get to it."""
    outside = {}
    for file in files:
        if job.paths and not any(matches(job.paths, name) for name in file.names):
            outside[file.path] = Skip.OUTSIDE_PATHS
        elif job.only is not None and job.only.isdisjoint(file.names):
            outside[file.path] = Skip.OUTSIDE_GIVEN_PATHS
    return outside


def _within_paths(choice: GateChoice) -> GateChoice:
    """A gate's usual reason speaks of the whole change, which nobody has looked at."""
    if choice.reason != choice.gate.skip_reason:
        return choice
    return replace(choice, reason=f"{choice.reason}, within the paths")


def _held_to(of_the_team: tuple[TeamRule, ...], subject: Subject) -> Subject:
    rules = replace(subject.rules, team={rule.id: rule.governs for rule in of_the_team})
    return replace(subject, rules=rules, team_rules=of_the_team)


def _plan_subject(repo: Repo, job: Job, plan: Plan) -> Subject:
    change = _in_own_trees(repo, job, f"plan {plan.name}", {plan.path.encode(): plan.blob})
    gates = (_single_gate("plan", "Plan", "plan_gate"),)
    files = changed_files(repo, change.base, change.head)
    rules = _rules(job, gates, {}, [], False)
    return PlanSubject(job=job, change=change, files=files, listed=(), gates=gates, rules=rules, plan=plan)


def _check_subject(repo: Repo, job: Job, plan: Plan, code: Subject) -> Subject:
    # Writing the plan's log or a ctx file must not undo the check.
    work = [file for file in code.files if file.path != plan.path and not is_bookkeeping(file.path, job.settings)]
    work = [file for file in work if file.path not in code.outside]  # nor may a check of a part stand for the whole
    contents = {plan.path.encode(): plan.blob, _CODE_MARK: write_blob(repo, encode(work))}
    change = _in_own_trees(repo, job, f"check {plan.name}", contents)
    gates = (_single_gate(PLAN_STEPS, "Plan steps", "check_gate"),)
    return CheckSubject(
        job=job,
        change=change,
        files=changed_files(repo, change.base, change.head),
        listed=code.listed,
        gates=gates,
        rules=_rules(job, gates, {}, [], False),
        plan=plan,
        code=code,
    )


def _in_own_trees(repo: Repo, job: Job, name: str, contents: dict[bytes, str]) -> Change:
    """A change that adds these blobs to a tree which holds only the subject's name."""
    label = {b".crossreview-subject": (PLAIN_FILE, write_blob(repo, name.encode()))}
    base = edit_tree(repo, empty_tree(repo), label)
    head = edit_tree(repo, base, {path: (PLAIN_FILE, blob) for path, blob in contents.items()})
    return replace(job.change, base=base, head=head, work=(), commits=(), loose=())


def _single_gate(gate_id: str, label: str, checklist: str) -> Gate:
    return Gate(id=gate_id, label=label, step="Flow", checklist=prompt_text(checklist), skip_reason="not asked for")


def _asked_for(gate: Gate, is_asked: bool) -> GateChoice:
    if is_asked:
        return GateChoice(gate, True, "asked for with --gate")
    return GateChoice(gate, False, "not asked for with --gate")


def _as_asked(gates: dict[str, GateSettings]) -> dict[str, object]:
    """The gates' settings without `block_on`, which decides what blocks and not what a reviewer looks for."""
    asked: dict[str, object] = {}
    for gate_id, gate in gates.items():
        if replace(gate, block_on=None) != GateSettings():
            asked[gate_id] = {name: value for name, value in to_builtins(gate).items() if name != "block_on"}
    return asked


def _rules(job: Job, gates: Sequence[Gate], gate_settings: object, only: list[str], chain: bool) -> Rules:
    """A change to anything in here means that earlier reviews no longer count."""
    settings = job.settings
    configured = encode(gate_settings, order="sorted").decode()
    task = (configured, PROMPT_EDITION, settings.reasoning, *(gate.checklist for gate in gates), *only)
    own, *others = (digest(reviewer, *task)[:16] for reviewer in (job.reviewer, *job.accepted))
    if settings.receipts == "trust":  # a review that may rest on a receipt counts only while those are trusted
        others += [own, *(digest(rules, "trust")[:16] for rules in others)]
        own = digest(own, "trust")[:16]
    extras = []
    if chain:
        extras.append("chain")
    if job.council:
        extras.append(f"council {' '.join(settings.council)}")
    if job.focus:
        extras.append(f"focus {digest(job.focus)[:16]}")
    return Rules(own, frozenset({own, *others}), tuple(extras))
