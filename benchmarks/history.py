"""Push a real repository's latest commits one at a time through the installed hook, with the stand-in approving.

    python -m benchmarks.history CLONE [COMMITS]

Every changed file must be accounted for. Each secret alarm is printed, to be explained, and then dismissed.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.project import Project, scratch_env
from tests.support.standin import StandIn


def changed_by(project: Project, commit: str, parents: list[str]) -> set[str]:
    """By git's own account. For a merge: the files that differ from what merging its parents gives."""
    base = (
        parents[0]
        if len(parents) == 1
        else project.run("git", "merge-tree", "--write-tree", *parents).stdout.split()[0]
    )
    return set(filter(None, project.git("diff", "--name-only", "-z", "--diff-filter=d", base, commit).split("\0")))


def replay(project: Project, model: StandIn, clone: Path, count: int) -> None:
    project.git("clone", "-q", "--shared", "--no-checkout", clone, ".")
    project.git("remote", "remove", "origin")
    project.git("init", "-q", "--bare", "../remote.git")
    project.write(
        {"../remote.git/objects/info/alternates": (project.root / ".git/objects/info/alternates").read_text()}
    )
    project.git("remote", "add", "origin", "../remote.git")
    rows = [
        row.split() for row in project.git("rev-list", "--topo-order", "--parents", f"-{count}", "HEAD").splitlines()
    ]
    for parent in {parent for row in rows for parent in row[1:]} - {row[0] for row in rows}:
        project.git("push", "-q", "origin", f"{parent}:refs/heads/{parent[:12]}")
    project.crossreview("install", "--hook", "pre-push")
    tally: Counter[str] = Counter()
    for commit, *parents in reversed(rows):
        push = ("git", "push", "-q", "origin", f"{commit}:refs/heads/{commit[:12]}")
        result = project.run(*push)
        report = project.json("show")
        assert "VERDICT" in result.output and "Traceback" not in result.output, result.output
        assert report["change"]["revisions"].endswith(commit)
        if missing := changed_by(project, commit, parents) - {file["path"] for file in report["files"]}:
            tally["UNACCOUNTED FILES"] += len(missing)
            print(f"{commit[:12]} unaccounted: {sorted(missing)}")
        tally.update(
            [
                report["verdict"],
                *["merges"] * (len(parents) > 1),
                *(f"files {file['status']}" for file in report["files"]),
            ]
        )
        for finding in report["findings"]:
            tally["secret alarms"] += 1
            print(f"{commit[:12]} {finding['path']}:{finding['line']} {finding['title']}: {finding['quote'][:100]}")
            project.crossreview("dismiss", finding["id"], "--reason", "Explained.")
        for problem in report["problems"]:
            print(f"{commit[:12]} {problem['message']}")
        if result.returncode:
            project.git(*push[1:], "--no-verify")
        tally["requests"] += len(model.requests)
        model.requests.clear()
    print(", ".join(f"{number} {name}" for name, number in sorted(tally.items())))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, StandIn() as standin:
        scratch = Project(Path(folder, "repo"), scratch_env(Path(folder, "home")))
        scratch.root.mkdir()
        scratch.use_codex(standin)
        replay(scratch, standin, Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 200)
