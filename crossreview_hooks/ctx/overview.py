"""Every ctx with its state and its branch's last verdict."""

import re
from collections.abc import Iterator

from msgspec import Struct

from crossreview_hooks.ctx.folder import Folder
from crossreview_hooks.ctx.lookup import Ctx, load
from crossreview_hooks.ctx.values import fold
from crossreview_hooks.ledger.store import Ledger, Run, with_ledger
from crossreview_hooks.records import Verdict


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

    def last_reviews(ledger: Ledger) -> dict[str | None, LastReview]:
        runs = {branch: next(results(ledger, branch), None) for branch in branches}
        return {branch: LastReview(r.report.verdict, r.report.scope, r.time) for branch, r in runs.items() if r}

    last = with_ledger(folder.repo.state_dir, last_reviews) if branches else {}
    return [
        Summary(
            name=ctx.name,
            file=folder.shown(ctx.file),
            state=ctx.state if ctx.status or not ctx.fault else None,
            status=ctx.status,
            branch=ctx.branch,
            paths=ctx.paths,
            goal=ctx.goal,
            plan=folder.shown(ctx.plan) if ctx.plan else None,
            depends_on=ctx.depends_on,
            last_review=last.get(ctx.branch),
            fault=ctx.fault,
        )
        for ctx in contexts
    ]


def results(ledger: Ledger, branch: str) -> Iterator[Run]:
    """The runs that judged a branch's code, newest first. One that was put off or had nothing to look at is none."""
    for run in ledger.runs(branch=branch):
        report = run.report
        pending = report.verdict == "UNREVIEWED" and all(one.kind in ("deferred", "running") for one in report.problems)
        if report.subject != "plan" and report.files and not pending:
            yield run


def _rank(ctx: Ctx) -> tuple[str, bool, bool, str, str]:
    return (
        fold(ctx.project),
        bool(ctx.theme),
        not ctx.phase,
        re.split("[ (（:,]", ctx.phase.removeprefix("Phase "))[0].rjust(12),
        fold(ctx.theme),
    )
