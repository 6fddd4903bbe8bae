"""Choose an evaluation's cases, from this repository's history or from a saved list, and plan each."""

from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.repo import Repo, open_repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.evaluation.case_file import Rows, cases_in, has_any_commit, read_rows
from crossreview_hooks.evaluation.cases import Case
from crossreview_hooks.evaluation.plan import Plan, Planner
from crossreview_hooks.evaluation.search import find_cases
from crossreview_hooks.text import one_line, plural

DEFAULT_LIMIT = 20
DEFAULT_ORDINARY = 10


class Wanted(Struct, frozen=True):
    """The most cases of each kind. None: the default for a search, and all for a list."""

    regressions: int | None
    ordinary: int | None


def plan_from_history(repo: Repo, wanted: Wanted, planner: Planner) -> Plan:
    limit = DEFAULT_LIMIT if wanted.regressions is None else wanted.regressions
    ordinary = DEFAULT_ORDINARY if wanted.ordinary is None else wanted.ordinary
    cases = find_cases(repo, planner.strictest, limit, ordinary)
    notices = []
    if limit and not any(case.fix for case in cases):
        notices.append("No regression was found in this history. You can list your own with --cases.")
    if repo.shallow:
        notices.append("This clone is shallow. `git fetch --unshallow` would bring more history to search.")
    return Plan([planner.plan(case) for case in cases], planner.scorer_label, notices)


def plan_from_file(path: Path, place: Repo | Path, wanted: Wanted, planner_for: Callable[[Repo], Planner]) -> Plan:
    """`place` is the repository that holds the cases, or a folder of clones."""
    by_repository: dict[str, Rows] = {}
    for row_place, row in read_rows(path).items():
        by_repository.setdefault(row.repo or "", {})[row_place] = row

    repos = {}
    notices = []
    for name, rows in by_repository.items():
        if isinstance(place, Path):
            repos[name] = _open_clone(place, name, path)
        elif not name or len(by_repository) == 1 or has_any_commit(place, rows):
            repos[name] = place
        else:
            notices.append(f"Left out: {plural(len(rows), 'case')} of {name}, whose commits are not here.")
    if not repos:
        raise UsageError(f"No commit of {path} is in this repository. Say where their clones are with --clones.")

    cases = [case for name, repo in repos.items() for case in cases_in(repo, by_repository[name])]
    planners = {name: planner_for(repo) for name, repo in repos.items()}
    planned = [planners[case.repo].plan(case) for case in _first(cases, wanted)]
    return Plan(planned, next(iter(planners.values())).scorer_label, notices)


def _first(cases: list[Case], wanted: Wanted) -> Iterator[Case]:
    """A case that is listed twice counts once, and a commit with a known defect is not also an ordinary one."""
    distinct = {(case.commit, case.fix): case for case in cases}.values()
    flawed = {case.commit for case in distinct if case.fix}
    yield from [case for case in distinct if case.fix][: wanted.regressions]
    yield from [case for case in distinct if case.commit not in flawed][: wanted.ordinary]


def _open_clone(clones: Path, name: str, path: Path) -> Repo:
    if not name:
        raise UsageError(f"With --clones, each case in {path} needs its `repo`, as owner/name")
    folder = clones / name.replace("/", "+") / "repo"
    if not name.isprintable() or not folder.is_dir():
        raise UsageError(f"There is no clone of {one_line(name)} at {one_line(str(folder))}")
    return open_repo(folder)
