"""Feed a parser random and repetitive text, to find crashes and time that grows faster than the input."""

import gc
import os
import random
import signal
import time
from collections.abc import Callable
from typing import NamedTuple

import pytest

from crossreview_hooks.errors import CrossreviewError

EFFORT = int(os.environ.get("FUZZ_EFFORT", "1"))  # multiplies the number of inputs and their length
SEED = os.environ.get("FUZZ_SEED", "0")
HOLE = "<HOLE>"  # in a frame: where the generated text goes
COUNTER = "<N>"  # in a piece: a number that differs in each repetition

_AWKWARD = ["\n", "\r", " ", "a", "é", "語", "\0", "\ufeff", "\udce9"]  # every parser gets these pieces too
_GROWTH = 16  # the long text is this many times the short one, so quadratic time is 256 times as much
_ALLOWED_GROWTH = 4 * _GROWTH
_TOO_QUICK_TO_JUDGE = 0.05  # all times are seconds of CPU, which a busy machine hardly changes
_HANG = 20 * EFFORT


class Parser(NamedTuple):
    run: Callable[[str], object]
    pieces: list[str]  # the tokens of its language
    frames: tuple[str, ...] = (HOLE,)  # valid text around them, so that they get past the first check
    length: int = 24_000  # of the long text
    refuses_with: type[Exception] = CrossreviewError


def check_never_crashes(parser):
    choose = random.Random(SEED)
    for _ in range(150 * EFFORT**2):
        pieces = choose.choices(parser.pieces + _AWKWARD, k=choose.randrange(12))
        text = choose.choice(parser.frames).replace(HOLE, "".join(pieces).replace(COUNTER, "1"))
        _cpu_seconds(parser, text)


def check_linear(parser):
    length = parser.length * EFFORT
    for frame, unit in _repetitions(parser):
        short = frame.replace(HOLE, _repeated(unit, length // _GROWTH))
        long = frame.replace(HOLE, _repeated(unit, length))
        if all(_grows_too_fast(parser, short, long) for _attempt in range(3)):
            pytest.fail(f"time grows faster than the text, for {unit!r} repeated in {frame!r}")


def _repetitions(parser):
    """Each piece alone, and some short runs of pieces."""
    choose = random.Random(SEED)
    units = list(parser.pieces)
    for _ in range(4 * EFFORT):
        units.append("".join(choose.choices(parser.pieces + _AWKWARD, k=choose.randint(2, 4))))
    for unit in units:
        for frame in choose.sample(parser.frames, min(EFFORT, len(parser.frames))):
            yield frame, unit


def _repeated(unit, length):
    return "".join(unit.replace(COUNTER, str(number)) for number in range(length // len(unit) + 1))


def _grows_too_fast(parser, short, long):
    long_seconds = _cpu_seconds(parser, long)
    return long_seconds > _TOO_QUICK_TO_JUDGE and long_seconds > _ALLOWED_GROWTH * _cpu_seconds(parser, short)


def _cpu_seconds(parser, text):
    def give_up(*_):
        pytest.fail(f"no answer in {_HANG} s for {text[:200]!r}")

    earlier_handler = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, _HANG)
    gc.disable()  # a collection's cost is that of the whole test run's objects
    started = time.thread_time()
    try:
        parser.run(text)
    except parser.refuses_with:
        pass
    except Exception as error:
        error.add_note(f"The text began: {text[:400]!r}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, earlier_handler)
        seconds = time.thread_time() - started
        gc.enable()
    return seconds
