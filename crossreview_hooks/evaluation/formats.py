"""An evaluation as text and as Markdown. Subjects and findings are other people's words, and stay text in both."""

from collections.abc import Iterator

from crossreview_hooks.evaluation import wording
from crossreview_hooks.evaluation.records import CaseReport, Evaluation
from crossreview_hooks.report.columns import in_columns
from crossreview_hooks.report.look import Look
from crossreview_hooks.report.markup import escaped
from crossreview_hooks.text import HEADLINE, one_line


def as_text(evaluation: Evaluation, look: Look) -> str:
    """The figures come last, where a terminal leaves them in sight."""
    lines = [f"{HEADLINE}eval · {wording.headline(evaluation)}"]
    if evaluation.dry_run:
        lines += map(one_line, [wording.expectation(evaluation), *evaluation.notices])
        return "\n".join([*lines, "", *in_columns(wording.case_table(evaluation))])

    for case in evaluation.cases:
        lines += ["", *_text_case(case, look)]
    for summary in evaluation.summaries:
        lines += ["", look.paint(one_line(summary.name), bold=True)]
        lines += [f"  {row}" for row in in_columns(wording.figures(summary, evaluation))]
    for title, sentences in wording.comparisons(evaluation).items():
        lines += ["", look.paint(one_line(title), bold=True), *(f"  {sentence}" for sentence in sentences)]
    lines.append("")
    for note in wording.notes(evaluation):
        lines += look.hang("", one_line(note), indent=2)
    return "\n".join(lines)


def _text_case(case: CaseReport, look: Look) -> Iterator[str]:
    yield f"{look.paint(one_line(wording.title(case)), bold=True)}  {one_line(case.subject)}"
    if case.fix:
        yield f"  Fix {wording.short(case.fix)}  {one_line(wording.fix_of(case))}"
    for result in case.results:
        yield f"  {one_line(wording.outcome(result))}"
        for label, text in wording.details(result):
            yield from look.hang(f"    {label:9}", text)


def as_markdown(evaluation: Evaluation) -> str:
    """The figures come first, since forges cut a long page short."""
    blocks = [f"## crossreview eval: {wording.headline(evaluation)}"]
    if evaluation.dry_run:
        blocks += map(escaped, [wording.expectation(evaluation), *evaluation.notices])
        return "\n\n".join([*blocks, _table(wording.case_table(evaluation))])

    rows: dict[str, list[str]] = {"": ["", *evaluation.candidates]}
    for summary in evaluation.summaries:
        for label, figure in wording.figures(summary, evaluation):
            rows.setdefault(label, [label]).append(figure)
    blocks.append(_table(list(rows.values())))
    blocks += map(escaped, wording.notes(evaluation))
    for title, sentences in wording.comparisons(evaluation).items():
        blocks += [f"### {escaped(title)}", "\n".join(f"- {sentence}" for sentence in sentences)]
    blocks.append("### Cases")
    for case in evaluation.cases:
        blocks += _markdown_case(case)
    return "\n\n".join(blocks)


def _markdown_case(case: CaseReport) -> Iterator[str]:
    yield f"#### {escaped(wording.title(case))} · {escaped(case.subject)}"
    if case.fix:
        yield f"**Fix** {wording.short(case.fix)} · {escaped(wording.fix_of(case))}"
    items = []
    for result in case.results:
        items.append(f"- {escaped(wording.outcome(result))}")
        items += [f"  - **{label}:** {escaped(' '.join(text.split()))}" for label, text in wording.details(result)]
    yield "\n".join(items)


def _table(rows: list[list[str]]) -> str:
    header, *body = (f"| {' | '.join(map(escaped, row))} |" for row in rows)
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])
