"""Which files differ between two trees, and how."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from crossreview_hooks.change.objects import about_trees, fetch_missing, fetch_trees_with_parents, one_a_line, sizes
from crossreview_hooks.change.process import NO_FETCH, failure, start_git
from crossreview_hooks.change.records import PLAIN_FILE, SUBMODULE, FileChange, Hunk, Line, Patch, TreeEntry
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import TooLargeError

_RAW = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
_RENAMES = ("-M", "-l1000")
_PATCH = ("-p", "--text", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short")
_SECTION = b"\ndiff --git a/"  # no line of a hunk can start like this


def changed_files(repo: Repo, base: str, head: str, *, renames: bool = True) -> tuple[FileChange, ...]:
    if base == head:
        return ()
    command = list(_RAW)
    if renames:
        command += _RENAMES
    fields = _fields(about_trees(repo, command, base, head))
    return tuple(_file_change(header, fields) for header in fields)


def files_by_commit(repo: Repo, commits: Sequence[str], *, renames: bool = True) -> dict[str, list[FileChange]]:
    """What each commit changes. For a merge: the files that differ from every parent, against the first."""
    if not commits:
        return {}
    command = list(_RAW)
    if renames:
        command += _RENAMES
    if repo.is_partial and renames:
        fetch_missing(repo, _compared_for_renames(files_by_commit(repo, commits, renames=False)))
    elif repo.is_partial:
        fetch_trees_with_parents(repo, commits)
    fields = _fields(repo.git(*command, "--stdin", "--root", "-c", stdin=one_a_line(commits)))
    files: dict[str, list[FileChange]] = {}
    current: list[FileChange] = []
    for field in fields:
        if field.startswith(b":"):
            current.append(_file_change(field, fields))
        else:
            current = files.setdefault(field.decode(), [])
    return files


def _compared_for_renames(by_commit: dict[str, list[FileChange]]) -> list[str]:
    """The blobs that git would download commit by commit, to match what each adds with what it deletes."""
    blobs: list[str] = []
    for files in by_commit.values():
        added = [blob for file in files if file.status == "A" for blob in file.blobs]
        deleted = [blob for file in files if file.status == "D" for blob in file.blobs]
        if added and deleted:
            blobs += set(added) ^ set(deleted)  # a file that only moves is matched by its id
    return blobs


def _fields(output: bytes) -> Iterator[bytes]:
    return iter(output.split(b"\0")[:-1])


def _file_change(header: bytes, fields: Iterator[bytes]) -> FileChange:
    """The header has a colon for each parent, the modes and the blobs of the parents and the result, and the status."""
    parents = header.count(b":")
    *words, status = header.decode().lstrip(":").split()
    modes = words[: parents + 1]
    blobs = words[parents + 1 :]
    path = old_path = next(fields)
    if status.startswith("R") and parents == 1:
        path = next(fields)
    return FileChange(
        status=cast(Any, status[0]),
        path=path.decode(errors="backslashreplace"),
        old_path=old_path.decode(errors="backslashreplace"),
        raw_path=path,
        raw_old_path=old_path,
        mode=modes[-1],
        old_mode=modes[0],
        blob=_unless_zeros(blobs[-1]),
        old_blob=_unless_zeros(blobs[0]),
    )


def _unless_zeros(blob: str) -> str | None:
    if not blob.strip("0"):
        return None
    return blob


def read_patches(
    repo: Repo, files: Sequence[FileChange], *, context: int = 3, max_bytes: int | None = None
) -> list[Patch]:
    """The hunks of each file, in order.

    The blobs are compared under the names 0, 1, 2…, so that no attribute, odd name or argument limit can touch them.
    """
    if not files:
        return []
    old, new = _numbered_trees(repo, [file.old_entry for file in files], [file.entry for file in files])
    arguments = ("diff-tree", *_PATCH, "--ignore-submodules=none", f"-U{context}", old, new, "--")
    with start_git(*arguments, cwd=repo.root, env=repo.env) as process:
        assert process.stdout and process.stderr
        if max_bytes is None:
            output = process.stdout.read()
        else:
            output = process.stdout.read(max_bytes + 1)
            if len(output) > max_bytes:
                raise TooLargeError(f"The diff of {len(files):,} files is over {max_bytes // 1000:,} kB.")
        if process.wait():
            raise failure(process.stderr.read(), process.returncode)
    hunks: list[list[Hunk]] = [[] for _ in files]
    for section in (b"\n" + output).split(_SECTION)[1:]:
        number, _, rest = section.partition(b" ")
        hunks[int(number)] += parse_hunks(rest.removesuffix(b"\n") + b"\n")
    return [Patch(file, tuple(found)) for file, found in zip(files, hunks, strict=True)]


class ChangedSpan(NamedTuple):
    """Lines that differ, as the bounds of a slice of each side."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def changed_spans(repo: Repo, pairs: Sequence[tuple[str, str]]) -> dict[tuple[str, str], list[ChangedSpan]]:
    """Where each pair of blobs differs."""
    pairs = list(dict.fromkeys(pairs))
    old_side = [(PLAIN_FILE, blob) for blob, _ in pairs]
    new_side = [(PLAIN_FILE, blob) for _, blob in pairs]
    old, new = _numbered_trees(repo, old_side, new_side)
    output = repo.git("diff-tree", *_PATCH, "-U0", "--inter-hunk-context=0", old, new, "--")
    spans: dict[tuple[str, str], list[ChangedSpan]] = {pair: [] for pair in pairs}
    for section in (b"\n" + output).split(_SECTION)[1:]:
        number, _, rest = section.partition(b" ")
        for hunk in rest.split(b"\n@@ ")[1:]:
            old_lines, new_lines, _ = hunk.split(b" ", 2)
            spans[pairs[int(number)]].append(ChangedSpan(*_bounds(old_lines), *_bounds(new_lines)))
    return spans


