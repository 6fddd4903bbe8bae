"""What masking lets through, and what it costs a reviewer.

With no arguments: random secrets, written in each of many ways. With clones: the share of their lines that are masked.
"""

import argparse
import random
import string
import time
import uuid
from collections import Counter
from pathlib import Path

from benchmarks.harness import table
from benchmarks.trees import text_files
from crossreview_hooks.privacy.mask import warm_up
from crossreview_hooks.privacy.scan import apply_masks, find_masks
from crossreview_hooks.regex import Regex
from tests.privacy.forms import BARE, TELLING

ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "letters and digits": ALNUM,
    "base64": ALNUM + "+/",
    "base64url": ALNUM + "-_",
    "hex": "0123456789abcdef",
    "lower case and digits": string.ascii_lowercase + string.digits,
    "base32": string.ascii_uppercase + "234567",
    "lower case": string.ascii_lowercase,
    "with `!@#$%^&*`": ALNUM + "!@#$%^&*",
    "with all punctuation but quotes and `\\`": ALNUM + "!#$%&()*+,-./:;<=>?@[]^_{|}~",
}
LENGTHS = (12, 16, 20, 24, 32, 40, 64)
FRAGMENT = 6  # a secret has got through if this many of its characters in a row are left
DATA_FILE = Regex(r"lock|\.min\.|\.(?:sum|svg|map|pem|crt|key)$")


def gets_through(form: str, value: str) -> bool:
    data = f"{form}\n"
    encoded = data.replace("§", value).encode()
    masked = apply_masks(encoded, find_masks(encoded)).decode()
    return any(value[start : start + FRAGMENT] in masked for start in range(len(value) - FRAGMENT + 1))


def measure_secrets(count: int, seed: int, *, verbose: bool) -> None:
    rng = random.Random(seed)
    for title, forms in (("a name or position that tells", TELLING), ("nothing but the value", BARE)):
        missed: Counter[tuple[str, int]] = Counter()
        for form in forms.values():
            for _ in range(count):
                values = {(name, n): "".join(rng.choices(ALPHABETS[name], k=n)) for name in ALPHABETS for n in LENGTHS}
                values["UUID", 32] = str(uuid.UUID(bytes=rng.randbytes(16), version=4))
                for cell, value in values.items():
                    if gets_through(form, value):
                        missed[cell] += 1
                        if verbose:
                            print(cell, repr(form.replace("§", value)))
        rows = [[name, *(str(missed[name, length]) for length in LENGTHS)] for name in ALPHABETS]
        rows.append(["UUID", *(str(missed["UUID", 32]) if length == 32 else "" for length in LENGTHS)])
        heading = f"Got through, of {len(forms) * count:,} in each cell: {len(forms)} ways with {title}"
        table(heading, ["Alphabet, and length", *map(str, LENGTHS)], rows)


def measure_clone(clone: Path, *, verbose: bool) -> list[str]:
    lines: Counter[bool] = Counter()
    masked: Counter[bool] = Counter()
    size = 0
    seconds = 0.0
    for path, data in text_files(clone):
        started = time.process_time()
        hits = find_masks(data)
        seconds += time.process_time() - started
        size += len(data)
        is_data = bool(DATA_FILE.search(path))
        lines[is_data] += data.count(b"\n")
        masked[is_data] += sum(b"[MASKED:" in line for line in apply_masks(data, hits).split(b"\n"))
        if verbose and not is_data:
            for hit in hits:
                before = data[max(hit.start - 40, 0) : hit.start].rpartition(b"\n")[2].lstrip()
                print(f"{path} {before + b'>>' + data[hit.start : hit.end][:60]!r}")
    share = masked.total() / lines.total()
    share_of_source = masked[False] / lines[False]
    return [str(clone), f"{lines.total():,}", f"{share:.2%}", f"{share_of_source:.2%}", f"{size / seconds / 1e6:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path)
    parser.add_argument("--count", type=int, default=20, help="values for each way, alphabet and length")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="list what got through, or what is masked")
    arguments = parser.parse_args()
    warm_up()
    if not arguments.clones:
        measure_secrets(arguments.count, arguments.seed, verbose=arguments.verbose)
        return
    rows = [measure_clone(clone, verbose=arguments.verbose) for clone in arguments.clones]
    table("Lines with a mask", ["Clone", "Lines", "Masked", "Without lock, key and minified files", "MB/s"], rows)


if __name__ == "__main__":
    main()
