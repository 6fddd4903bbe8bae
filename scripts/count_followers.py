"""Write the table with which the secret scan tells random text from code and words.

Give it clones of repositories in many languages. docs/benchmarks.md names the ones that the present table came from.
"""

import argparse
import math
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.trees import text_files
from crossreview_hooks.privacy.randomness import FOLLOWERS_FILE, folded
from crossreview_hooks.regex import Regex

LEAST_COUNT = 6
UNSEEN_COUNT = 20  # so that what follows a rare pair is never taken for certain
LONGEST_WORD = 80
DATA_FILE = Regex(r"lock|\.min\.|\.(?:sum|svg|map|pem|crt)$")
ENCODED_DATA = Regex(rb"[a-zA-Z]0[a-zA-Z0]*[a-zA-Z]0[a-zA-Z0]{6}")


def distinct_words(repository: Path) -> set[bytes]:
    words = set()
    for path, data in text_files(repository):
        if not DATA_FILE.search(path):
            words.update(folded(data).split())
    return {word for word in words if word.isascii() and len(word) <= LONGEST_WORD and not ENCODED_DATA.search(word)}


def row(context: bytes, followers: Counter[bytes]) -> bytes:
    """The context, the characters that follow it, and for each of them one hex digit: its cost in bits."""
    listed = sorted(character for character, count in followers.items() if count >= LEAST_COUNT)
    total = followers.total() + UNSEEN_COUNT
    costs = [min(round(math.log2(total / followers[character])), 15) for character in listed]
    digits = b"".join(b"%x" % cost for cost in costs)
    return b"%s\t%s\t%s\n" % (context, b"".join(listed), digits) if listed else b""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    triples: Counter[bytes] = Counter()
    for repository in parser.parse_args().repositories:
        for word in distinct_words(repository):
            padded = b"  " + word
            triples.update({padded[start : start + 3] for start in range(len(word))})
    table: dict[bytes, Counter[bytes]] = defaultdict(Counter)
    for triple, count in triples.items():
        if triple.decode().isprintable():
            table[triple[:2]][triple[2:]] += count
            table[triple[1:2]][triple[2:]] += count
    FOLLOWERS_FILE.write_bytes(b"".join(row(context, table[context]) for context in sorted(table)))


if __name__ == "__main__":
    main()
