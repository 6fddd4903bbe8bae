"""`audit` of 1,000 commits in a fresh clone, for each way in which a forge merges."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.big_repo import file_path, file_text
from benchmarks.harness import median, seconds, succeed, table
from crossreview_hooks.change.graph import graph_of
from crossreview_hooks.change.history import list_commits
from crossreview_hooks.change.notes import NOTES_REF
from crossreview_hooks.change.repo import open_repo
from crossreview_hooks.gates.catalogue import read_data
from crossreview_hooks.receipts.format import with_receipts
from crossreview_hooks.receipts.writing import Sources, receipt_of, with_deltas
from crossreview_hooks.records import ChangeInfo, FileResult, GateResult, Report, ReviewerInfo
from tests.support.project import Project, scratch_env

_COMMITS = 1000
_FILES = 2000
_WAYS = {"pushed": 1, "merged": 2, "squashed": 1, "rebased": 2}  # the commits that each pull request leaves on main
_SETTINGS = 400  # lines of the one file that every pull request edits


def commit(ref: str, mark: int, parents: list[int], files: dict[str, str]) -> str:
    """For `git fast-import`."""
    lines = [f"commit {ref}", f"mark :{mark}", f"committer Test <t@example.invalid> {1_700_000_000 + mark} +0000"]
    lines += ["data 6", "Change"]
    lines += [f"{word} :{parent}" for word, parent in zip(("from", "merge"), parents, strict=False)]
    for path, text in files.items():
        lines += [f"M 100644 inline {path}", f"data {len(text)}", text]
    return "\n".join(lines) + "\n"


def settings_file(edited: dict[int, int]) -> dict[str, str]:
    return {"settings.py": "".join(f"option_{line} = {edited.get(line, 0)}\n" for line in range(_SETTINGS))}


def history(way: str, overlap: bool) -> Iterator[str]:
    """Each pull request has two commits, or one if it is merged as it is, and starts one merge behind main."""
    yield commit("refs/heads/main", 1, [], {file_path(n): file_text(n) for n in range(_FILES)} | settings_file({}))
    main, edited = 1, {}
    behind, edited_behind = main, {}
    for number in range(1, _COMMITS // _WAYS[way] + 1):
        if way == "pushed":
            behind, edited_behind = main, edited
        mark, branch, line = 10 * number, f"refs/heads/pull/{number}", number * 37 % _SETTINGS
        first, second = ({file_path(n): file_text(n, number)} for n in (2 * number - 2, 2 * number - 1))
        ours = settings_file(edited_behind | {line: number}) if overlap else {}
        merged = settings_file(edited | {line: number}) if overlap else {}
        if way in ("pushed", "merged"):
            yield commit(branch, mark + 1, [behind], first | second | ours)
        else:
            yield commit(branch, mark, [behind], first) + commit(branch, mark + 1, [mark], second | ours)

        behind, edited_behind = main, edited
        if way == "pushed":
            yield f"reset refs/heads/main\nfrom :{mark + 1}\n"
        elif way == "rebased":
            yield commit("refs/heads/main", mark + 2, [main], first)
            yield commit("refs/heads/main", mark + 3, [mark + 2], second | merged)
        else:
            parents = [main, mark + 1] if way == "merged" else [main]
            yield commit("refs/heads/main", mark + 3, parents, first | second | merged)
        main = mark + 1 if way == "pushed" else mark + 3
        edited = edited | {line: number}


def notes(server: Project, way: str) -> Iterator[str]:
    """A receipt for each pull request, written as the publisher writes them."""
    repo = open_repo(server.root)
    tips = server.git("for-each-ref", "--format=%(objectname)", "refs/heads/pull").split()
    graph = graph_of(repo, list_commits(repo, tips, []))
    gates = tuple(
        GateResult(gate, gate, "skipped", about["skip_reason"]) for gate, about in read_data("catalogue").items()
    )
    files = tuple(FileResult(file_path(number), "reviewed", "") for number in range(3))
    all_sources = []
    for tip in tips:
        work = [graph.commits[tip]]
        if way in ("squashed", "rebased"):
            work.insert(0, graph.commits[work[0].parents[0]])
        change = ChangeInfo("", graph.change_of(work[0])[0], work[-1].tree)
        report = Report(
            verdict="APPROVED", scope="push", change=change, reviewer=ReviewerInfo("codex"), gates=gates, files=files
        )
        all_sources.append(
            Sources(receipt_of(report, 1_700_000_000, tip, read_data("catalogue"), None, ()), work, work)
        )
    receipts = with_deltas(repo, graph, all_sources, to_publish=True)
    by_path = {f"{one.commit[:2]}/{one.commit[2:]}": with_receipts(b"", [one]).decode() for one in receipts}
    yield commit(NOTES_REF, 1, [], by_path)


def load(server: Project, stream: Iterator[str]) -> None:
    subprocess.run(["git", "fast-import", "--quiet"], cwd=server.root, input="".join(stream).encode(), check=True)


def measure(way: str, overlap: bool, runs: int) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        user = Project(folder, scratch_env(folder / "home"))
        user.git("init", "-q", "--bare", "server")
        server, clone = user.at(folder / "server"), user.at(folder / "clone")
        load(server, history(way, overlap))
        load(server, notes(server, way))
        user.git("clone", "-q", "--single-branch", "--no-checkout", server.root.as_uri(), "clone")
        start = clone.git("rev-list", "--max-parents=0", "HEAD")

        def audit() -> None:
            assert f"{_COMMITS:,} approved" in succeed(clone, "crossreview", "audit", f"{start}..HEAD")

        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        first = seconds(audit)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return [way, "yes" if overlap else "no", f"{first:.2f} s", f"{cpu:.2f} s", f"{median(audit, runs):.2f} s"]


def main() -> None:
    rows = [measure(way, overlap, 3) for way in sys.argv[1:] or _WAYS for overlap in (False, True)]
    header = ["Work was", "Main edited the same file", "First audit, with the fetch", "Its CPU time", "Later ones"]
    table(f"{_COMMITS:,} commits, all reviewed. The target is 2 s.", header, rows)


if __name__ == "__main__":
    main()
