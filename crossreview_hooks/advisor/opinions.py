"""Put a question to one model or to the council, as passes on the review executor."""

import threading
from collections.abc import Callable, Sequence

from msgspec import Struct

from crossreview_hooks.advisor import advisor_text
from crossreview_hooks.errors import UsageError
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.review.council import Seat, devils, members
from crossreview_hooks.review.executor import Executor, Result
from crossreview_hooks.review.passes import Pass
from crossreview_hooks.review.prompt import fenced, join, section
from crossreview_hooks.reviewers.registry import open_reviewer
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.text import one_line, visible

MAX_QUESTION_CHARS = 100_000


class Opinion(Struct, frozen=True):
    voice: str
    text: str = ""
    failure: str = ""

    def __str__(self) -> str:
        return f"No answer: {self.failure}" if self.failure else self.text


def question_section(question: str, hint: str = "") -> str:
    if not question.strip():
        raise UsageError("the question is empty")
    if len(question) + len(hint) > MAX_QUESTION_CHARS:
        raise UsageError(f"the question is longer than the limit of {MAX_QUESTION_CHARS:,} characters")
    return join(fenced("hint", mask_text(hint)), section("question", mask_text(question))).rstrip()


def file_section(name: str, text: str) -> str:
    return fenced("file", mask_text(f"File: {one_line(name)}\n\n{text}"))


def gather(
    sections: Sequence[str],
    reviewer: str,
    settings: Settings,
    *,
    council: bool = False,
    cancel: threading.Event | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> list[Opinion]:
    """One opinion for each seat, failures included. `sections` are already masked."""
    seats = members(settings, reviewer) if council else [Seat(reviewer, reviewer)]
    reviewers = {spec: open_reviewer(spec, settings) for spec in {seat.reviewer for seat in seats}}
    executor = Executor(reviewers, settings.timeout, cancel=cancel or threading.Event(), progress=progress)
    results = executor.run(_passes(seats, sections))
    answered = [result for result in results if not _opinion(result).failure]
    if council and answered:
        answers = (fenced("answer", f"{result.of.voice}:\n{result.text}") for result in answered)
        results += executor.run(_passes(devils([result.of.reviewer for result in answered]), sections, *answers))
    return [_opinion(result) for result in results]


def _passes(seats: Sequence[Seat], sections: Sequence[str], *answers: str) -> list[Pass]:
    return [
        Pass(
            title=seat.voice,
            voice=seat.voice,
            reviewer=seat.reviewer,
            instructions=advisor_text("advisor"),
            opening=join(*sections, section("your_task", seat.brief), *answers),
            lane=lane,
            expects="text",
        )
        for lane, seat in enumerate(seats)
    ]


def _opinion(result: Result) -> Opinion:
    if result.problem:
        return Opinion(result.of.voice, failure=visible(result.problem.with_remedy))
    text = visible(result.text.replace("\r\n", "\n").strip())
    return Opinion(result.of.voice, text, "" if text else "The model said nothing.")
