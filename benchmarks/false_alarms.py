"""Count the secret findings that real code would get if all of it were added in one change.

With no arguments: the Python files of the installed packages. Otherwise: HEAD of each git repository named.
None of this code should hold a live secret, so every finding is listed as a false alarm.
"""

import argparse
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

from crossreview_hooks.privacy.findings import blocking_leaks
from crossreview_hooks.privacy.mask import warm_up
from crossreview_hooks.privacy.scan import scan

Files = Iterator[tuple[str, bytes]]


def installed_files() -> Files:
    root = Path(sysconfig.get_path("purelib"))
    for path in sorted(root.rglob("*.py")):
        yield str(path.relative_to(root)), path.read_bytes()


def repository_files(repository: Path) -> Files:
    git = ["git", "-C", str(repository)]
    listing = subprocess.check_output([*git, "ls-tree", "-rz", "HEAD"]).split(b"\0")[:-1]
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdin and reader.stdout
        for row in listing:
            entry, _, path = row.partition(b"\t")
            reader.stdin.write(entry.split()[2] + b"\n")
            reader.stdin.flush()
            header = reader.stdout.readline().split()
            if header[1] == b"blob":
                yield path.decode(errors="replace"), reader.stdout.read(int(header[2]) + 1)[:-1]


def measure(name: str, files: Files, *, show_masks: bool) -> None:
    lines = alarms = masks = 0
    seconds = 0.0
    for path, data in files:
        started = time.process_time()
        hits = scan(data, b"benchmark")
        seconds += time.process_time() - started
        blocking = [leak.places[0] for leak in blocking_leaks(path, data, hits, None)]
        lines, alarms, masks = lines + data.count(b"\n"), alarms + len(blocking), masks + len(hits)
        for hit in hits if show_masks else blocking:
            number = data.count(b"\n", 0, hit.start) + 1
            before = data[max(hit.start - 50, 0) : hit.start].rpartition(b"\n")[2].lstrip()
            kind = "alarm" if hit in blocking else "mask"
            print(f"  {kind} {path}:{number} {hit.label}: {before + b'>>' + data[hit.start : hit.end][:50]!r}")
    rate = alarms / max(lines, 1) * 100_000
    print(f"{name}: {lines:,} lines, {alarms} alarms ({rate:.2f} per 100k lines), {masks} masks, {seconds:.1f} s CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", type=Path)
    parser.add_argument("--masks", action="store_true", help="also list what is masked without blocking")
    arguments = parser.parse_args()
    warm_up()
    for repository in arguments.repositories:
        measure(str(repository), repository_files(repository), show_masks=arguments.masks)
    if not arguments.repositories:
        measure("installed packages", installed_files(), show_masks=arguments.masks)


if __name__ == "__main__":
    main()
