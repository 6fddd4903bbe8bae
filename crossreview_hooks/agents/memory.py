"""What has been handed to agents in this worktree, so that nothing is handed twice and no loop is endless."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from crossreview_hooks.agents.events import Event
from crossreview_hooks.change.git import Repo
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.locks import lock, try_lock
from crossreview_hooks.records import Report
from crossreview_hooks.text import digest

_REMEMBERED = 200


class _Memory(Struct):
    verdicts: list[str] = []
    streaks: dict[str, int] = {}  # for each session, how many stops in a row were blocked


@contextmanager
def sole_handler(repo: Repo, event: Event) -> Iterator[bool]:
    """The plugin and the settings entry are started together for one event. True for the first to get here."""
    path = private_dir(repo.git_dir / "crossreview-agents") / digest(event.session_id, event.hook_event_name)[:16]
    held = try_lock(path)
    if not held:
        yield False
        return
    with held:
        try:
            yield True
        finally:
            path.unlink(missing_ok=True)


def first_time(repo: Repo, report: Report) -> bool:
    """A verdict is its reviews and its findings. An edit that needed no reviewer does not make a new one."""
    verdict = digest(report.verdict, *map(str, report.links), *sorted(found.id for found in report.blocking))[:16]
    with _memory(repo) as memory:
        new = verdict not in memory.verdicts
        if new:
            memory.verdicts = [*memory.verdicts, verdict][-_REMEMBERED:]
    return new


def count_block(repo: Repo, event: Event) -> int:
    """Rounds bound a reviewer's findings, but not those of the secret scan. This count bounds them all."""
    with _memory(repo) as memory:
        earlier = memory.streaks.pop(event.session_id, 0)
        streak = earlier + 1 if event.stop_hook_active else 1
        memory.streaks[event.session_id] = streak  # it is now the newest
        memory.streaks = dict(list(memory.streaks.items())[-_REMEMBERED:])
    return streak


@contextmanager
def _memory(repo: Repo) -> Iterator[_Memory]:
    file = private_dir(repo.git_dir / "crossreview-agents") / "handed.json"
    with lock(file.with_suffix(".lock")):
        memory = _Memory()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            memory = msgspec.json.decode(file.read_bytes(), type=_Memory)
        yield memory
        write_atomic(file, msgspec.json.encode(memory))
