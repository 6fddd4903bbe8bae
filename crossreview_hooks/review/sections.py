"""The pieces that prompts are made of. Whatever came from the repository, the author or a model is kept as data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from crossreview_hooks.change.records import FileChange
from crossreview_hooks.context.rules import TeamRule
from crossreview_hooks.gates.catalogue import Gate
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import SEVERITIES, Dismissal, Finding, Severity
from crossreview_hooks.review.blocking import Threshold
from crossreview_hooks.text import digest, one_line, visible

# Reviews from another edition are made again. Raise it only if they cannot be trusted, and not for new wording.
PROMPT_EDITION = "2"

_TEXTS = Path(__file__).with_name("texts")
_NAMES_BUDGET = 8_000
_FIELD_CHARS = 1500  # of each field of an earlier finding; the report keeps all of it
_DISMISSAL_CHARS = 400


@cache
def prompt_text(name: str) -> str:
    return (_TEXTS / f"{name}.txt").read_text(encoding="utf-8").strip()


def join(*sections: str) -> str:
    return "\n\n".join(section.rstrip("\n") for section in sections if section.strip()) + "\n"


def section(name: str, *lines: str) -> str:
    body = "\n".join(filter(None, lines))
    if not body:
        return ""
    return f"<{name}>\n{body}\n</{name}>"


def said(name: str, text: str) -> str:
    """A section of somebody's own words."""
    return section(name, _as_data(mask_text(text)))


def fenced(name: str, content: str) -> str:
    """Content as it is, in a fence that it cannot close: the tag holds the content's own hash."""
    if not content:
        return ""
    tag = f"untrusted_{name}_{digest(content)[:12]}"
    body = content.removesuffix("\n")
    return f"<{tag}>\n{body}\n</{tag}>"


def checklists(gates: Iterable[Gate], known: Collection[str] = ()) -> str:
    """`known` are the gates whose checklists the thread has already."""
    lines = []
    for gate in gates:
        if gate.id in known:
            lines.append(f'<gate id="{gate.id}"/>')
        else:
            lines.append(f'<gate id="{gate.id}">{_as_data(mask_text(gate.checklist.strip()))}</gate>')
    return section("gates", *lines)


def verdict_rule(threshold: Threshold, gates: Sequence[Gate]) -> str:
    rule = prompt_text("verdict").format(severities=_severities_from(threshold.revise_from))
    exceptions = []
    for gate in gates:
        bar = threshold.by_gate.get(gate.id, threshold.revise_from)
        if bar == "never":
            exceptions.append(f"no finding under `{gate.id}`")
        elif bar != threshold.revise_from:
            exceptions.append(f"findings under `{gate.id}` from {bar} severity up")
    if not exceptions:
        return rule
    return f"{rule} {prompt_text('verdict_by_gate').format(exceptions=', and '.join(exceptions))}"


def _severities_from(lowest: Severity) -> str:
    *graver, last = SEVERITIES[: SEVERITIES.index(lowest) + 1]
    if not graver:
        return last
    return f"{', '.join(graver)} or {last}"


def team_rules(texts: Mapping[TeamRule, str]) -> str:
    """Each is headed by its name and, unless it governs everything, by what it governs."""
    blocks = []
    for rule, text in texts.items():
        heading = rule.name
        if rule.folder or rule.globs:
            heading += f" (for {rule.folder}{', '.join(rule.globs)[:_FIELD_CHARS]})"
        if text:
            blocks.append(f"==> {mask_text(one_line(heading))}\n{text}")
    if not blocks:
        return ""
    return section("team_rules", prompt_text("rules"), fenced("rules", "\n\n".join(blocks)))


def changed_names(files: Sequence[FileChange], in_diff: Collection[str]) -> str:
    """Every name of the change. If they are too many for each part to carry, those outside it are summed up."""
    lines = [_name(file) for file in files if file.path in in_diff]
    others = [file for file in files if file.path not in in_diff]
    if others:
        lines.append("Also changed, but reviewed separately or skipped:")
    if sum(len(_name(file)) for file in others) <= _NAMES_BUDGET:
        lines += map(_name, others)
    else:
        folders = ", ".join(sorted({file.path.partition("/")[0] for file in others}))
        lines.append(f"{len(others)} files in: {one_line(folders)[:_NAMES_BUDGET]}")
    return said("changed_files", "\n".join(lines))


def earlier_findings(findings: Sequence[Finding], *, brief: bool = False, task: str = "earlier") -> str:
    """`brief` is for a thread that raised them itself."""
    if not findings:
        return ""
    return section("earlier_findings", prompt_text(task), *(_finding(finding, brief) for finding in findings))


def dismissals(dismissed: Sequence[Dismissal]) -> str:
    if not dismissed:
        return ""
    return section("dismissed_by_the_team", prompt_text("dismissals"), *map(_dismissal, dismissed))


def _dismissal(dismissal: Dismissal) -> str:
    place = one_line(dismissal.path)
    if dismissal.line:
        place += f":{dismissal.line}"
    fields = {"at": place, "title": one_line(dismissal.title), "reason": one_line(dismissal.reason)}
    return _record("dismissal", dismissal, fields, _DISMISSAL_CHARS)


def _finding(finding: Finding, brief: bool) -> str:
    fields = {"at": _place(finding), "title": finding.title}
    if not brief:
        fields |= {"quote": finding.quote, "problem": finding.problem, "fix": finding.fix}
    return _record("finding", finding, fields, _FIELD_CHARS)


def _record(tag: str, record: Finding | Dismissal, fields: Mapping[str, str], most_chars: int) -> str:
    body = "\n".join(f"{name}: {_as_data(mask_text(value)[:most_chars])}" for name, value in fields.items())
    heading = f'id="{_attribute(record.id)}" gate="{_attribute(record.gate)}" severity="{record.severity}"'
    return f"<{tag} {heading}>\n{body}\n</{tag}>"


def _attribute(text: str) -> str:
    return _as_data(one_line(mask_text(text)[:_DISMISSAL_CHARS])).replace('"', "&quot;")


def _place(finding: Finding) -> str:
    return f"{one_line(finding.path)}:{finding.line}"


def _name(file: FileChange) -> str:
    return f"{file.status} {one_line(file.path)}"


def _as_data(text: str) -> str:
    return visible(text).replace("<", "&lt;")
