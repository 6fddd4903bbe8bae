"""crossreview beside two baselines: `codex review`, and the diff piped to `codex exec`."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from codex_cli_bin import bundled_codex_path

from benchmarks.big_repo import file_path, file_text
from benchmarks.harness import new_bytes, scratch, succeed, table
from benchmarks.paced_model import CODEX_REVIEW, OURS, PACES, PIPED, SPEED_UP, PacedModel
from crossreview_hooks.config.model import Settings
from tests.support.project import Project
from tests.support.samples import FIXED, FLAWED
from tests.support.standin import Request

BASELINES = {
    CODEX_REVIEW: f'{bundled_codex_path()} review --base "$BASE"',
    PIPED: f'{bundled_codex_path()} exec "Review this diff." < "$HOME/diff"',
}
TOOLS = (OURS, *BASELINES)
LEGEND = "Simulated seconds waited / requests / kB sent / kB new to the thread."
STAGGER_SECONDS = 4  # between runs that share the clock, so that they seldom want the processor at once


class Habit(NamedTuple):
    """Simulated seconds of other work before a step."""

    before_a_push: float
    before_the_rest: float


HABITS = {
    "5 minutes between steps": Habit(300, 300),
    "The same, but each push follows its commit at once": Habit(0, 300),
    "No time between steps": Habit(0, 0),
}


def baseline_script(tool: str, base: str) -> str:
    lines = [
        f"BASE={base}",
        'echo "$BASE" > "$HOME/base"',
        'git diff "$BASE"...HEAD > "$HOME/diff"',
        f"! {{ {BASELINES[tool]}; }} 2>/dev/null | grep -q REVISE",
    ]
    return "\n".join(lines) + "\n"


def new_files(first: int, count: int) -> dict[str, str]:
    return {file_path(number): file_text(number) for number in range(first, first + count)}


def cell(waited: float, requests: list[Request], first: int) -> str:
    sent = sum(request.size for request in requests[first:])
    return f"{waited:.1f} / {len(requests) - first} / {sent / 1000:.0f} / {new_bytes(requests, first) / 1000:.0f}"


def timed(project: Project, *command: str, passes: bool = True) -> tuple[float, float]:
    """When it began and ended."""
    started = time.perf_counter()
    result = project.run(*command)
    assert (result.returncode == 0) == passes, result.output
    return started, time.perf_counter()


def cases(tool: str) -> dict[str, str]:
    with scratch() as (project, server):
        model = PacedModel(tool, project)
        server.script(model)
        command = ("crossreview", "review", "--branch")
        if tool != OURS:
            command = ("sh", "-c", baseline_script(tool, "main"))
        project.commit(new_files(90, 1))
        succeed(project, *command)  # warms each tool's caches
        steps = {  # whether it starts from main, what it commits, and whether that passes
            "3 files": (True, new_files(100, 3), True),
            "26 files, rejected": (True, new_files(200, 25) | {"refunds.py": FLAWED}, False),
            "The same again": (False, {}, False),
            "One-line fix": (False, {"refunds.py": FIXED}, True),
            "Prose only": (True, {"README.md": "# Shop\n"}, True),
            "A branch of 100 files": (True, new_files(300, 100), True),
        }
        results = {}
        for name, (from_main, files, passes) in steps.items():
            if from_main:
                project.git("reset", "-q", "--hard", "main")
            if files:
                project.commit(files)
            first = len(server.requests)
            wait = timed(project, *command, passes=passes)
            results[name] = cell(model.simulated_seconds([wait]), server.requests, first)
        return results


def install_hooks(tool: str, project: Project) -> None:
    if tool == OURS:
        project.env["CROSSREVIEW_BACKGROUND_QUIET"] = str(Settings().background_quiet / SPEED_UP)
        succeed(project, "crossreview", "install")
        return
    # What the push adds: to the remote branch, or after a rebase to main.
    extends = "git merge-base --is-ancestor origin/feature HEAD 2>/dev/null"
    base = f"$({extends} && echo origin/feature || echo origin/main)"
    project.write({".git/hooks/pre-push": "#!/bin/sh\n" + baseline_script(tool, base)})
    (project.root / ".git/hooks/pre-push").chmod(0o755)


def working_day(tool: str, habit: Habit) -> str:
    """Six commits, a reworded amend, a rebase and three pushes, one of them rejected, fixed and pushed again."""
    with scratch() as (project, server):
        model = PacedModel(tool, project)
        server.script(model)
        install_hooks(tool, project)
        teammate = project.at(project.root.parent / "teammate")
        project.git("clone", "-q", "-b", "main", project.root.parent / "origin.git", teammate.root)
        teammate.commit(new_files(900, 2))
        teammate.git("push", "-q")
        waits = []

        def git(*arguments: str, after: float = habit.before_the_rest, passes: bool = True) -> None:
            time.sleep(after / SPEED_UP)
            waits.append(timed(project, "git", *arguments, passes=passes))

        def commit(message: str, files: dict[str, str]) -> None:
            project.stage(files)
            git("commit", "-m", message)

        def push(after: float = habit.before_a_push, passes: bool = True) -> None:
            git("push", "--force", "origin", "feature", after=after, passes=passes)

        commit("One", new_files(100, 3))
        commit("Two", new_files(110, 3))
        git("commit", "--amend", "-m", "Two, reworded", after=0)
        push()
        commit("Three", new_files(120, 3))
        commit("Four", new_files(130, 2) | {"refunds.py": FLAWED})
        push(passes=False)
        commit("Fix", {"refunds.py": FIXED})
        push(after=0)
        commit("Five", new_files(140, 3))
        commit("Six", new_files(150, 3))
        git("pull", "--rebase", "origin", "main", after=0)
        push()
        if tool == OURS:
            succeed(project, "crossreview", "status", "--wait")  # anything still queued counts towards our bytes
        return cell(model.simulated_seconds(waits), server.requests, 0)


def main() -> None:
    paces = []
    for tool, pace in PACES.items():
        paces.append([tool, str(pace.requests), *(f"{pace.seconds(size):.0f}" for size in (6, 24, 48))])
    table("What the scripted model takes for one call.", ["Tool", "Requests", "s at 6 kB", "24 kB", "48 kB"], paces)

    def start(run, *arguments):
        future = pool.submit(run, *arguments)
        time.sleep(STAGGER_SECONDS)
        return future

    with ThreadPoolExecutor(len(TOOLS) * len(HABITS)) as pool:  # the runs are nearly all waiting
        columns = [future.result() for future in [start(cases, tool) for tool in TOOLS]]
        table(LEGEND, ["Case", *TOOLS], [[name, *(column[name] for column in columns)] for name in columns[0]])

        days = {name: [start(working_day, tool, habit) for tool in TOOLS] for name, habit in HABITS.items()}
        rows = [[name, *(day.result() for day in row)] for name, row in days.items()]
        table(LEGEND, ["The working day", *TOOLS], rows)


if __name__ == "__main__":
    main()
