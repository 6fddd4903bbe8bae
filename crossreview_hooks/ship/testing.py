"""Run the repository's test command, and make sure that it tested the commit that ships."""

import os
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from crossreview_hooks.change.refs import current_branch
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.reviewers.base import Deadline, ReviewerError
from crossreview_hooks.reviewers.programs import run_client
from crossreview_hooks.ship.shipment import Shipment, find_uncommitted, has_moved, some

_NOT_STARTED = {126: "a command could not be started", 127: "a command was not found"}  # the shell's exit codes


class SuiteRun(Struct, frozen=True):
    command: str
    required: bool
    status: Literal["passed", "failed", "not run"]
    reason: str = ""
    left_behind: tuple[str, ...] = ()  # untracked files that it made


def run_tests(repo: Repo, shipment: Shipment, seconds: float, show: Callable[[bytes], None]) -> SuiteRun:
    """`show` gets each line that the command prints, on either stream."""
    command, required = shipment.suite.command, shipment.suite.required
    moved = _moved(repo, shipment, list(find_uncommitted(repo, shipment).work))
    if moved:
        return SuiteRun(command, required, "not run", f"{moved} during the review")
    merged = ["/bin/sh", "-c", 'exec /bin/sh -c "$1" 2>&1', "sh", command]
    try:
        code = run_client(merged, cwd=repo.root, env=os.environ, deadline=Deadline(seconds), on_line=show).code
    except ReviewerError as error:
        if error.kind == "timeout":
            return SuiteRun(command, required, "failed", f"they took more than {seconds:g} s, the --test-timeout")
        return SuiteRun(command, required, "failed", error.message)
    if code in _NOT_STARTED:
        return SuiteRun(command, required, "not run", f"{_NOT_STARTED[code]}, with exit code {code}")
    if code > 0:
        return SuiteRun(command, required, "failed", f"exit code {code}")
    if code < 0:
        return SuiteRun(command, required, "failed", f"signal {-code}")
    work = find_uncommitted(repo, shipment).work
    moved = _moved(repo, shipment, [path for path, tracked in work.items() if tracked])
    if moved:
        return SuiteRun(command, required, "failed", f"{moved} while they ran, so they did not test what ships")
    return SuiteRun(command, required, "passed", left_behind=tuple(work))


def _moved(repo: Repo, shipment: Shipment, changed: list[str]) -> str:
    if has_moved(repo, shipment) or current_branch(repo) != shipment.branch:
        return "HEAD moved"
    if changed:
        return f"{some(changed)} changed"
    return ""
