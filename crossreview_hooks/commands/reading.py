"""What `log`, `show` and `stats` share. It is apart from running.py, which takes 20 ms to import."""

import time
from collections.abc import Callable
from typing import TypeVar

import click

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.text import visible

T = TypeVar("T")


def read_ledger(repo: Repo, question: Callable[[Ledger], T]) -> T:
    """If the ledger was damaged, say so, or its short answer would pass for the truth."""
    answer, notice = with_ledger(repo.state_dir, lambda ledger: (question(ledger), ledger.notice_to_tell()))
    if notice:
        terminal.show(visible(notice), err=True)
    return answer


def _days_ago(context: click.Context, option: click.Parameter, days: int | None) -> float:
    if not days:
        return 0
    return time.time() - days * 86_400


days_option = click.option(
    "--days", "since", metavar="N", type=click.IntRange(1, 36_500), callback=_days_ago, help="Only the last N days."
)