def _bounds(lines: bytes) -> tuple[int, int]:
    """From `-12,3` or `+12`. With a count of 0, the number is that of the line before."""
    number, _, count = lines[1:].partition(b",")
    length = int(count or 1)
    start = int(number) - 1 if length else int(number)
    return start, start + length


def parse_hunks(section: bytes) -> list[Hunk]:
    """Parse one file's part of a patch. Lines end at "\\n" alone: a lone CR or a form feed is content."""
    from unidiff.patch import PatchSet  # 1.5 ms, which a replay is spared

    start = section.find(b"\n@@ ")
    if start < 0:
        return []
    (parsed,) = PatchSet("--- a/f\n+++ b/f" + section[start:].decode(errors="backslashreplace"))
    hunks = []
    for hunk in parsed:
        lines = []
        for line in hunk:
            number = line.target_line_no or line.source_line_no or 0
            lines.append(Line(line.line_type, number, line.value.removesuffix("\n")))
        hunks.append(Hunk(hunk.source_start, hunk.target_start, hunk.section_header.strip(), tuple(lines)))
    return hunks


def _numbered_trees(repo: Repo, old: Sequence[TreeEntry | None], new: Sequence[TreeEntry | None]) -> list[str]:
    rows = [*_numbered_rows(old), "", *_numbered_rows(new), ""]  # a blank line ends each tree
    return repo.text("mktree", "--missing", "--batch", stdin=one_a_line(rows)).split()


def _numbered_rows(entries: Sequence[TreeEntry | None]) -> list[str]:
    rows = []
    for number, entry in enumerate(entries):
        if not entry:
            continue
        mode, blob = entry
        if mode == SUBMODULE:
            rows.append(f"{SUBMODULE} commit {blob}\t{number}")
        else:
            rows.append(f"{PLAIN_FILE} blob {blob}\t{number}")
    return rows


def differences(repo: Repo, trees: Sequence[str], target: str) -> dict[str, list[str]]:
    """The paths in which the target differs from each tree, in one call. A tree that is gone is left out."""
    present = list(sizes(repo, trees, fetch=False))
    if not present:
        return {}
    request = one_a_line(f"{tree} {target}" for tree in present)
    # Without -z, git quotes odd names, so that every record is one line. They only serve to rank the trees.
    arguments = ("-c", "core.quotePath=false", "diff-tree", "-r", "--raw", *_RENAMES, "--stdin")
    paths: dict[str, list[str]] = {}
    current: list[str] = []
    for row in repo.text(*arguments, stdin=request, env=NO_FETCH, ok=(0, 128)).split("\n"):
        if row.startswith(":"):
            current.append(row.rpartition("\t")[2])
        elif row:
            current = []
            paths[row.split()[0]] = current
    return paths


def line_counts(repo: Repo, base: str, head: str) -> dict[str, tuple[int, int]]:
    """The lines added to and removed from each changed file. A binary file has none."""
    fields = iter(repo.text("diff-tree", "-r", "-z", "--numstat", "-M", "--no-textconv", base, head).split("\0")[:-1])
    counts = {}
    for field in fields:
        added, removed, path = field.split("\t", 2)
        if not path:  # a rename: the old and new names follow
            _, path = next(fields), next(fields)
        if added == "-":
            added = removed = "0"
        counts[path] = (int(added), int(removed))
    return counts
