"""Clone the GitHub repositories that a manifest's `repo` column names, as CLONES/<owner>+<name>/repo.

    python -m benchmarks.clones MANIFEST CLONES

A clone that is there already is left as it is. The clones have no working tree, and nothing in them is run.
"""

import argparse
import csv
import subprocess
import sys
from pathlib import Path


def clone_all(manifest: Path, clones: Path) -> None:
    with manifest.open(encoding="utf-8-sig", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        names = sorted({row["repo"] for row in rows})
    for name in names:
        clone = clones / name.replace("/", "+") / "repo"
        if clone.exists():
            continue
        # Git removes a clone that fails or is interrupted, so one that exists is whole.
        if subprocess.run(["git", "clone", "--bare", "--", f"https://github.com/{name}.git", clone]).returncode:
            sys.exit(f"Could not clone {name}. Run this again to go on from there.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("clones", type=Path)
    arguments = parser.parse_args()
    clone_all(arguments.manifest, arguments.clones)
