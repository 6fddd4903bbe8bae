"""The report in SARIF 2.1.0. A gate is a rule, a finding a result, and whatever was left out a notification."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from crossreview_hooks import __version__
from crossreview_hooks.config.model import POLICY_FILE
from crossreview_hooks.fix.edit import Edit, possible_edit
from crossreview_hooks.records import Report, TrackedFinding, is_at_least
from crossreview_hooks.report import json, wording
from crossreview_hooks.report.markdown import finding_body
from crossreview_hooks.text import digest, visible
from crossreview_hooks.view.readable import is_notebook

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_UNREVIEWED = "crossreview/unreviewed"
_FINGERPRINT = "crossreviewId/v1"
_LINK_SYNTAX = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]"})

Node = dict[str, Any]


def render(report: Report) -> str:
    # Code scanning ignores suppressions, so a dismissed finding would be an open alert if it were a result.
    results = [_result(finding, report) for finding in report.findings if finding.state == "open"]
    results += _gaps(report)
    invocation = {
        "executionSuccessful": not wording.has_gaps(report),
        "exitCode": report.exit_code,
        "toolExecutionNotifications": list(_notifications(report)),
    }
    run = {
        "tool": {"driver": {"name": "crossreview", "version": __version__, "rules": _rules(report, results)}},
        "invocations": [invocation],
        "columnKind": "utf16CodeUnits",
        "results": results,
        "properties": {name: getattr(report, name) for name in ("verdict", "round", "replayed", "reviewer", "change")},
    }
    return json.render({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rules(report: Report, results: list[Node]) -> list[Node]:
    rules: dict[str, Node] = {
        gate.id: {
            "shortDescription": _message(gate.label),
            "properties": {"status": gate.status, "reason": gate.reason},
        }
        for gate in report.gates
    }
    for name in (result["ruleId"] for result in results):
        label = "Not reviewed" if name == _UNREVIEWED else name
        rules.setdefault(name, {"shortDescription": _message(label)})
    return [{"id": name, **rule} for name, rule in rules.items()]


def _result(finding: TrackedFinding, report: Report) -> Node:
    text = "\n".join([finding.title, *(f"{name}: {text}" for name, text in wording.finding_fields(finding))])
    path = finding.path or next(iter(finding.files), "")
    result: Node = {
        "ruleId": finding.gate,
        "level": _level(finding),
        "message": _message(text) | {"markdown": _braces(finding_body(finding))},
        "locations": _locations(path, wording.head_line(finding)) or _somewhere(report),
        "partialFingerprints": {_FINGERPRINT: finding.id},
        "properties": {"severity": finding.severity, "blocking": finding.blocking},
    }
    edit = possible_edit(finding)
    if edit and not is_notebook(path):  # a notebook's lines are counted in its cells, and not in its JSON
        result["fixes"] = [_fix(finding, edit)]
    return result


def _fix(finding: TrackedFinding, edit: Edit) -> Node:
    start_line, start_column = _position(finding.line, edit.old[: edit.start])
    end_line, end_column = _position(finding.line, edit.old[: edit.end])
    region = {"startLine": start_line, "startColumn": start_column, "endLine": end_line, "endColumn": end_column}

    assert finding.excerpt
    text = edit.text
    if any(line.endswith("\r") for line in (*finding.excerpt.before, *finding.excerpt.flagged)):
        text = text.replace("\n", "\r\n")
    replacement = {"deletedRegion": region, "insertedContent": {"text": text}}
    change = {"artifactLocation": _artifact(finding.path), "replacements": [replacement]}
    return {"description": _message(finding.fix or finding.title), "artifactChanges": [change]}


def _position(first_line: int, text_before: str) -> tuple[int, int]:
    """The line and column that follow some text."""
    in_last_line = text_before.rpartition("\n")[2]
    code_units = len(in_last_line.encode("utf-16-le")) // 2
    return first_line + text_before.count("\n"), code_units + 1


def _level(finding: TrackedFinding) -> str:
    if finding.blocking:
        return "error"
    if is_at_least(finding.severity, "medium"):
        return "warning"
    return "note"


def _gaps(report: Report) -> Iterator[Node]:
    """Most viewers show results and nothing else, so what got no review is a result too."""
    gaps = [(file.path, file.reason) for file in report.files if file.status == "unreviewed"]
    if not gaps and wording.has_gaps(report):
        reasons = dict.fromkeys(problem.reason for problem in report.problems) or ["the review is incomplete"]
        gaps = [("", ", ".join(reasons))]
    for path, reason in gaps:
        yield {
            "ruleId": _UNREVIEWED,
            "level": "error",
            "message": _message(f"Not reviewed: {reason}"),
            "locations": _locations(path) or _somewhere(report),
            "partialFingerprints": {_FINGERPRINT: digest(_UNREVIEWED, path)[:16]},
        }


def _notifications(report: Report) -> Iterator[Node]:
    levels = {"skipped": "note", "unreviewed": "error"}
    for problem in report.problems:
        yield {"level": "error", "message": _message(problem.with_remedy)}
    for gate in report.gates:
        level = levels.get(gate.status)
        if level:
            message = _message(f"Gate {gate.label} {gate.status}: {gate.reason}")
            yield {"level": level, "message": message, "associatedRule": {"id": gate.id}}
    for file in report.files:
        level = levels.get(file.status)
        if level:
            message = _message(f"File {file.status}: {file.reason}")
            yield {"level": level, "message": message, "locations": _locations(file.path)}
    for finding in report.findings:
        if finding.state == "dismissed":
            message = _message(f"Finding {finding.id} dismissed: {finding.title}. Reason: {finding.note}")
            yield {"level": "note", "message": message, "locations": _locations(finding.path)}
    for note in wording.notes(report):
        yield {"level": "warning", "message": _message(note)}


def _locations(path: str, line: int = 0) -> list[Node]:
    # A model can name any path. Without its empty and dot segments, it cannot lead out of the repository.
    inside = "/".join(part for part in path.split("/") if part not in ("", ".", ".."))
    if not inside:
        return []
    place: Node = {"artifactLocation": _artifact(inside)}
    if line:
        place["region"] = {"startLine": line}
    return [{"physicalLocation": place}]


def _artifact(path: str) -> Node:
    return {"uri": quote(path, errors="backslashreplace"), "uriBaseId": "%SRCROOT%"}


def _somewhere(report: Report) -> list[Node]:
    """Code scanning rejects the whole upload if one result has no location."""
    if report.files:
        return _locations(report.files[0].path)
    return _locations(POLICY_FILE)


def _message(text: str) -> Node:
    """Even plain text has syntax in SARIF: square brackets make links, and braces placeholders."""
    return {"text": _braces(visible(text).translate(_LINK_SYNTAX))}


def _braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
