"""The fifth step: write a call for each part of the diff, each role, and each turn of the chain."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from crossreview_hooks.change.records import FileChange
from crossreview_hooks.context.rules import governing, quote_rules
from crossreview_hooks.gates.catalogue import Gate
from crossreview_hooks.gates.select import MANY_FILES
from crossreview_hooks.records import TrackedFinding
from crossreview_hooks.review import sections
from crossreview_hooks.review.calls import Call, CallResult
from crossreview_hooks.review.council import Role, devils
from crossreview_hooks.review.findings import findings_after
from crossreview_hooks.review.gather import PromptContext
from crossreview_hooks.review.parts import Part
from crossreview_hooks.review.precedents import dismissals_to_show
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.sections import prompt_text
from crossreview_hooks.review.select import Selection, to_be_told
from crossreview_hooks.text import one_line, plain_key, visible


def write_prompts(run: Run, selection: Selection, context: PromptContext, roles: Sequence[Role]) -> list[Call]:
    background = _background(selection, context)
    to_judge: dict[tuple[int, str], list[TrackedFinding]] = {}
    for finding in to_be_told(run, selection.coverage, selection.earlier, "open"):
        to_judge.setdefault(_where_to_judge(finding, selection), []).append(finding)

    thread = selection.thread.id if selection.thread else None
    calls = []
    for number, part in enumerate(selection.parts):
        related = context.related[number]
        change = sections.join(_opening_change(selection, part), sections.fenced("related_code", related.text))
        material = sections.join(_rules(run, selection, part), background, _answers(run, selection, part), change)
        for role in roles:
            for turn, (step, gates) in enumerate(selection.steps.items()):
                earlier = to_judge.get((number, step), [])
                task = sections.join(_task(run, selection, role), sections.checklists(gates), _wishes(run))
                if turn == 0:
                    follow_up = _next_round(run, selection, part, gates, earlier, related.text_if_resumed)
                else:
                    follow_up = _next_step(gates, earlier)
                call = Call(
                    title=_title(selection, number, step, role),
                    reviewer=role.reviewer,
                    instructions=prompt_text("instructions"),
                    opening=sections.join(task, sections.earlier_findings(earlier), material),
                    follow_up=follow_up,
                    thread=thread,
                    label=role.label,
                    subject=selection.subject.name,
                    part=number,
                    material=material,
                    gates=tuple(gate.id for gate in gates),
                    earlier=tuple(finding.id for finding in earlier),
                    related=related,
                )
                calls.append(_without_secrets(run, call))
    return calls


def write_devils_prompts(run: Run, selections: Sequence[Selection], replies: Sequence[CallResult]) -> list[Call]:
    """Two for each part on which some member of the council has answered."""
    devils_calls = []
    for selection in selections:
        results = [result for result in replies if result.call.subject == selection.subject.name]
        findings = findings_after(run, selection, results).findings
        standing = [found for found in findings if found.state == "open" and found.path not in run.view.withheld]
        for number in range(len(selection.parts)):
            answered = [result for result in results if result.reply and result.call.part == number]
            joint = [finding for finding in standing if _is_for_part(finding, selection.parts, number)]
            if answered:
                devils_calls += _devils_calls(run, selection, answered, joint)
    return [_without_secrets(run, call) for call in devils_calls]


def _without_secrets(run: Run, call: Call) -> Call:
    """The author's words and earlier findings do not come through the view, and may repeat a secret of the change."""
    mask = run.view.secrets.mask_text
    return replace(call, opening=mask(call.opening), follow_up=mask(call.follow_up), material=mask(call.material))


def _devils_calls(
    run: Run, selection: Selection, answered: Sequence[CallResult], findings: Sequence[TrackedFinding]
) -> list[Call]:
    member = answered[0].call
    verdicts = [f"{one.call.label}: {one.reply.verdict}. {one.reply.summary}" for one in answered if one.reply]
    conclusion = sections.join(
        sections.said("conclusion", "\n".join(verdicts)), sections.earlier_findings(findings, task="disputes")
    )
    calls = []
    for role in devils([result.call.reviewer for result in answered]):
        call = replace(
            member,
            title=_title(selection, member.part, "", role),
            reviewer=role.reviewer,
            opening=sections.join(_task(run, selection, role), _wishes(run), member.material, conclusion),
            label=role.label,
            expects="dispute",
            gates=(),
            earlier=tuple(finding.id for finding in findings),
        )
        calls.append(call)
    return calls


def _is_for_part(finding: TrackedFinding, parts: Sequence[Part], number: int) -> bool:
    """A finding outside every part goes to the first."""
    if finding.path in parts[number].paths:
        return True
    return number == 0 and not any(finding.path in part.paths for part in parts)


