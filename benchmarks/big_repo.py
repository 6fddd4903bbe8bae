"""Build a large repository quickly, the same one every time."""

import random
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

_NOUNS = ("order", "cart", "refund", "invoice", "customer", "parcel", "coupon", "session", "stock", "review")


def file_path(number: int) -> str:
    return f"src/area_{number // 1000}/part_{number // 50 % 20}/module_{number}.py"


def file_text(number: int, version: int = 0) -> str:
    """About 1.5 kB of plausible code, different for each file. A new version changes one line."""
    rng = random.Random(number)
    functions = (
        f"def total_{noun}_{index}({noun}s, key=None):\n"
        f'    """Add up the {noun}s that are still open."""\n'
        f"    chosen = [item for item in sorted({noun}s, key=key) if item.state != {rng.randrange(100)}]\n"
        f"    return sum(item.amount for item in chosen)\n\n\n"
        for index, noun in enumerate(rng.choices(_NOUNS, k=7))
    )
    return f"{''.join(functions)}VERSION = ({number}, {version})\n"


def make_big_repo(path: Path, files: int = 50_000, commits: int = 300, *, checkout: bool = True) -> None:
    """`main` holds the files, and `feature` adds the commits, each changing one file. HEAD is on `feature`."""
    git = ["git", "-C", str(path)]
    subprocess.run(["git", "init", "-q", "-b", "feature", str(path)], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(_stream(files, commits)).encode(), check=True)
    if checkout:
        subprocess.run([*git, "reset", "-q", "--hard"], check=True)


def _stream(files: int, commits: int) -> Iterator[str]:
    yield _commit("main", 0, "Start")
    yield from (_file(number, 0) for number in range(files))
    yield "reset refs/heads/feature\nfrom refs/heads/main\n"
    for version in range(1, commits + 1):
        yield _commit("feature", version, f"Change {version}") + _file(version * 157 % files, version)


def _commit(branch: str, minute: int, message: str) -> str:
    committer = f"Test <test@example.invalid> {1_700_000_000 + 60 * minute} +0000"
    return f"commit refs/heads/{branch}\ncommitter {committer}\ndata {len(message)}\n{message}\n"


def _file(number: int, version: int) -> str:
    text = file_text(number, version)
    return f"M 100644 inline {file_path(number)}\ndata {len(text)}\n{text}\n"


if __name__ == "__main__":
    make_big_repo(Path(sys.argv[1]))
