"""Read the files of a clone, which needs no working tree."""

import subprocess
from collections.abc import Iterator
from pathlib import Path


def text_files(repository: Path) -> Iterator[tuple[str, bytes]]:
    """The path and content of each text file in HEAD."""
    git = ["git", "-C", str(repository)]
    listing = subprocess.check_output([*git, "ls-tree", "-rz", "HEAD"]).split(b"\0")[:-1]
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        assert reader.stdin and reader.stdout
        for row in listing:
            entry, _, path = row.partition(b"\t")
            reader.stdin.write(entry.split()[2] + b"\n")
            reader.stdin.flush()
            header = reader.stdout.readline().split()
            if header[1] == b"missing":
                continue
            data = reader.stdout.read(int(header[2]) + 1)[:-1]
            if header[1] == b"blob" and b"\0" not in data:
                yield path.decode(errors="replace"), data