def _where_to_judge(finding: TrackedFinding, selection: Selection) -> tuple[int, str]:
    """The number of the one part, and the one step, that are asked about an earlier finding."""
    parts = selection.parts
    its_files = {finding.path, *finding.files}
    near = [number for number, part in enumerate(parts) if not its_files.isdisjoint(part.paths)]
    quoting = [number for number in near if finding.quote.strip() in parts[number].diff]
    its_steps = [step for step, gates in selection.steps.items() if any(gate.id == finding.gate for gate in gates)]
    likeliest_parts = [*quoting, *near, 0]
    likeliest_steps = [*its_steps, *selection.steps]
    return likeliest_parts[0], likeliest_steps[0]


def _title(selection: Selection, number: int, step: str, role: Role) -> str:
    count = len(selection.parts)
    which_part = f"part {number + 1} of {count}" if count > 1 else ""
    return ", ".join(filter(None, [selection.subject.title, which_part, step, role.label])) or role.reviewer


def _task(run: Run, selection: Selection, role: Role) -> str:
    subject = selection.subject
    lines = [prompt_text(subject.name), role.brief, _order(run, selection)]
    if len(selection.parts) > 1:
        lines.append(prompt_text("part"))
    lines.append(prompt_text(subject.on_tools if selection.reads_files else "no_tools"))
    return sections.section("task", *lines, sections.verdict_rule(run.threshold, selection.gates))


def _order(run: Run, selection: Selection) -> str:
    """A long branch gets the chain's steps within one call, unless each has a turn of its own."""
    is_long = len(selection.files) >= MANY_FILES and len(selection.gates) > 1
    if is_long and len(selection.steps) == 1 and run.job.settings.chain != "never":
        return prompt_text("in_order")
    return ""


def _wishes(run: Run) -> str:
    """Where the user wants the reviewer to look hardest, and in which language it is to write."""
    focus = sections.said("focus", run.job.focus)
    language = run.job.settings.language
    if plain_key(language) == "english":
        return focus
    return sections.join(focus, sections.said("language", f"{prompt_text('language')} {one_line(language)}"))


def _rules(run: Run, selection: Selection, part: Part, known: Collection[int] = ()) -> str:
    """`known` are the ids of those that the thread has already."""
    rules = governing(selection.subject.team_rules, part.paths)
    if all(rule.id in known for rule in rules):
        return ""
    texts = quote_rules(run.view, run.job.settings, rules)
    return sections.team_rules({rule: text for rule, text in texts.items() if rule.id not in known})


def _background(selection: Selection, context: PromptContext) -> str:
    parts = [sections.said("authors_unverified_claim_of_the_goal", context.goal)]
    if context.documents:
        parts.append(sections.said("domain_documents", "\n".join([prompt_text("domain"), *context.documents])))
    plan = selection.subject.plan
    if plan:
        parts += [sections.said("plan_path", plan.path), sections.fenced("plan", visible(context.plan))]
    return sections.join(*parts)


def _answers(run: Run, selection: Selection, part: Part) -> str:
    """What people have said to earlier findings."""
    dismissed = sections.dismissals(dismissals_to_show(run, selection, part.paths))
    response = run.job.response
    if run.job.finding_ids:
        response = f"To finding {' and '.join(run.job.finding_ids)} only: {response}"
    return sections.join(dismissed, sections.said("authors_response", response))


def _opening_change(selection: Selection, part: Part) -> str:
    subject = selection.subject
    if not subject.opens_with_diff:
        return ""
    # A file that an earlier attempt had, and this change lacks, is in the diff though not in the change.
    listed = {file.path: file for file in (*selection.files, *subject.listed)}
    return _change(part, list(listed.values()))


def _change(part: Part, listed: Sequence[FileChange]) -> str:
    return sections.join(sections.changed_names(listed, set(part.paths)), sections.fenced("diff", part.diff))


def _next_round(
    run: Run, selection: Selection, part: Part, gates: Sequence[Gate], earlier: Sequence[TrackedFinding], related: str
) -> str:
    """For a thread that has seen the change as it was, and has had the other names."""
    latest, remainder = selection.coverage.latest, selection.coverage.remainder
    if not (selection.thread and latest):
        return ""
    raised_here = {finding.id for finding in latest.findings}
    newly_changed = []
    if selection.subject.listed:
        newly_changed = [file for file in remainder.files if file.path not in run.view.withheld]
    if not remainder.to_review:
        part = Part(paths=(), diff="")
    verdict_rule = sections.verdict_rule(run.threshold, selection.gates)
    return sections.join(
        sections.section("task", prompt_text("next_round"), _order(run, selection), verdict_rule),
        sections.checklists(gates, known=selection.thread.gates),
        _rules(run, selection, part, known=selection.thread.team_rules),
        _wishes(run),
        sections.earlier_findings(earlier, brief=all(finding.id in raised_here for finding in earlier)),
        _answers(run, selection, part),
        _change(part, newly_changed),
        sections.fenced("related_code", related),
    )


def _next_step(gates: Sequence[Gate], earlier: Sequence[TrackedFinding]) -> str:
    task = sections.section("task", prompt_text("next_step"))
    return sections.join(task, sections.checklists(gates), sections.earlier_findings(earlier))
