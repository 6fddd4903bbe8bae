"""No text can stall the scan. benchmarks/scan_fuzz.py tries many more patterns, and larger ones."""

import json
import time

import pytest

from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.policy import effect_of
from crossreview_hooks.privacy.scan import apply_masks, find_masks, find_secrets
from tests.privacy.fakes import chars, token
from tests.privacy.hostile import hostile_text

BOUND = 10  # seconds of CPU, many times what any of these takes


def check_in_time(text):
    data = text.encode()
    started = time.process_time()
    masked = apply_masks(data, find_masks(data))
    assert time.process_time() - started < BOUND
    assert masked.count(b"\n") == data.count(b"\n")


@pytest.mark.slow
def test_repeated_pieces_of_secrets():
    for seed in range(80):
        check_in_time(hostile_text(seed, 20_000))


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"passage": "A line of an ordinary paragraph.\n" * 20_000}),
        "password" * 100_000,
        'password="' + "\\" * 500_000,
        "-eyJ" * 200_000,
        "://a" * 200_000,
        "mysql " * 20_000,
        "a" * 1_000_000,
        (chars(64) + "\n") * 5000,
    ],
    ids=lambda text: text[:12],
)
@pytest.mark.slow
def test_large_runs_that_a_backtracking_engine_would_try_from_every_start(text):
    check_in_time(text)


def test_a_hostile_path():
    (hit,) = find_secrets(f'secret = "{token()[4:]}"'.encode())
    for seed in range(40):
        started = time.process_time()
        effect_of(hit, hostile_text(seed, 4000))
        assert time.process_time() - started < 1


def test_masking_hostile_text_twice_changes_nothing_more():
    for seed in range(400):
        once = mask_text(hostile_text(seed, 200))
        assert mask_text(once) == once, seed
