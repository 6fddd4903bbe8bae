"""Assemble a prompt from XML sections. Whatever came from the repository, the author or a model is kept as data."""

from collections.abc import Collection, Iterable, Sequence
from html import escape

from crossreview_hooks.change.records import FileChange
from crossreview_hooks.gates.catalogue import Gate
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Finding
from crossreview_hooks.review.texts import prompt_text
from crossreview_hooks.text import digest, one_line, visible

_NAMES_BUDGET = 16_000
_FIELD_CHARS = 1500  # of each field of an earlier finding; the report keeps all of it


def join(*sections: str) -> str:
    return "\n\n".join(filter(None, sections)) + "\n"


def section(name: str, *lines: str) -> str:
    body = "\n".join(filter(None, lines))
    return f"<{name}>\n{body}\n</{name}>" if body else ""


def said(name: str, text: str) -> str:
    """A section of somebody's own words."""
    return section(name, _data(mask_text(text))) if text else ""


def fenced(name: str, content: str) -> str:
    """Content as it is, in a fence that it cannot close: the tag holds the content's own hash."""
    tag = f"untrusted_{name}_{digest(content)[:12]}"
    return f"<{tag}>\n{content.removesuffix(chr(10))}\n</{tag}>" if content else ""


def attack_surface(gates: Iterable[Gate], known: Collection[str] = ()) -> str:
    """`known` are the gates whose checklists the thread has already."""
    return section(
        "attack_surface",
        *(
            f'<gate id="{gate.id}"/>'
            if gate.id in known
            else f'<gate id="{gate.id}">{_data(gate.checklist.strip())}</gate>'
            for gate in gates
        ),
    )


def changed_names(files: Sequence[FileChange], in_diff: Collection[str]) -> str:
    """Every name of the change. If they are too many for each part to carry, those outside it are summed up."""
    here = [_name(file) for file in files if file.path in in_diff]
    rest = [file for file in files if file.path not in in_diff]
    others = [_name(file) for file in rest]
    if sum(map(len, others)) > _NAMES_BUDGET:
        folders = sorted({file.path.partition("/")[0] for file in rest})
        others = [f"{len(rest)} files in: {one_line(', '.join(folders))[:_NAMES_BUDGET]}"]
    if others:
        others.insert(0, "Also changed, but reviewed separately or skipped:")
    return said("changed_files", "\n".join(here + others))


def earlier_findings(findings: Sequence[Finding], *, brief: bool = False, task: str = "earlier") -> str:
    """`brief` is for a thread that raised them itself."""
    if not findings:
        return ""
    return section("earlier_findings", prompt_text(task), *(_finding(finding, brief) for finding in findings))


def dismissed_findings(findings: Sequence[Finding]) -> str:
    lines = [f"{_place(finding)} {one_line(finding.title)}. Reason: {one_line(finding.note)}" for finding in findings]
    return said("dismissed_by_the_team_do_not_raise_again", "\n".join(lines))


def _finding(finding: Finding, brief: bool) -> str:
    fields = {"at": _place(finding), "title": finding.title}
    if not brief:
        fields |= {"quote": finding.quote, "problem": finding.problem, "fix": finding.fix}
    body = "\n".join(f"{name}: {_data(value[:_FIELD_CHARS])}" for name, value in fields.items())
    gate = escape(one_line(finding.gate))
    return f'<finding id="{finding.id}" gate="{gate}" severity="{finding.severity}">\n{body}\n</finding>'


def _place(finding: Finding) -> str:
    return f"{one_line(finding.path)}:{finding.line}"


def _name(file: FileChange) -> str:
    return f"{file.status} {one_line(file.path)}"


def _data(text: str) -> str:
    return visible(text).replace("<", "&lt;")
