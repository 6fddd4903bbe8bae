"""Look for text on which the secret scan is slow, or slows down faster than the text grows."""

import argparse
import time

from crossreview_hooks.privacy.mask import mask_text, warm_up
from crossreview_hooks.privacy.scan import apply_masks, find_masks
from tests.privacy.hostile import hostile_text

SMALL = 50_000
LARGE = 400_000


def seconds_for(seed: int, size: int) -> float:
    text = hostile_text(seed, size)
    data = text.encode()
    started = time.process_time()
    masked = apply_masks(data, find_masks(data))
    mask_text(text)
    assert masked.count(b"\n") == data.count(b"\n"), seed
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    warm_up()
    seconds = {}
    growth = {}
    for seed in range(arguments.first, arguments.first + arguments.count):
        small = seconds_for(seed, SMALL)
        seconds[seed] = seconds_for(seed, LARGE)
        growth[seed] = seconds[seed] / small
    print(f"{len(seconds):,} patterns, at {SMALL // 1000} kB and at {LARGE // SMALL} times that.")
    for title, figures in (("The slowest", seconds), ("Those that grew most", growth)):
        print(title)
        for seed in sorted(figures, key=figures.__getitem__, reverse=True)[:5]:
            sample = hostile_text(seed, 60)[:90]
            print(f"  seed {seed}: {seconds[seed]:.2f} s, {growth[seed]:.0f} times as long: {sample!r}")


if __name__ == "__main__":
    main()
