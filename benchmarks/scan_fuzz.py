"""Look for text on which the secret scan is slow, or slows down faster than the text grows."""

import argparse
import time

from crossreview_hooks.privacy.mask import mask_text, warm_up
from crossreview_hooks.privacy.scan import apply_masks, find_masks
from tests.privacy.hostile import hostile_text

SMALL = 25_000
LARGE = 400_000
WORTH_A_SECOND_LOOK = 0.02  # seconds for the small size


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
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    warm_up()
    seeds = range(arguments.first, arguments.first + arguments.count)
    small = {seed: seconds_for(seed, SMALL) for seed in seeds}
    slowest = sorted(small, key=small.__getitem__, reverse=True)[:15]
    middling = [seed for seed in seeds if small[seed] > WORTH_A_SECOND_LOOK and seed not in slowest][:25]
    large = {seed: seconds_for(seed, LARGE) for seed in slowest + middling}
    print(f"{len(small):,} patterns. The text grows {LARGE // SMALL} times, to {LARGE // 1000} kB.")
    for seed in sorted(large, key=large.__getitem__, reverse=True)[:10]:
        growth = large[seed] / small[seed]
        print(f"  seed {seed}: {large[seed]:.1f} s, {growth:.0f} times as long: {hostile_text(seed, 60)[:90]!r}")
    print(f"The most that any grew: {max(large[seed] / small[seed] for seed in large):.0f} times.")


if __name__ == "__main__":
    main()
