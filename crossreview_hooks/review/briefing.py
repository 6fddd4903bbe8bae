"""Turn a subject's remainder into gates and passes."""

from collections.abc import Collection, Sequence
from functools import cached_property

from msgspec.structs import replace

from crossreview_hooks.change.diff import read_patches
from crossreview_hooks.change.objects import list_paths, read_blobs
from crossreview_hooks.change.records import FileChange, Patch
from crossreview_hooks.ctx.lookup import branch_goal
from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.gates.catalogue import STEPS, Gate
from crossreview_hooks.gates.select import Choice, context_lines, select_gates
from crossreview_hooks.gates.skips import files_between, is_withheld
from crossreview_hooks.plan.domain import governing_documents
from crossreview_hooks.privacy.blobs import masked_blobs
from crossreview_hooks.records import Finding
from crossreview_hooks.reuse.link import Thread
from crossreview_hooks.review import council, prompt
from crossreview_hooks.review.council import Seat
from crossreview_hooks.review.inquiry import Inquiry
from crossreview_hooks.review.limits import patches_within_limits
from crossreview_hooks.review.parts import PROMPT_BUDGET, Part, split
from crossreview_hooks.review.passes import Pass
from crossreview_hooks.review.remainder import classify
from crossreview_hooks.review.subjects import CODE_MARK
from crossreview_hooks.review.texts import prompt_text
from crossreview_hooks.text import visible

CHAIN_FILES = 20
_GOAL_CHARS = 2000
_CONTEXT, _WIDE_CONTEXT = 3, 25  # the latter for a reviewer that cannot read the files


