"""Every ctx with its state and its branch's last verdict, as records and as a tree with aligned columns."""

import time
from collections.abc import Iterator
from itertools import groupby
from unicodedata import east_asian_width

from msgspec import Struct

from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.lookup import Ctx, load
from crossreview_hooks.ctx.values import fold
from crossreview_hooks.ledger.store import Ledger, RecordedRun, with_ledger
from crossreview_hooks.records import Verdict
from crossreview_hooks.text import one_line

_WIDEST_COLUMN = 40


class LastReview(Struct, frozen=True):
    verdict: Verdict
    scope: str
    time: float


class Summary(Struct, frozen=True, kw_only=True):
    """A ctx as `--format json` prints it."""

    name: str
    file: str
    state: str | None  # None if `status` is in neither vocabulary
    status: str
    branch: str | None
    base: str | None  # as the file has it
    paths: tuple[str, ...]
    goal: str
    plan: str | None
    depends_on: str
    last_review: LastReview | None
    fault: str


def summaries(folder: Folder, names: list[str]) -> list[Summary]:
    """Each project's parent, then its children by phase and name."""
    contexts = sorted((load(folder, name) for name in names), key=_rank)
    branches = {ctx.branch for ctx in contexts if ctx.branch}
    last_reviews = {}
    if branches:
        last_reviews = with_ledger(folder.repo.state_dir, lambda ledger: _last_reviews(ledger, branches))
    return [_summary(folder, ctx, last_reviews.get(ctx.branch or "")) for ctx in contexts]


def results(ledger: Ledger, branch: str) -> Iterator[RecordedRun]:
    """The runs that judged a branch's code, newest first. One that was put off or had nothing to look at is none."""
    for run in ledger.runs(branch=branch):
        report = run.report
        pending = report.verdict == "UNREVIEWED" and all(one.kind in ("deferred", "running") for one in report.problems)
        if report.subject != "plan" and report.files and not pending:
            yield run


def tree(contexts: list[Summary]) -> Iterator[str]:
    rows = [tuple(map(one_line, row)) for row in _rows(contexts)]
    widths = []
    for column in zip(*rows, strict=True):
        widths.append(min(max(map(_width, column)), _WIDEST_COLUMN))
    for row in rows:
        cells = [cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        yield "  ".join(cells).rstrip()


def columns(summary: Summary) -> tuple[str, str, str]:
    verdict = ""
    last = summary.last_review
    if last:
        day = time.strftime("%Y-%m-%d", time.localtime(last.time))
        verdict = f"{last.verdict} ({last.scope}, {day})"
    return summary.state or summary.status or "unreadable", summary.branch or "", verdict


def _last_reviews(ledger: Ledger, branches: set[str]) -> dict[str, LastReview]:
    last_reviews = {}
    for branch in branches:
        run = next(results(ledger, branch), None)
        if run:
            last_reviews[branch] = LastReview(run.report.verdict, run.report.scope, run.time)
    return last_reviews


def _summary(folder: Folder, ctx: Ctx, last_review: LastReview | None) -> Summary:
    is_unreadable = ctx.fault and not ctx.status
    return Summary(
        name=ctx.name,
        file=folder.shown(ctx.file),
        state=None if is_unreadable else ctx.state,
        status=ctx.status,
        branch=ctx.branch,
        base=ctx.base,
        paths=ctx.paths,
        goal=ctx.goal,
        plan=folder.shown(ctx.plan) if ctx.plan else None,
        depends_on=ctx.depends_on,
        last_review=last_review,
        fault=ctx.fault,
    )


def _rank(ctx: Ctx) -> tuple[str, bool, bool, str, str]:
    phase = ctx.phase.removeprefix("Phase ")
    for start_of_remark in " (（:,":
        phase = phase.partition(start_of_remark)[0]
    return fold(ctx.project), bool(ctx.theme), not ctx.phase, phase.rjust(12), fold(ctx.theme)  # so that 9 precedes 10


def _rows(contexts: list[Summary]) -> Iterator[tuple[str, ...]]:
    for _, group in groupby(contexts, key=lambda summary: fold(summary.name.partition("/")[0])):
        members = list(group)
        project, _, first_theme = members[0].name.partition("/")
        if first_theme:  # the project has no parent
            yield project, "", "", ""
        for summary in members:
            indent = "  " if "/" in summary.name else ""
            yield indent + summary.name, *columns(summary)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = [character for character in text if east_asian_width(character) in ("W", "F")]
    return len(text) + len(wide)
