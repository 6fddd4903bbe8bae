"""Count the results: rates and means with their intervals, and whether a difference is more than noise."""

import math
import random
import statistics
from collections.abc import Sequence
from typing import get_args

from crossreview_hooks.evaluation.records import CaseReport, Comparison, Cost, Mean, Measure, Rate, Result, Summary

NOT_COUNTED = ("failed", "unscored", "pending")
_ERROR = 0.05  # how often an interval may miss, or noise be taken for a difference
_Z = statistics.NormalDist().inv_cdf(1 - _ERROR / 2)
_RESAMPLES = 2000


def summarise(cases: Sequence[CaseReport], position: int, name: str) -> Summary:
    """`position` is that of the candidate's result in each case."""
    results = [case.results[position] for case in cases]
    sure = [case.results[position] for case in cases if not case.less_sure]
    reviewers = [result.reviewer for result in results if result.reviewer and result.cost]
    return Summary(
        name=name,
        reviewers=tuple(dict.fromkeys(reviewer.label for reviewer in reviewers)),
        found=rate(_values(results, "found")),
        found_of_sure=rate(_values(sure, "found")),
        caught=rate(_values(results, "caught")),
        ordinary_blocked=rate(_values(results, "ordinary_blocked")),
        requests=mean(_values(results, "requests")),
        tokens=mean(_values(results, "tokens")),
        seconds=mean(_values(results, "seconds")),
        total=sum((result.cost for result in results if result.cost), Cost()),
        not_counted=sum(result.status in NOT_COUNTED for result in results),
        notes=tuple(dict.fromkeys(note for reviewer in reviewers for note in reviewer.notes)),
    )


def compare(cases: Sequence[CaseReport], position: int) -> list[Comparison]:
    """A candidate against the first, on each measure that both have for some case."""
    comparisons = []
    for measure in get_args(Measure):
        differences = []
        for case in cases:
            ours, theirs = _value(case.results[position], measure), _value(case.results[0], measure)
            if ours is not None and theirs is not None:
                differences.append(ours - theirs)
        if not differences:
            continue
        higher = sum(difference > 0 for difference in differences)
        lower = sum(difference < 0 for difference in differences)
        p_value = sign_test(higher, lower)
        comparison = Comparison(
            candidate=cases[0].results[position].candidate,
            against=cases[0].results[0].candidate,
            measure=measure,
            cases=len(differences),
            higher=higher,
            lower=lower,
            p_value=round(p_value, 4),
            within_noise=p_value >= _ERROR,
        )
        comparisons.append(comparison)
    return comparisons


def rate(outcomes: Sequence[float]) -> Rate:
    """With Wilson's interval, which holds for few cases and at 0% and 100%."""
    count, total = int(sum(outcomes)), len(outcomes)
    if not total:
        return Rate(0, 0, None)
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return Rate(count, total, (round(max(centre - margin, 0), 4), round(min(centre + margin, 1), 4)))


def mean(values: Sequence[float]) -> Mean:
    """With a bootstrap interval, since a few large reviews make costs far from normal."""
    if not values:
        return Mean(None, None)
    average = round(statistics.fmean(values), 2)
    if len(values) == 1:
        return Mean(average, None)
    chance = random.Random(0)  # the same results give the same report
    means = sorted(statistics.fmean(chance.choices(values, k=len(values))) for _ in range(_RESAMPLES))
    tail = int(_RESAMPLES * _ERROR / 2)
    return Mean(average, (round(means[tail], 2), round(means[-1 - tail], 2)))


def sign_test(higher: int, lower: int) -> float:
    """The chance that a fair coin splits the cases that differ at least this unevenly, either way."""
    tosses = higher + lower
    ways = sum(math.comb(tosses, heads) for heads in range(min(higher, lower) + 1))
    return min(2 * ways / (1 << tosses), 1.0)


def _values(results: Sequence[Result], measure: Measure) -> list[float]:
    values = [_value(result, measure) for result in results]
    return [value for value in values if value is not None]


def _value(result: Result, measure: Measure) -> float | None:
    """None where the result says nothing about the measure, as a failure does not."""
    if measure == "found":
        return {"caught": 1, "found": 1, "missed": 0}.get(result.status)
    if measure == "caught":
        return {"caught": 1, "found": 0, "missed": 0}.get(result.status)
    if measure == "ordinary_blocked":
        return {"blocked": 1, "passed": 0}.get(result.status)
    if not result.cost:
        return None
    value: float = getattr(result.cost, measure)
    return value
