"""What the commands that read the ledger share."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

import click

from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.text import visible

T = TypeVar("T")

days_option = click.option(
    "--days",
    "since",
    metavar="N",
    type=click.IntRange(1, 36_500),
    callback=lambda _context, _option, days: time.time() - days * 86_400 if days else 0,
    help="Only the last N days.",
)


def read(repo: Repo, question: Callable[[Ledger], T]) -> T:
    """Ask the ledger. If it was damaged, say so, or its empty answer would pass for the truth."""
    answer, notice = with_ledger(repo.state_dir, lambda ledger: (question(ledger), ledger.notice))
    if notice:
        terminal.show(visible(notice), err=True)
    return answer


def local_time(seconds: float) -> datetime:
    return datetime.fromtimestamp(int(seconds)).astimezone()
