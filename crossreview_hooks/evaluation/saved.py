"""Keep whatever has been paid for, so that an evaluation can stop at any moment and go on later."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from crossreview_hooks import __version__
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.files import private_dir, write_atomic
from crossreview_hooks.privacy.mask import mask_record
from crossreview_hooks.reviewers.base import Answer, Readiness, Request, Reviewer, ReviewerError, ShowActivity
from crossreview_hooks.system.locks import try_lock
from crossreview_hooks.text import digest

T = TypeVar("T")
_POLL_SECONDS = 0.05


class Slot(Struct, frozen=True):
    """The place of one piece of work: its result once it has ended, and until then the answers that it has had."""

    folder: Path

    @classmethod
    def named_by(cls, repo: Repo, *circumstances: object) -> "Slot":
        """`circumstances` are all that the result depends on, so other settings lead to another slot."""
        described = msgspec.json.encode([__version__, *circumstances], order="sorted").decode()
        return cls(repo.state_dir / "eval" / digest(described)[:32])

    def result(self, kind: type[T]) -> T | None:
        return _load(self.folder / "result.json", kind)

    def keep(self, result: object) -> None:
        _save(self.folder / "result.json", result)
        self.forget_answers()

    def forget_answers(self) -> None:
        shutil.rmtree(self.answers, ignore_errors=True)

    def forget(self) -> None:
        (self.folder / "result.json").unlink(missing_ok=True)
        self.forget_answers()

    @property
    def answers(self) -> Path:
        return self.folder / "answers"

    @contextmanager
    def held(self, cancel: threading.Event) -> Iterator[None]:
        """Wait for any other thread or command that is doing the same work. Its wait for a model has a deadline."""
        path = private_dir(self.folder) / "lock"
        handle = try_lock(path)
        while not handle:
            if cancel.wait(_POLL_SECONDS):
                raise ReviewerError("cancelled", "The review was cancelled.")
            handle = try_lock(path)
        with handle:
            yield


class _TimedAnswer(Struct, frozen=True):
    answer: Answer
    seconds: float


class Remembering:
    """A reviewer that is asked nothing twice, so a review of several calls loses none when it is cut short."""

    def __init__(self, reviewer: Reviewer, slot: Slot, spared: list[float]) -> None:
        """`spared` gains the seconds that each remembered answer once took."""
        self._reviewer = reviewer
        self._slot = slot
        self._spared = spared

    def prepare(self) -> Readiness:
        return self._reviewer.prepare()

    def ask(self, request: Request, cancel: threading.Event, progress: ShowActivity) -> Answer:
        path = self._slot.answers / digest(request.instructions, request.prompt, request.thread or "")[:32]
        earlier = _load(path, _TimedAnswer)
        if earlier:
            self._spared.append(earlier.seconds)
            return earlier.answer
        started = time.monotonic()
        answer = self._reviewer.ask(request, cancel, progress)
        _save(path, _TimedAnswer(answer, time.monotonic() - started))
        return answer


def _load(path: Path, kind: type[T]) -> T | None:
    """A damaged file counts as none."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, ValueError):
        return None


def _save(path: Path, record: object) -> None:
    private_dir(path.parent)
    write_atomic(path, msgspec.json.encode(mask_record(record)))
