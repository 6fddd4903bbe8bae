"""An audit as text, Markdown or JSON. All that a receipt says is someone else's text, and stays text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec

from crossreview_hooks.receipts.audit import Audit, AuditedCommit
from crossreview_hooks.receipts.format import FindingEntry, Receipt
from crossreview_hooks.records import ReviewerInfo
from crossreview_hooks.report import markup
from crossreview_hooks.report.look import clipped
from crossreview_hooks.text import HEADLINE, local_time, one_line, plural

_WITHOUT_A_RECEIPT = {
    "edited": "the merge has edits of its own, which no review covers",
    "empty": "it changes nothing",
    "unknown": "no review covers it",
}
_SUBJECT_WIDTH = 50
_REASON_WIDTH = 200
_FOR_RECOGNISING = ("whole", "steps", "branch")  # the fields that say nothing to a reader


def as_json(audit: Audit, *, in_full: bool = False) -> dict[str, Any]:
    commits = []
    for commit in audit.commits:
        entry: dict[str, Any] = {
            "id": commit.id,
            "status": commit.status,
            "passes": commit.passes,
            "subject": commit.subject,
            "reason": reason_for(commit),
            "way": commit.way,
            "through": commit.through or None,
            "source": _source(commit),
            "reviewers": _reviewers(commit.receipts),
        }
        if in_full:
            entry["receipts"] = [_for_a_reader(receipt) for receipt in commit.receipts]
        commits.append(entry)
    return {
        "version": 1,
        "range": audit.label,
        "exit_code": audit.exit_code,
        "commits": commits,
        "notices": audit.notices,
    }


def as_text(audit: Audit) -> str:
    lines = [f"{HEADLINE}audit of {one_line(audit.label)}"]
    for commit in audit.commits:
        subject = clipped(one_line(commit.subject), _SUBJECT_WIDTH)
        lines.append(f"{commit.id[:12]}  {commit.status:<10}  {subject}  ({one_line(reason_for(commit))})")
    return "\n".join([*lines, *map(one_line, audit.notices), _totals(audit)])


def as_markdown(audit: Audit) -> str:
    lines = [f"## crossreview: audit of {markup.escaped(audit.label)}", "", _totals(audit), ""]
    if audit.commits:
        lines += ["| Commit | Status | Subject | Why |", "|---|---|---|---|"]
    for commit in audit.commits:
        subject, reason = markup.escaped(commit.subject), markup.escaped(reason_for(commit))
        lines.append(f"| `{commit.id[:12]}` | {commit.status} | {subject} | {reason} |")
    for notice in audit.notices:
        lines += ["", markup.escaped(notice)]
    return "\n".join(lines)


def commit_as_text(audit: Audit) -> str:
    (commit,) = audit.commits
    lines = [f"Commit {commit.id[:12]}  {commit.subject}", f"Status: {commit.status} ({reason_for(commit)})"]
    for receipt in commit.receipts:
        lines += ["", _heading(receipt)]
        for title, rows in _sections(receipt):
            lines += [f"  {title}", *(f"    {row}" for row in rows)]
    return "\n".join(map(one_line, [*lines, *audit.notices]))


def commit_as_markdown(audit: Audit) -> str:
    (commit,) = audit.commits
    lines = [f"## crossreview: `{commit.id[:12]}` is {commit.status}", ""]
    lines.append(markup.escaped(f"{commit.subject} ({reason_for(commit)})"))
    for receipt in commit.receipts:
        lines += ["", f"### {_heading(receipt)}"]
        for title, rows in _sections(receipt):
            lines += ["", f"**{title}**", "", *(f"- {markup.escaped(row)}" for row in rows)]
    for notice in audit.notices:
        lines += ["", markup.escaped(notice)]
    return "\n".join(lines)


def reason_for(commit: AuditedCommit) -> str:
    if commit.way in _WITHOUT_A_RECEIPT:
        return _WITHOUT_A_RECEIPT[commit.way]
    if commit.way == "merged" and commit.outcome == "exempt":
        return "a clean merge of work that needs no reviewer, or is outside the range"
    if commit.way == "merged":
        return "a clean merge, which counts as what it brings in"
    telling = [receipt for receipt in commit.receipts if receipt.outcome == commit.outcome]
    parts = [clipped(_what_happened(telling), _REASON_WIDTH)]
    findings = [finding for receipt in commit.receipts for finding in receipt.findings]
    dismissed = {finding.id for finding in findings if finding.state == "dismissed"}
    if dismissed:
        parts.append(f"{plural(len(dismissed), 'finding')} dismissed")
    if telling[-1].weakened_by:
        parts.append(clipped(f"weakened by {', '.join(telling[-1].weakened_by)}", _REASON_WIDTH))
    if commit.way != "pushed":
        parts.append(commit.way)
    if commit.through != commit.id:
        parts.append(f"with {commit.through[:12]}")
    if commit.is_local:
        parts.append("from the local ledger")
    return "; ".join(parts)


def _what_happened(receipts: Sequence[Receipt]) -> str:
    last = receipts[-1]
    if last.outcome == "revise":
        return f"open: {', '.join(finding.id for finding in last.findings if finding.blocking)}"
    if last.outcome == "unreviewed":
        reasons = [file.reason for file in last.unread if file.status == "unreviewed"]
        return next(iter(reasons), "the review did not finish")
    if last.outcome == "exempt":
        return "no file needs a reviewer"
    if last.skip:
        return f"skipped by the user: {last.skip}"
    if last.reviewer.name == "none":
        return "`reviewer` was none"
    if not _reviewers(receipts):
        return "no reviewer read it"
    return f"by {', '.join(_reviewers(receipts))}"


def _reviewers(receipts: Sequence[Receipt]) -> list[str]:
    """Those who read something."""
    reviewers = [receipt.reviewer for receipt in receipts if receipt.read or receipt.is_abridged]
    return list(dict.fromkeys(ReviewerInfo(one.name, one.model, one.reasoning).label for one in reviewers))


def _source(commit: AuditedCommit) -> str | None:
    if not commit.receipts:
        return None
    if commit.is_local:
        return "ledger"
    return "receipt"


def _totals(audit: Audit) -> str:
    if not audit.commits:
        return "The range has no commits."
    counts = Counter(commit.status for commit in audit.commits)
    listed = ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items()))
    failing = sum(not commit.passes for commit in audit.commits)
    if failing:
        return f"{plural(len(audit.commits), 'commit')}: {listed}. Not passing: {failing:,}."
    return f"{plural(len(audit.commits), 'commit')}: {listed}. All pass."


def _heading(receipt: Receipt) -> str:
    when = f"{local_time(receipt.time):%Y-%m-%d %H:%M}"
    return f"{receipt.verdict}, {when}, from tree {receipt.base[:12]} to {receipt.head[:12]}"


def _sections(receipt: Receipt) -> list[tuple[str, list[str]]]:
    sections = [
        ("Reviewer", _reviewers([receipt])),
        ("Skipped by the user", [receipt.skip] if receipt.skip else []),
        ("Weakened by", list(receipt.weakened_by)),
        ("Rules", list(receipt.rules)),
        ("Gates", [f"{gate.id}: {gate.status} ({gate.reason})" for gate in receipt.gates]),
        ("Files read", list(receipt.read)),
        ("Files not read", [f"{file.path or '(no name)'}: {file.status} ({file.reason})" for file in receipt.unread]),
        ("Findings", [_finding(finding) for finding in receipt.findings]),
        ("Abridged", ["The change was too large for whole lists."] if receipt.is_abridged else []),
    ]
    return [(title, rows) for title, rows in sections if rows]


def _finding(finding: FindingEntry) -> str:
    state: str = finding.state
    if finding.blocking:
        state = "open, blocking"
    elif finding.shared:
        state = "dismissed for everyone"
    place = finding.path
    if finding.line:
        place += f":{finding.line}"
    return f"{finding.id}: {state} ({finding.severity}, {finding.gate}) {place}".strip()


def _for_a_reader(receipt: Receipt) -> dict[str, Any]:
    fields = msgspec.structs.asdict(receipt)
    return {name: value for name, value in fields.items() if name not in _FOR_RECOGNISING}
