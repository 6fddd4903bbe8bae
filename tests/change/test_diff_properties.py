"""Whatever bytes two files hold, their parsed diff turns one into the other, whole or in parts."""

import random
import re

import pytest

from crossreview_hooks.change.diff import changed_files, read_patches
from crossreview_hooks.review.parts import into_parts

PIECES = [
    b"a",
    b"b",
    b" ",
    b"\n",
    b"\n",
    b"\n",
    b"\r",
    b"\r\n",
    b"\0",
    b"\x0c",
    b"\xff",
    "é\u2028".encode(),
    b"+",
    b"-",
]
PIECES += [b"\ndiff --git a/0 b/0\n", b"\n@@ -1 +1 @@\n", b"\n-- a/f\n++ b/f\n", b"\n\\ No newline at end of file\n"]


def text_lines(content):
    return content.decode(errors="backslashreplace").removesuffix("\n").split("\n") if content else []


@pytest.mark.parametrize("seed", range(4))
def test_a_parsed_diff_rebuilds_the_new_file(project, repo, seed):
    chance = random.Random(seed)
    old = {f"f{n}": chance.choices(PIECES, k=chance.randrange(120)) for n in range(150)}
    new = {
        name: [chance.choice(PIECES) if chance.random() < 0.08 else p for p in pieces] for name, pieces in old.items()
    }
    old, new = ({name: b"".join(pieces) for name, pieces in side.items()} for side in (old, new))
    base, head = project.commit(old), project.commit(new)
    patches = read_patches(repo, changed_files(repo, base, head), context=seed)
    assert {patch.file.path for patch in patches} == {name for name in old if old[name] != new[name]}
    for patch in patches:
        removed = {line.number: line.text for line in patch.lines("-")}
        before = dict(enumerate(text_lines(old[patch.file.path]), 1))
        assert removed.items() <= before.items()
        rebuilt = [text for number, text in before.items() if number not in removed]
        for line in patch.lines("+"):
            rebuilt.insert(line.number - 1, line.text)
        assert rebuilt == text_lines(new[patch.file.path])


@pytest.mark.parametrize("seed", range(3))
def test_parts_keep_every_line_at_its_number_within_the_budget(project, repo, seed):
    chance = random.Random(seed)
    old = {f"d{n % 3}/f{n}.py": [f"f{n} {i}" for i in range(chance.choice([3, 40, 4000]))] for n in range(12)}
    new = {name: [f"new {line}" if chance.random() < 0.3 else line for line in lines] for name, lines in old.items()}
    base, head = (
        project.commit({name: "\n".join(lines) + "\n" for name, lines in side.items()}) for side in (old, new)
    )
    added = {}
    for part in into_parts(read_patches(repo, changed_files(repo, base, head))):
        assert len(part.diff.encode()) <= 32_000
        for line in part.diff.splitlines():
            if line.startswith("+++"):
                path = line[6:]
            elif start := re.match(r"@@ \S+ \+(\d+)", line):
                number = int(start[1])
            elif line[0] in "+ ":
                if line[0] == "+":
                    added[path, number] = line[1:]
                number += 1
    assert added == {(name, n): line for name, lines in new.items() for n, line in enumerate(lines, 1) if "new" in line}
