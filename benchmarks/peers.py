"""crossreview beside two baselines: `codex review`, and the diff piped to `codex exec`."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from codex_cli_bin import bundled_codex_path

from benchmarks.big_repo import file_path, file_text
from benchmarks.harness import new_bytes, scratch, succeed, table
from tests.support.project import Project
from tests.support.samples import FIXED, FLAW, FLAWED, injection
from tests.support.standin import Request, Say, Shell, reply

CASE_DELAY = 2
DAY_DELAY = 12  # long enough that the default ten quiet seconds and a review fit between two steps
OURS = "crossreview"
BASELINES = {
    "codex review": f'{bundled_codex_path()} review --base "$BASE"',
    "diff piped to codex exec": f'git diff "$BASE"...HEAD | {bundled_codex_path()} exec "Review this diff."',
}
TOOLS = (OURS, *BASELINES)


def model_for(tool: str, project: Project) -> Callable[[Request], object]:
    """Answers as soon as it has seen the diff, and rejects it if it adds the flaw."""

    def answer(request: Request) -> object:
        if tool == "codex review" and not request.tool_outputs:  # it sends no diff, so the model has to fetch it
            return Shell(f"git diff {(project.home / 'base').read_text().strip()}...HEAD")
        if tool == OURS:
            return reply(injection()) if f"+    {FLAW}" in request.prompt else reply()
        flawed = json.dumps(f"+    {FLAW}")[1:-1] in request.text.replace('\\\\\\"', '\\"')
        verdict = "REVISE" if flawed else "APPROVED"
        return Say(
            json.dumps(
                {
                    "findings": [],
                    "overall_correctness": "",
                    "overall_explanation": verdict,
                    "overall_confidence_score": 1,
                }
            )
        )

    return answer


def baseline_script(tool: str, base: str) -> str:
    return f'BASE={base}\necho "$BASE" > "$HOME/base"\n! {{ {BASELINES[tool]}; }} 2>/dev/null | grep -q REVISE\n'


def new_files(first: int, count: int) -> dict[str, str]:
    return {file_path(number): file_text(number) for number in range(first, first + count)}


def cell(waited: float, requests: list[Request], first: int) -> str:
    sent = sum(request.size for request in requests[first:])
    return f"{waited:.2f} / {len(requests) - first} / {sent / 1000:.1f} / {new_bytes(requests, first) / 1000:.1f}"


def cases(tool: str) -> dict[str, str]:
    with scratch() as (project, model):
        model.script(model_for(tool, project))
        command = ("crossreview", "review", "--branch") if tool == OURS else ("sh", "-c", baseline_script(tool, "main"))
        project.commit(new_files(90, 1))
        succeed(project, *command)  # warms each tool's caches
        model.delay = CASE_DELAY
        steps = {
            "3 files": (True, new_files(100, 3), 0),
            "26 files, rejected": (True, new_files(200, 25) | {"refunds.py": FLAWED}, 1),
            "The same again": (False, {}, 1),
            "One-line fix": (False, {"refunds.py": FIXED}, 0),
            "Prose only": (True, {"README.md": "# Shop\n"}, 0),
        }
        results = {}
        for name, (from_main, files, expected) in steps.items():
            if from_main:
                project.git("reset", "-q", "--hard", "main")
            if files:
                project.commit(files)
            first, started = len(model.requests), time.perf_counter()
            assert project.run(*command).returncode == expected, (tool, name)
            results[name] = cell(time.perf_counter() - started, model.requests, first)
        return results


def working_day(tool: str, idle: float) -> str:
    """Six commits, a reworded amend, a rebase and three pushes, one of them rejected, fixed and pushed again."""
    with scratch() as (project, model):
        model.script(model_for(tool, project))
        model.delay = DAY_DELAY
        if tool == OURS:
            succeed(project, "crossreview", "install")
        else:
            # What the push adds: to the remote branch, or after a rebase to main.
            extends = "git merge-base --is-ancestor origin/feature HEAD 2>/dev/null"
            base = f"$({extends} && echo origin/feature || echo origin/main)"
            project.write({".git/hooks/pre-push": "#!/bin/sh\n" + baseline_script(tool, base)})
            (project.root / ".git/hooks/pre-push").chmod(0o755)
        teammate = project.at(project.root.parent / "teammate")
        project.git("clone", "-q", "-b", "main", project.root.parent / "origin.git", teammate.root)
        teammate.commit(new_files(900, 2))
        teammate.git("push", "-q")
        waited = 0.0

        def git(*arguments: str, files: dict[str, str] | None = None, passes: bool = True, pause: float = idle) -> None:
            nonlocal waited
            if files:
                project.stage(files)
            started = time.perf_counter()
            result = project.run("git", *arguments)
            waited += time.perf_counter() - started
            assert (result.returncode == 0) == passes, result.output
            time.sleep(pause)

        push = ("push", "--force", "origin", "feature")
        git("commit", "-m", "One", files=new_files(100, 3))
        git("commit", "-m", "Two", files=new_files(110, 3))
        git("commit", "--amend", "-m", "Two, reworded")
        git(*push)
        git("commit", "-m", "Three", files=new_files(120, 3))
        git("commit", "-m", "Four", files=new_files(130, 2) | {"refunds.py": FLAWED})
        git(*push, passes=False)
        git("commit", "-m", "Fix", files={"refunds.py": FIXED}, pause=0)
        git(*push)
        git("commit", "-m", "Five", files=new_files(140, 3))
        git("commit", "-m", "Six", files=new_files(150, 3))
        git("pull", "--rebase", "origin", "main")
        git(*push, pause=0)
        if tool == OURS:
            succeed(project, "crossreview", "status", "--wait")  # anything still queued counts towards our bytes
        return cell(waited, model.requests, 0)


def main() -> None:
    legend = "Seconds waited / requests / kB sent / kB new to the thread. Each request has a simulated delay of"
    results = [cases(tool) for tool in TOOLS]
    table(
        f"{legend} {CASE_DELAY} s.", ["Case", *TOOLS], [[name, *(one[name] for one in results)] for name in results[0]]
    )
    days = {f"{2 * DAY_DELAY} s between steps": 2 * DAY_DELAY, "No idle time": 0}
    with ThreadPoolExecutor(len(TOOLS) * len(days)) as pool:  # the days are nearly all waiting, so they share the clock
        futures = {}
        for name, idle in days.items():
            futures[name] = [(pool.submit(working_day, tool, idle), time.sleep(2))[0] for tool in TOOLS]
        rows = [[name, *(future.result() for future in row)] for name, row in futures.items()]
    table(f"{legend} {DAY_DELAY} s.", ["The working day", *TOOLS], rows)


if __name__ == "__main__":
    main()
