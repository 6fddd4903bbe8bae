"""Fit excerpts into a budget, and write them out with no line twice."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from crossreview_hooks.context.related.outline import Source
from crossreview_hooks.text import one_line, visible

Lines = Mapping[str, set[int]]  # line numbers, by path

_LINE_CHARS = 300
_HEADING_BYTES = 24  # besides its path and label


class Excerpt(NamedTuple):
    source: Source
    lines: tuple[int, ...]
    score: float
    label: str  # why it is shown


def best_first(excerpts: Iterable[Excerpt], known: Lines) -> list[Excerpt]:
    """Size counts against an excerpt, but less than in proportion, or only scraps would be chosen."""

    def worth(excerpt: Excerpt) -> float:
        size = cost(excerpt, known.get(excerpt.source.path, set()))
        return float(excerpt.score / (size + 500) ** 0.5)

    return sorted(excerpts, key=worth, reverse=True)


def fit(excerpts: Iterable[Excerpt], known: Lines, budget: int) -> list[Excerpt]:
    """Those that fit, taken in order. Each is cut down to the lines that are neither known nor in an earlier one."""
    taken = {path: set(numbers) for path, numbers in known.items()}
    chosen = []
    for excerpt in excerpts:
        numbers = taken.setdefault(excerpt.source.path, set())
        size = cost(excerpt, numbers)
        if 0 < size <= budget:
            lines = tuple(number for run in _new_runs(excerpt, numbers) for number in run)
            chosen.append(excerpt._replace(lines=lines))
            numbers.update(lines)
            budget -= size
    return chosen


def cost(excerpt: Excerpt, known: set[int]) -> int:
    """No less than the bytes that it would add."""
    heading = _HEADING_BYTES + len(one_line(excerpt.source.path + excerpt.label).encode())
    size = 0
    for run in _new_runs(excerpt, known):
        size += heading + len(_body(excerpt.source, run).encode())
    return size


def render(excerpts: Sequence[Excerpt]) -> str:
    """File by file, the best first. Each line of code is indented by a space, so that none can pose as a heading."""
    labels: dict[str, dict[int, str]] = {}
    sources = {}
    for excerpt in excerpts:
        sources[excerpt.source.path] = excerpt.source
        labels.setdefault(excerpt.source.path, {}).update(dict.fromkeys(excerpt.lines, excerpt.label))
    pieces = []
    for path, label_of in labels.items():
        for run in runs_of(label_of):
            why = ", ".join(dict.fromkeys(label_of[number] for number in run))
            pieces.append(one_line(f"== {path}:{run[0]}-{run[-1]} {why}") + "\n")
            pieces.append(_body(sources[path], run))
    return "".join(pieces)


def runs_of(numbers: Iterable[int]) -> list[range]:
    runs: list[range] = []
    for number in sorted(set(numbers)):
        if runs and runs[-1].stop == number:
            runs[-1] = range(runs[-1].start, number + 1)
        else:
            runs.append(range(number, number + 1))
    return runs


def _new_runs(excerpt: Excerpt, known: set[int]) -> Iterator[range]:
    """A run of blank lines and brackets is not worth a heading."""
    for run in runs_of(set(excerpt.lines) - known):
        if any(excerpt.source.line(number).strip(" \t{}()[];,") for number in run):
            yield run


def _body(source: Source, run: range) -> str:
    rows = []
    for number in run:
        line = source.line(number)
        if len(line) > _LINE_CHARS:
            line = f"{line[:_LINE_CHARS]} [cut]"
        rows.append(f" {line}\n")
    return visible("".join(rows))
