"""The statistics, against values from published tables."""

import pytest

from crossreview_hooks.evaluation.figures import mean, rate, sign_test


@pytest.mark.parametrize(("count", "total", "interval"), [(8, 10, (0.4902, 0.9433)), (0, 10, (0, 0.2775))])
def test_a_rate_has_wilsons_interval(count, total, interval):
    assert rate([1] * count + [0] * (total - count)).interval == interval


@pytest.mark.parametrize(("higher", "lower", "chance"), [(0, 0, 1), (5, 0, 0.0625), (0, 6, 0.03125), (9, 1, 0.0215)])
def test_the_sign_test(higher, lower, chance):
    assert sign_test(higher, lower) == pytest.approx(chance, abs=0.0001)


def test_a_mean_has_an_interval_only_with_several_values():
    assert (mean([]).mean, mean([3]).interval) == (None, None)
    low, high = mean(range(101)).interval  # the standard error is 2.9
    assert (low, high) == pytest.approx((44.3, 55.7), abs=0.6)
