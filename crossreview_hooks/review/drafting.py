"""Write a briefing's passes: one for each part, seat and step of the chain."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

from msgspec.structs import replace

from crossreview_hooks.change.objects import list_paths, read_blobs
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.ctx.lookup import branch_goal
from crossreview_hooks.gates.catalogue import STEPS, Gate
from crossreview_hooks.gates.skips import is_withheld
from crossreview_hooks.plan.domain import governing_documents
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Finding
from crossreview_hooks.review import prompt
from crossreview_hooks.review.briefing import Briefing
from crossreview_hooks.review.council import Seat, devils
from crossreview_hooks.review.executor import Result
from crossreview_hooks.review.parts import Part
from crossreview_hooks.review.passes import Pass
from crossreview_hooks.review.texts import prompt_text
from crossreview_hooks.text import visible

CHAIN_FILES = 20
_GOAL_CHARS = 2000


class Draft:
    def __init__(self, briefing: Briefing) -> None:
        self._briefing, self._job, self._kind = briefing, briefing.job, briefing.kind
        self._repo = briefing.inquiry.repo

    def passes(self, seats: Sequence[Seat]) -> list[Pass]:
        briefing, steps = self._briefing, self._steps()
        placed = [(self._place_of(finding, steps), finding) for finding in briefing.earlier("open")]
        passes = []
        for (number, part), seat in product(enumerate(briefing.parts), seats):
            for position, (step, gates) in enumerate(steps.items()):
                earlier = [finding for place, finding in placed if place == (part, step)]
                follow_up = self._next_round(part, gates, earlier) if position == 0 else _next_step(gates, earlier)
                one = self._pass(number, seat, step, gates, earlier)
                passes.append(replace(one, follow_up=follow_up, thread=briefing.thread and briefing.thread.id))
        return passes

    def devil_passes(self, members: Sequence[Result], findings: Sequence[Finding]) -> list[Pass]:
        """Two for each part on which some member of the council has answered."""
        passes = []
        parts = self._briefing.parts
        in_parts = {path for part in parts for path in part.paths}
        standing = [
            found for found in findings if found.state == "open" and not is_withheld(found.path, self._job.settings)
        ]
        for number, part in enumerate(parts):
            heard = [(result.of, result.reply) for result in members if result.reply and result.of.part == number]
            joint = [one for one in standing if one.path in part.paths or (number == 0 and one.path not in in_parts)]
            said = "\n".join(f"{one.voice}: {reply.verdict}. {reply.summary}" for one, reply in heard)
            conclusion = prompt.join(prompt.said("conclusion", said), prompt.earlier_findings(joint, task="disputes"))
            for seat in devils([one.reviewer for one, _ in heard]) if heard else ():
                one = self._pass(number, seat, "", [], [])
                ids = tuple(finding.id for finding in joint)
                passes.append(replace(one, opening=f"{one.opening}\n{conclusion}", expects="dispute", earlier=ids))
        return passes

    def _steps(self) -> dict[str, list[Gate]]:
        briefing, job = self._briefing, self._job
        large = len(briefing.parts) > 1 and len(briefing.files) >= CHAIN_FILES
        automatic = large and job.settings.chain == "auto" and not job.council
        if not (automatic or "chain" in briefing.inquiry.subject.rules.extras):
            return {"": briefing.gates} if briefing.gates else {}
        return {step: gates for step in STEPS if (gates := [gate for gate in briefing.gates if gate.step == step])}

    def _place_of(self, finding: Finding, steps: dict[str, list[Gate]]) -> tuple[Part, str]:
        """The one part and step that judge an earlier finding."""
        parts = self._briefing.parts
        near = [part for part in parts if not {finding.path, *finding.files}.isdisjoint(part.paths)]
        part = next((part for part in near if finding.quote.strip() in part.diff), (near or parts)[0])
        own = (step for step, gates in steps.items() if any(gate.id == finding.gate for gate in gates))
        return part, next(own, next(iter(steps), ""))

    def _pass(self, number: int, seat: Seat, step: str, gates: Sequence[Gate], earlier: Sequence[Finding]) -> Pass:
        parts = self._briefing.parts
        tools = prompt_text("tools" if self._briefing.reads_files else "no_tools")
        opening = prompt.join(
            prompt.section("task", prompt_text(self._kind), seat.brief, tools),
            prompt.attack_surface(gates),
            prompt.said("focus", self._job.focus),
            self._background,
            self._findings_and_response(earlier, brief=False),
            self._change(parts[number], self._briefing.named) if self._kind != "plan" else "",
        )
        which = f"part {number + 1} of {len(parts)}" if len(parts) > 1 else ""
        title = ", ".join(filter(None, ["plan check" * (self._kind == "check"), which, step, seat.voice]))
        return Pass(
            title=title or seat.reviewer,
            reviewer=seat.reviewer,
            instructions=prompt_text("instructions"),
            opening=opening,
            lane=(self._kind, number, seat.voice),
            voice=seat.voice,
            subject=self._kind,
            part=number,
            gates=tuple(gate.id for gate in gates),
            earlier=tuple(finding.id for finding in earlier),
        )

    def _next_round(self, part: Part, gates: Sequence[Gate], earlier: Sequence[Finding]) -> str:
        inquiry, thread = self._briefing.inquiry, self._briefing.thread
        if not (thread and inquiry.latest):
            return ""
        # The thread has had the other names.
        news = [file for file in self._briefing.named if file.path in inquiry.remainder.paths]
        raised_here = {finding.id for finding in inquiry.latest.findings}
        return prompt.join(
            prompt.section("task", prompt_text("next_round")),
            prompt.attack_surface(gates, thread.gates),
            prompt.said("focus", self._job.focus),
            self._findings_and_response(earlier, brief=all(finding.id in raised_here for finding in earlier)),
            self._change(part if inquiry.remainder.to_review else Part((), ""), news),
        )

    def _findings_and_response(self, earlier: Sequence[Finding], brief: bool) -> str:
        return prompt.join(
            prompt.earlier_findings(earlier, brief=brief),
            self._dismissed,
            prompt.said("authors_response", self._job.response),
        ).strip()

    @cached_property
    def _dismissed(self) -> str:
        return prompt.dismissed_findings(self._briefing.earlier("dismissed"))

    def _change(self, part: Part, named: Sequence[FileChange]) -> str:
        in_diff = {file.path for file in named} if self._kind == "check" else set(part.paths)
        names = prompt.changed_names(named, in_diff) if self._kind != "plan" else ""
        return prompt.join(names, prompt.fenced("diff", part.diff)).strip()

    @cached_property
    def _background(self) -> str:
        """The goal, the documents that govern the work, and the plan."""
        job, briefing = self._job, self._briefing
        goal = job.goal or branch_goal(self._repo, job.settings, job.change.branch)
        sections = [prompt.said("authors_unverified_claim_of_the_goal", goal[:_GOAL_CHARS])]
        if briefing.reads_files:
            touched = None if self._kind == "plan" else [file.path for file in briefing.files]
            found = governing_documents(list_paths(self._repo, job.change.head), touched)
            if paths := [path for path in found if not is_withheld(path, job.settings)]:
                sections.append(prompt.said("domain_documents", "\n".join([prompt_text("domain"), *paths])))
        if self._kind != "code" and job.plan:
            ((_, content),) = read_blobs(self._repo, [job.plan.blob])
            sections += [
                prompt.said("plan_path", job.plan.path),
                prompt.fenced("plan", visible(mask_text(content.decode()))),
            ]
        return prompt.join(*sections).strip()


def _next_step(gates: Sequence[Gate], earlier: Sequence[Finding]) -> str:
    task = prompt.section("task", prompt_text("next_step"))
    return prompt.join(task, prompt.attack_surface(gates), prompt.earlier_findings(earlier))
