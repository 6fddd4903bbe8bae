"""Every command through each way in, on a small repository, on one ten times its size, and on 50,000 files."""

import itertools
import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from benchmarks.big_repo import file_path, file_text
from benchmarks.harness import median, scratch, succeed, table
from tests.support.project import Project
from tests.support.samples import FIXED, FLAWED, injection
from tests.support.standin import Say, StandIn, reply

RUNS = 5
FRAMEWORK = """\
repos:
  - repo: local
    hooks:
      - {id: crossreview, name: crossreview, entry: crossreview hook pre-commit, language: system,
         pass_filenames: false, always_run: true, stages: [pre-commit]}
      - {id: crossreview-push, name: crossreview, entry: crossreview hook pre-push, language: system,
         pass_filenames: false, always_run: true, stages: [pre-push]}
"""
Timings = Iterator[tuple[str, float]]


class Size(NamedTuple):
    files: int
    commits: int  # on the branch
    staged: int  # files


SIZES = {"Small": Size(40, 3, 10), "Ten times that": Size(400, 30, 100), "Large": Size(50_000, 300, 10)}


def time_of(project: Project, *command: str, before: Callable[[], object] = lambda: None, **options: object) -> float:
    return median(partial(succeed, project, *command, **options), RUNS, before)


def commands(project: Project, *lines: str) -> Timings:
    for line in lines:
        yield f"`{line}`", time_of(project, "crossreview", *line.split())


def on_a_finding(project: Project, finding: str) -> Timings:
    restore = partial(project.git, "checkout", "refunds.py")
    yield "`fix`", time_of(project, "crossreview", "fix", finding, "--yes", before=restore)
    restore()
    dismiss = ("crossreview", "dismiss", finding, "--reason", "Fine")
    yield "`dismiss`", time_of(project, *dismiss)
    undo = ("crossreview", "dismiss", "--undo", finding)
    yield "`dismiss --undo`", time_of(project, *undo, before=partial(succeed, project, *dismiss))
    succeed(project, *dismiss)


def on_new_contexts(project: Project) -> Timings:
    """Each run needs a name that no earlier run has taken."""

    def run(words: str, numbers: Iterator[int]) -> None:
        succeed(project, "crossreview", "ctx", *words.format(number=next(numbers)).split())

    for words in (
        "create pay/first{number}",
        "fork pay/first{number} pay/second{number}",
        "chain pay first{number} second{number}",
        "rename pay/second{number} pay/third{number}",
        "done pay/third{number}",
    ):
        yield f"`ctx {words.split()[0]}`", median(partial(run, words, itertools.count()), RUNS)


def with_reviewer(project: Project, model: StandIn, staged: int) -> Timings:
    """These call the stand-in, which answers at once. Codex's own time is in them."""
    versions = itertools.count(1000)

    def edit() -> None:
        version = next(versions)
        project.stage({file_path(number): file_text(number, version) for number in range(staged)})

    yield "`review --staged`, calling the model", time_of(project, "crossreview", "review", "--staged", before=edit)
    yield from commands(project, "review", "review --staged", "review --worktree", "gates")
    project.crossreview("install", "--hook", "pre-commit")
    yield "Native pre-commit hook", time_of(project, "sh", ".git/hooks/pre-commit")
    project.crossreview("uninstall")
    yield "`pre-commit run crossreview`", time_of(project, "pre-commit", "run", "crossreview")
    yield "`prek run crossreview`", time_of(project, "prek", "run", "crossreview")
    project.git("reset", "-q", "--hard")
    rewrite = lambda: project.write({"design.md": f"# Plan {next(versions)}\n"})  # noqa: E731
    plan = ("crossreview", "plan", "design.md", "--log", str(project.home / "log.md"))
    yield "`plan`, calling the model", time_of(project, *plan, before=rewrite)
    yield "`plan`", time_of(project, *plan)
    project.write({"design.md": None})
    model.script(Say("An opinion."))
    yield "`ask`, calling the model", time_of(project, "crossreview", "ask", "Why?")
    model.script(reply())


def through_mcp(project: Project) -> Timings:
    with project.start("crossreview", "mcp", stdin=subprocess.PIPE) as server:

        def call(method: str, **parameters: object) -> None:
            print(
                json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters}),
                file=server.stdin,
                flush=True,
            )
            assert not json.loads(server.stdout.readline())["result"].get("isError")

        call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "bench", "version": "1"})
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin, flush=True)
        yield "MCP `review_change`", median(partial(call, "tools/call", name="review_change", arguments={}), RUNS)
        yield (
            "MCP `advisor_config`",
            median(partial(call, "tools/call", name="advisor_config", arguments={"action": "get"}), RUNS),
        )
        server.stdin.close()


def timings(size: Size) -> Timings:
    with scratch(size.files, size.commits) as (project, model):
        project.write({".git/info/exclude": ".claude/\n.codex/\n"})
        project.commit({".pre-commit-config.yaml": FRAMEWORK, "refunds.py": FLAWED})
        model.script(reply(injection(severity="low", replacement=FIXED.splitlines()[1].strip())))
        finding = project.review("--branch")["findings"][0]["id"]
        model.script(reply())
        yield from with_reviewer(project, model, size.staged)
        succeed(project, "crossreview", "review", "HEAD")
        requests = len(model.requests)
        yield from commands(
            project, "review --branch", "review --push", "review --range main..feature", "review HEAD", "gates --branch"
        )
        yield from commands(project, "status", "log", "show", "show HEAD", "stats", "audit main..feature")
        yield from on_a_finding(project, finding)
        succeed(project, "crossreview", "ctx", "create", "shop/refunds")
        yield from commands(project, "ctx branch shop/refunds feature", "ctx list", "ctx show shop/refunds")
        yield from commands(project, "ctx update shop/refunds", "review --ctx shop/refunds", "ship")
        yield from on_new_contexts(project)
        yield from commands(project, "install", "doctor", "schema", "completion bash", "--help")
        push = ("git", "push", "--dry-run", "origin", "feature")
        yield "`git push`, native hook", time_of(project, *push)
        yield (
            "Native post-commit hook",
            time_of(project, "sh", ".git/hooks/post-commit", before=partial(project.crossreview, "status", "--wait")),
        )
        project.crossreview("status", "--wait")
        yield from commands(project, "uninstall")
        succeed(project, "pre-commit", "install", "-t", "pre-push")
        yield "`git push`, under pre-commit", time_of(project, *push)
        succeed(project, "crossreview", "install", "--agent", "claude", "--on-stop")
        stop = json.dumps({"hook_event_name": "Stop", "session_id": "bench", "cwd": str(project.root)})
        yield "`hook agent`, on Stop", time_of(project, "crossreview", "hook", "agent", input=stop)
        yield from through_mcp(project)
        assert len(model.requests) == requests


def main() -> None:
    columns = [dict(timings(size)) for size in SIZES.values()]
    rows = [[name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0]]
    title = f"Seconds, warm, median of {RUNS}. A review is a replay unless it is said to call the model."
    table(title, ["Command", *SIZES], rows)


if __name__ == "__main__":
    main()
