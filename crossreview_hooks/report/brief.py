"""What a hook prints when it does not stop you. `crossreview show` has the rest."""

from collections.abc import Collection, Iterator, Sequence

from crossreview_hooks.records import Finding, Report
from crossreview_hooks.report import text, wording
from crossreview_hooks.report.ending import finding_rows
from crossreview_hooks.report.look import Look
from crossreview_hooks.report.next_steps import show_command
from crossreview_hooks.text import HEADLINE, one_line, plural

_NOTES_SHOWN = 5
_NAMES_SHOWN = 3


def render(report: Report, look: Look, seen: Collection[str]) -> str:
    """`seen` are the ids of the notes that the author has been shown before."""
    lines = [*text.headline_lines(report, look), *_gates(report, look)]
    skipped = [file for file in report.files if file.status == "skipped"]
    if skipped and not _is_all_skipped_alike(report):
        lines += text.file_lines(skipped, look, most_names=_NAMES_SHOWN)
    for note in wording.notes(report):
        lines += look.hang("Note: ", note, indent=2)
    lines += _findings(report, look, seen)
    for problem in report.problems:
        lines += [*look.hang("", problem.message), *look.hang("", problem.remedy)]
    lines.append(text.verdict_line(report, look))
    return "\n".join(lines) + "\n"


def news_line(blockers: Sequence[Finding]) -> str:
    """For the commit that follows a background review."""
    worst = blockers[0]
    more = ""
    if len(blockers) > 1:
        more = f" (and {len(blockers) - 1:,} more)"
    found = f"{worst.severity} {wording.place(worst)} {wording.title(worst)}{more}"
    return f"{HEADLINE}the background review found a blocker: {found}. See: {show_command([worst])}"


def _gates(report: Report, look: Look) -> Iterator[str]:
    if wording.is_empty(report):
        yield wording.NOTHING_TO_REVIEW
        return
    ran, pending, skipped = [], [], []
    for gate in report.gates:
        status = gate.status_without_findings or gate.status
        if status == "skipped":
            skipped.append(one_line(gate.label))
        elif status == "unreviewed":
            pending.append(one_line(gate.label))
        else:
            ran.append(one_line(gate.label))
    if ran:
        yield from look.hang("Gates run: ", ", ".join(ran), indent=2)
    if pending:
        yield from look.hang("Gates still to run: ", ", ".join(pending), indent=2)
    if not skipped:
        return
    names = ", ".join(skipped)
    if not (ran or pending):
        names += f" ({one_line(report.gates[0].reason)})"
    for line in look.hang("Gates skipped: ", names, indent=2):
        yield look.paint(line, "skipped")


def _is_all_skipped_alike(report: Report) -> bool:
    """Whether the line about the gates has given the one reason why nothing was reviewed."""
    return len({result.reason for result in report.gates} | {result.reason for result in report.files}) == 1


def _findings(report: Report, look: Look, seen: Collection[str]) -> Iterator[str]:
    notes = [finding for finding in report.findings if finding.state == "open"]
    new = [finding for finding in notes if finding.id not in seen]
    states = [finding.state for finding in report.findings]
    yield from finding_rows(new[:_NOTES_SHOWN], look)

    counts = {
        "new note": len(new),
        "earlier note": len(notes) - len(new),
        "resolved finding": states.count("resolved"),
        "dismissed finding": states.count("dismissed"),
    }
    said = [plural(count, noun) for noun, count in counts.items() if count]
    if not said:
        return
    tally = f"{', '.join(said)}."
    pointer = f"In full: {show_command()}"
    if look.width and len(f"{tally} {pointer}") > look.width:
        yield from (tally, pointer)
    else:
        yield f"{tally} {pointer}"
