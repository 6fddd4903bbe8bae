"""Uncommitted files: those that could bear on a test, and those that `ship` itself reads or writes."""

import shlex
from codecs import BOM_UTF8
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from crossreview_hooks.change.branches import uncommitted
from crossreview_hooks.change.git import Repo
from crossreview_hooks.ctx.folder import INDEXES, Folder, raw_bytes
from crossreview_hooks.errors import UsageError
from crossreview_hooks.plan.files import LOG_HEADING, LOG_NAME, PLAN_NAME
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.ship.config import SHIP_FILE
from crossreview_hooks.text import plural

_NAMES_SHOWN = 5
_LOG_HEADING = LOG_HEADING.encode()


class Uncommitted(NamedTuple):
    strays: dict[str, bool]  # and whether git tracks each
    spared: tuple[str, ...]  # git's pathspecs

    @property
    def stash_command(self) -> str:
        """A stash of everything would take the test command and the plan, and the next `ship` would check neither."""
        limits = ["--", ":/", *(f":!/{path}" for path in self.spared)] if self.spared else []
        return shlex.join(["git", "stash", "-u", *limits])


def sort_uncommitted(repo: Repo, settings: Settings, plan: Path | None) -> Uncommitted:
    folder = None
    with suppress(UsageError):
        folder = Folder(repo, settings)
    strays, spared = {}, set()
    for path, tracked in uncommitted(repo).items():
        file = repo.root / path
        if folder and folder.holds(path):
            spared.add(f"{folder.shown(folder.path)}/*{path[-3:]}")
        elif (
            file == plan or path.lower() == PLAN_NAME.lower() or _is_record(file) or (path == SHIP_FILE and not tracked)
        ):
            spared.add(path)
        else:
            strays[path] = tracked
    return Uncommitted(strays, tuple(sorted(spared)))


def some(paths: Collection[str]) -> str:
    more = len(paths) - _NAMES_SHOWN
    return ", ".join(sorted(paths)[:_NAMES_SHOWN]) + (f" and {plural(more, 'other file')}" if more > 0 else "")


def _is_record(file: Path) -> bool:
    """An index of contexts, or a plan's log, to which `plan --log` can give any name."""
    start = raw_bytes(file, 100).removeprefix(BOM_UTF8)
    return file.name.lower() in (LOG_NAME.lower(), *INDEXES) or start.startswith(_LOG_HEADING)
