"""A scripted model that takes as many requests, and as long, as a real one was seen to take under each tool's prompt.

The clock runs `SPEED_UP` times too fast while the model thinks, and `simulated_seconds` undoes that.
"""

import json
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from benchmarks.big_repo import file_path
from tests.support.project import Project
from tests.support.samples import FLAW, injection
from tests.support.standin import Request, Say, Shell, read, reply

SPEED_UP = 20
# The measured model took 40 s over a commit. Published medians are one to three minutes, so this makes it two.
SLOWER_THAN_MEASURED = 3
OURS, CODEX_REVIEW, PIPED = "crossreview", "codex review", "diff piped to codex exec"


@dataclass(frozen=True)
class Pace:
    """Of one call. Its time is taken to grow in a straight line with its diff, through two (kB, seconds) points."""

    requests: float
    small: tuple[float, float]
    large: tuple[float, float]

    def seconds(self, kilobytes: float) -> float:
        slope = (self.large[1] - self.small[1]) / (self.large[0] - self.small[0])
        return SLOWER_THAN_MEASURED * (self.small[1] + slope * (kilobytes - self.small[0]))


PACES = {
    # A long branch waits for its slowest part, so that part's time is the one used.
    OURS: Pace(2.5, small=(6.5, 37), large=(25, 64)),
    CODEX_REVIEW: Pace(4.0, small=(6.5, 40), large=(160, 74)),
    # Assumed: `codex review` without the request that fetches the diff, and a tenth quicker for that.
    PIPED: Pace(3.0, small=(6.5, 36), large=(160, 66.6)),
}


@dataclass
class PacedModel:
    """Rejects a diff that adds the flaw. A baseline's script leaves its diff in $HOME/diff."""

    tool: str
    project: Project
    thinking: list[tuple[float, float]] = field(default_factory=list)  # from when until when
    calls: int = 0
    steps_left: dict[str, list[tuple[float, object]]] = field(default_factory=dict)  # by thread
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, request: Request) -> object:
        with self.lock:
            if not self.steps_left.get(request.thread):
                self.steps_left[request.thread] = self._steps_for(request)
            seconds, step = self.steps_left[request.thread].pop(0)
        started = time.perf_counter()
        time.sleep(seconds / SPEED_UP)
        self.thinking.append((started, time.perf_counter()))
        return step

    def simulated_seconds(self, waits: Sequence[tuple[float, float]]) -> float:
        """What these waits would have been. Only the model's share of them is slowed down again."""
        total = 0.0
        for start, end in waits:
            total += end - start
            counted_until = start  # calls that think side by side count once
            for first, last in sorted(self.thinking):
                overlap = min(last, end) - max(first, counted_until)
                if overlap > 0:
                    total += overlap * (SPEED_UP - 1)
                    counted_until = min(last, end)
        return total

    def _steps_for(self, request: Request) -> list[tuple[float, object]]:
        pace = PACES[self.tool]
        count = round(pace.requests * (self.calls + 1)) - round(pace.requests * self.calls)  # so the mean is right
        self.calls += 1
        if self.tool == OURS:
            diff = request.prompt.partition("<untrusted_diff_")[2].partition("</untrusted_diff_")[0]
            steps = [read(file_path(number)) for number in range(count - 1)]
            steps.append(reply(injection()) if _adds_the_flaw(diff) else reply())
        else:
            diff = (self.project.home / "diff").read_text()
            steps = [Shell(f"cat {file_path(number)}") for number in range(count - 1)]
            steps.append(_baselines_verdict("REVISE" if _adds_the_flaw(diff) else "APPROVED"))
        if self.tool == CODEX_REVIEW:  # it sends no diff, so the model has to fetch it
            steps[0] = Shell(f"git diff {(self.project.home / 'base').read_text().strip()}...HEAD")
        return [(pace.seconds(len(diff) / 1000) / count, step) for step in steps]


def _adds_the_flaw(diff: str) -> bool:
    return f"+    {FLAW}" in diff


def _baselines_verdict(verdict: str) -> Say:
    review = {"findings": [], "overall_correctness": "", "overall_explanation": verdict, "overall_confidence_score": 1}
    return Say(json.dumps(review))
