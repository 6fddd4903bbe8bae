"""Our own time, against the floors that Python and the required libraries set."""

import itertools
import shutil
import sys
from functools import partial

from msgspec import convert
from msgspec.structs import replace

from benchmarks.big_repo import file_path, file_text
from benchmarks.contexts import give_verdicts, write_contexts
from benchmarks.harness import median, scratch, seconds, succeed, table
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.records import Report
from crossreview_hooks.text import digest
from tests.support.project import Project

RUNS = 21


def fill_ledger(project: Project, ledger: Ledger) -> None:
    """10,000 reviews: 300 on the route, one for each commit; 1,000 from the same base; the rest from elsewhere."""
    trees = project.git("log", "--reverse", "--format=%T", "-301").split()
    link, run = ledger.arriving(trees[-1])[0], next(ledger.runs(limit=1)).report
    shutil.move(project.root / ".git/crossreview/ledger.sqlite", project.home / "first-ledger")
    made_up = (digest(str(number))[:40] for number in itertools.count())
    ends = [*itertools.pairwise(trees), *((trees[0], next(made_up)) for _ in range(1000))]
    ends += [(next(made_up), next(made_up)) for _ in range(10_000 - len(ends))]

    def write(full: Ledger) -> None:
        for number, (base, head) in enumerate(ends):
            files = link.files[number % 290 :][:5]
            full.add_link(replace(link, base=base, start=base, head=head, files=files, read=files))
            full.add_run(replace(run, files=run.files[:5], change=replace(run.change, base=base, head=head)))

    with_ledger(project.root / ".git/crossreview", write)


def ledger_rows() -> list[list[str]]:
    with scratch(files=1000, commits=300) as (project, model):
        review = partial(succeed, project, "crossreview", "review", "--branch")
        new = median(review, RUNS)
        with_ledger(project.root / ".git/crossreview", partial(fill_ledger, project))
        requests = len(model.requests)
        full = median(review, RUNS)
        assert len(model.requests) == requests
    return [
        [
            "Replay with 10,000 reviews in the ledger, 300 on the route",
            _ms(full),
            _against(full, new, "a new ledger"),
            "1.5x",
        ]
    ]


def review_rows() -> list[list[str]]:
    with scratch() as (project, model):
        run = partial(succeed, project)
        python = median(partial(run, sys.executable, "-c", "pass"), RUNS)
        imports = median(partial(run, sys.executable, "-c", "import git, yaml, unidiff"), RUNS)
        versions = itertools.count(1)

        def edit() -> None:
            version = next(versions)
            project.stage({file_path(number): file_text(number, version) for number in range(3)})

        review = partial(run, "crossreview", "review", "--staged")
        edit()
        cold = seconds(partial(review, env={"KF_RULE_CACHE_DIR": str(project.home / "rules")}))
        warm = median(review, before=edit)
        requests = len(model.requests)
        rerun = median(review, RUNS)
        project.git("commit", "-m", "Reviewed")
        dry_push = partial(run, "git", "push", "--dry-run", "origin", "feature")
        bare_push = median(dry_push, RUNS)
        run("crossreview", "install", "--hook", "pre-push")
        push = median(dry_push, RUNS) - bare_push
        assert len(model.requests) == requests

        give_verdicts(project.root, write_contexts(project.root, 500), convert(project.json("show"), Report))
        contexts = median(partial(run, "crossreview", "ctx", "list"), RUNS)

        commit = partial(run, "git", "commit", "--allow-empty", "-m", "Empty", env={"CROSSREVIEW_BACKGROUND": "off"})
        settle = partial(run, "crossreview", "status", "--wait")
        bare_commit = median(commit, RUNS, settle)
        run("crossreview", "install", "--hook", "post-commit")
        added = median(commit, RUNS, settle) - bare_commit
    floor = "`import git, yaml, unidiff`"
    return [
        ["Rerun, 0 requests", _ms(rerun), _against(rerun, imports, floor), "2x"],
        ["Added to a push of reviewed commits, 0 requests", _ms(push), _against(push, imports, floor), "2x"],
        [
            "Added to `git commit` by the background hook",
            _ms(added),
            _against(added, python, "a bare Python start"),
            "3x",
        ],
        ["A review with no model delay, Codex's own time included", _ms(warm), "", "1 s beyond Codex's"],
        ["The same with every cache cold (one run)", _ms(cold), "", ""],
        ["`ctx list` over 500 contexts", _ms(contexts), _against(contexts, rerun, "a rerun"), "2x"],
    ]


def _ms(time: float) -> str:
    return f"{time * 1000:,.0f} ms"


def _against(time: float, floor: float, name: str) -> str:
    return f"{time / floor:.2f}x {name} ({_ms(floor)})"


def main() -> None:
    table("Our own time. Medians, warm.", ["Case", "Time", "Ratio", "Target"], review_rows() + ledger_rows())


if __name__ == "__main__":
    main()