class Briefing:
    """Creating one raises TooLargeError if the remainder is past a limit."""

    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, self._job, self._kind = inquiry, inquiry.job, inquiry.subject.kind
        self.reads_files = True
        self.files = self._files_to_send()
        plain = patches_within_limits(inquiry.repo, self.files, self._job.settings, context_lines(len(self.files)))
        self.choices = self._choose_gates(plain)

    def _files_to_send(self) -> list[FileChange]:
        inquiry, job = self.inquiry, self._job
        if self._kind == "check":
            code = files_between(inquiry.repo, job.change.base, job.change.head, job.settings)
            skipped = classify(inquiry.repo, job, "code", job.change.base, code)
            return [file for file in code if file.path not in skipped]
        # An objection to unchanged code: a new thread needs the files that the findings are about.
        flagged = {path for finding in inquiry.history.findings for path in finding.files}
        flagged -= inquiry.remainder.skipped.keys()
        return inquiry.remainder.to_review or [file for file in inquiry.whole if file.path in flagged]

    def _choose_gates(self, patches: Sequence[Patch]) -> list[Choice]:
        inquiry, only = self.inquiry, self._job.gates
        if self._kind != "code":
            return [
                Choice(gate=gate, selected=True, reason="there is a plan", paths=()) for gate in inquiry.subject.gates
            ]
        inquiry.history.recall(self.patches if inquiry.remainder.to_review else [])
        others = [file.path for file in inquiry.whole]
        choices = select_gates(patches if inquiry.remainder.to_review else [], self._job.settings, other_paths=others)
        open_in = {finding.gate: finding.id for finding in self._earlier("open")}
        chosen = []
        for choice in choices:
            if only:
                asked = choice.gate.id in only
                choice = replace(choice, selected=asked, reason=f"{'' if asked else 'not '}asked for with --gate")
            if not choice.selected and choice.gate.id in open_in:
                choice = replace(choice, selected=True, reason=f"finding {open_in[choice.gate.id]} is open")
            chosen.append(choice)
        return chosen

    @property
    def gates(self) -> list[Gate]:
        return [choice.gate for choice in self.choices if choice.selected]

    @cached_property
    def patches(self) -> list[Patch]:
        """Masked, as the reviewer sees them."""
        repo = self.inquiry.repo
        masked = masked_blobs(repo, [blob for file in self.files for blob in file.blobs])
        return read_patches(
            repo, self.files, context=_CONTEXT if self.reads_files else _WIDE_CONTEXT, substitutes=masked
        )

    def without_tools(self) -> None:
        self.reads_files = False
        vars(self).pop("patches", None)

    @cached_property
    def parts(self) -> list[Part]:
        parts = split(self.patches)
        if self._kind == "code":
            return parts
        # A plan is judged whole. Where the code is too large to go with it, the reviewer reads the files instead.
        if self._kind == "check" and len(parts) > 1 and not self.reads_files:
            raise TooLargeError(f"Without tools, only {PROMPT_BUDGET // 1000} kB of diff can be held against a plan.")
        diff = "".join(part.diff for part in parts) if self._kind == "plan" or len(parts) == 1 else ""
        return [Part(tuple(file.path for file in self.inquiry.whole), diff)]

    @cached_property
    def thread(self) -> Thread | None:
        """The earlier round's thread, if this review is its next turn."""
        inquiry, job = self.inquiry, self._job
        latest, remainder = inquiry.latest, inquiry.remainder
        if not (latest and latest.thread) or job.fresh or job.council or self._kind == "check" or len(self.parts) > 1:
            return None
        answers_it = inquiry.was_rejected or inquiry.responding or self._kind == "plan"
        has_seen_start = remainder.start == remainder.standing.tree and latest.thread.reviewer == job.reviewer
        return latest.thread if answers_it and has_seen_start and inquiry.ledger.has_thread(latest) else None

    def passes(self, first_lane: int) -> list[Pass]:
        job = self._job
        seats = council.members(job.settings, job.reviewer) if job.council else [Seat(job.reviewer)]
        steps = self._steps()
        places = {finding.id: self._place_of(finding, steps) for finding in self._earlier("open")}
        passes = []
        for lane, (part, seat) in enumerate(((part, seat) for part in self.parts for seat in seats), first_lane):
            for position, (step, gates) in enumerate(steps.items()):
                earlier = [found for found in self._earlier("open") if places[found.id] == (part, step)]
                passes.append(
                    replace(
                        self._pass(part, seat, lane, step, gates, earlier),
                        follow_up=self._follow_up(part, gates, earlier, first_step=position == 0),
                        thread=self.thread.id if self.thread else None,
                    )
                )
        return passes

    def devil_passes(self, part: Part, seats: Sequence[Seat], said: str, joint: Sequence[Finding]) -> list[Pass]:
        conclusion = prompt.said("conclusion", said) + "\n\n" + prompt.earlier_findings(joint, task="disputes")
        passes = [self._pass(part, seat, 0, "", [], []) for seat in seats]
        ids = tuple(finding.id for finding in joint)
        return [replace(one, opening=one.opening + "\n" + conclusion, expects="dispute", earlier=ids) for one in passes]

    def _earlier(self, state: str) -> list[Finding]:
        history = self.inquiry.history
        return [finding for finding in history.judge(history.findings) if finding.state == state]

    def _steps(self) -> dict[str, list[Gate]]:
        job = self._job
        large = len(self.parts) > 1 and len(self.files) >= CHAIN_FILES
        automatic = large and job.settings.chain == "auto" and not job.council
        if not (automatic or "chain" in self.inquiry.subject.rules.extras):
            return {"": self.gates} if self.gates else {}
        return {step: gates for step in STEPS if (gates := [gate for gate in self.gates if gate.step == step])}

    def _place_of(self, finding: Finding, steps: dict[str, list[Gate]]) -> tuple[Part, str]:
        """The one part and step that judge an earlier finding."""
        near = [part for part in self.parts if not {finding.path, *finding.files}.isdisjoint(part.paths)]
        part = next((part for part in near if finding.quote.strip() in part.diff), (near or self.parts)[0])
        own = (step for step, gates in steps.items() if any(gate.id == finding.gate for gate in gates))
        return part, next(own, next(iter(steps), ""))

    def _pass(
        self, part: Part, seat: Seat, lane: int, step: str, gates: Sequence[Gate], earlier: Sequence[Finding]
    ) -> Pass:
        job = self._job
        which = f"part {self.parts.index(part) + 1} of {len(self.parts)}" if len(self.parts) > 1 else ""
        opening = prompt.join(
            prompt.section(
                "task", prompt_text(self._kind), seat.brief, prompt_text("tools" if self.reads_files else "no_tools")
            ),
            prompt.attack_surface(gates),
            prompt.said("focus", job.focus),
            prompt.said("authors_unverified_claim_of_the_goal", self._goal),
            self._domain,
            self._settled_and_open(earlier, brief=False),
            self._plan,
            *(self._change(part) if self._kind != "plan" else ()),
        )
        return Pass(
            title=", ".join(filter(None, ["plan check" * (self._kind == "check"), which, step, seat.voice]))
            or seat.reviewer,
            reviewer=seat.reviewer,
            instructions=prompt_text("instructions"),
            opening=opening,
            lane=lane,
            voice=seat.voice,
            gates=tuple(gate.id for gate in gates),
            paths=part.paths,
            earlier=tuple(finding.id for finding in earlier),
        )

    def _follow_up(self, part: Part, gates: Sequence[Gate], earlier: Sequence[Finding], first_step: bool) -> str:
        known: Collection[str] = self.thread.gates if self.thread else ()
        if not first_step:
            task = prompt.section("task", prompt_text("next_step"))
            return prompt.join(task, prompt.attack_surface(gates), prompt.earlier_findings(earlier))
        raised_here = {finding.id for finding in self.inquiry.latest.findings} if self.inquiry.latest else set()
        return prompt.join(
            prompt.section("task", prompt_text("next_round")),
            prompt.attack_surface(gates, known),
            prompt.said("focus", self._job.focus),
            self._settled_and_open(earlier, brief=all(finding.id in raised_here for finding in earlier)),
            *(self._change(part) if self.inquiry.remainder.to_review else ()),
        )

    def _settled_and_open(self, earlier: Sequence[Finding], brief: bool) -> str:
        return prompt.join(
            prompt.earlier_findings(earlier, brief=brief),
            prompt.dismissed_findings(self._earlier("dismissed")),
            prompt.said("authors_response", self._job.response),
        ).strip()

    def _change(self, part: Part) -> tuple[str, str]:
        checking = self._kind == "check"
        in_diff = {file.path for file in self.files} if checking else set(part.paths)
        return prompt.changed_names(self.files if checking else self._named, in_diff), prompt.fenced("diff", part.diff)

    @cached_property
    def _named(self) -> list[FileChange]:
        files = {file.path: file for file in (*self.files, *self.inquiry.whole)}
        skipped, settings = self.inquiry.remainder.skipped, self._job.settings
        return [
            file
            for path, file in files.items()
            if path != CODE_MARK and not (path in skipped and is_withheld(path, settings))
        ]

    @cached_property
    def _goal(self) -> str:
        job = self._job
        return (job.goal or branch_goal(self.inquiry.repo, job.settings, job.change.branch))[:_GOAL_CHARS]

    @cached_property
    def _plan(self) -> str:
        plan, repo = self._job.plan, self.inquiry.repo
        if self._kind == "code" or not plan:
            return ""
        ((_, content),) = read_blobs(repo, [masked_blobs(repo, [plan.blob]).get(plan.blob, plan.blob)])
        return (
            prompt.said("plan_path", plan.path)
            + "\n"
            + prompt.fenced("plan", visible(content.decode(errors="replace")))
        )

    @cached_property
    def _domain(self) -> str:
        if not self.reads_files:
            return ""
        touched = None if self._kind == "plan" else [file.path for file in self.files]
        found = governing_documents(list_paths(self.inquiry.repo, self._job.change.head), touched)
        paths = [path for path in found if not is_withheld(path, self._job.settings)]
        return prompt.said("domain_documents", "\n".join([prompt_text("domain"), *paths])) if paths else ""
