"""Which files differ between two trees, and how."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from crossreview_hooks.change.objects import NO_FETCH, sizes
from crossreview_hooks.change.records import SUBMODULE, FileChange, Hunk, Line, Patch
from crossreview_hooks.change.repo import Repo, start_git
from crossreview_hooks.errors import GitError, TooLargeError

_RAW = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
_RENAMES = ("-M", "-l1000")
_PATCH = ("-p", "--text", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short")
_SECTION = b"\ndiff --git a/"  # no line of a hunk can start like this


def changed_files(repo: Repo, base: str, head: str, *, renames: bool = True) -> tuple[FileChange, ...]:
    if base == head:
        return ()
    fields = iter(repo.git(*_RAW, *(_RENAMES if renames else ()), base, head, "--").split(b"\0")[:-1])
    return tuple(_file_change(header, fields) for header in fields)


def files_by_commit(repo: Repo, commits: Sequence[str]) -> dict[str, list[FileChange]]:
    """What each commit changes. For a merge: the files that differ from every parent, against the first."""
    if not commits:
        return {}
    request = "".join(f"{commit}\n" for commit in commits).encode()
    fields = iter(repo.git(*_RAW, *_RENAMES, "--stdin", "--root", "-c", stdin=request).split(b"\0")[:-1])
    files: dict[str, list[FileChange]] = {}
    current: list[FileChange] = []
    for field in fields:
        if field.startswith(b":"):
            current.append(_file_change(field, fields))
        else:
            current = files.setdefault(field.decode(), [])
    return files


def _file_change(header: bytes, fields: Iterator[bytes]) -> FileChange:
    parents = header.count(b":")
    words = header.decode().lstrip(":").split()
    modes, blobs, status = words[: parents + 1], words[parents + 1 : -1], words[-1][0]
    old_path = next(fields)
    path = next(fields) if status == "R" and parents == 1 else old_path
    return FileChange(
        status=cast(Any, status),
        path=path.decode(errors="backslashreplace"),
        old_path=old_path.decode(errors="backslashreplace"),
        raw_path=path,
        raw_old_path=old_path,
        mode=modes[-1],
        old_mode=modes[0],
        blob=blobs[-1] if blobs[-1].strip("0") else None,
        old_blob=blobs[0] if blobs[0].strip("0") else None,
    )


def read_patches(
    repo: Repo,
    files: Sequence[FileChange],
    *,
    context: int = 3,
    substitutes: Mapping[str, str] | None = None,
    max_bytes: int | None = None,
) -> list[Patch]:
    """The hunks of each file, in order. `substitutes` swaps blobs for others, such as their masked forms.

    The blobs are compared under the names 0, 1, 2…, so that no attribute, odd name or argument limit can touch them.
    """
    if not files:
        return []
    swap = substitutes or {}
    old = _numbered_tree(repo, [(file.old_mode, file.old_blob) for file in files], swap)
    new = _numbered_tree(repo, [(file.mode, file.blob) for file in files], swap)
    arguments = ("diff-tree", *_PATCH, "--ignore-submodules=none", f"-U{context}", old, new, "--")
    with start_git(*arguments, cwd=repo.root, env=repo.env) as process:
        assert process.stdout and process.stderr
        output = process.stdout.read(-1 if max_bytes is None else max_bytes + 1)
        if max_bytes is not None and len(output) > max_bytes:
            raise TooLargeError(f"The diff of {len(files):,} files is over {max_bytes // 1000:,} kB.")
        if process.wait():
            raise GitError(f"git failed: {process.stderr.read().decode(errors='replace').strip()}")
    hunks: list[list[Hunk]] = [[] for _ in files]
    for section in (b"\n" + output).split(_SECTION)[1:]:
        number, _, rest = section.partition(b" ")
        hunks[int(number)] += parse_hunks(rest.removesuffix(b"\n") + b"\n")
    return [Patch(file, tuple(found)) for file, found in zip(files, hunks, strict=True)]


def parse_hunks(section: bytes) -> list[Hunk]:
    """Parse one file's part of a patch. Lines end at "\\n" alone: a lone CR or a form feed is content."""
    from unidiff.patch import PatchSet

    start = section.find(b"\n@@ ")
    if start < 0:
        return []
    (parsed,) = PatchSet("--- a/f\n+++ b/f" + section[start:].decode(errors="backslashreplace"))
    return [
        Hunk(
            hunk.source_start,
            hunk.target_start,
            hunk.section_header.strip(),
            tuple(
                Line(line.line_type, line.target_line_no or line.source_line_no or 0, line.value.removesuffix("\n"))
                for line in hunk
            ),
        )
        for hunk in parsed
    ]


def _numbered_tree(repo: Repo, sides: Sequence[tuple[str, str | None]], swap: Mapping[str, str]) -> str:
    entries = (
        f"{f'{SUBMODULE} commit' if mode == SUBMODULE else '100644 blob'} {swap.get(blob, blob)}\t{number}\n"
        for number, (mode, blob) in enumerate(sides)
        if blob
    )
    return repo.text("mktree", "--missing", stdin="".join(entries).encode())


def differences(repo: Repo, trees: Sequence[str], target: str) -> dict[str, list[str]]:
    """The paths in which the target differs from each tree, in one call. A tree that is gone is left out."""
    present = list(sizes(repo, trees, fetch=False))
    request = "".join(f"{tree} {target}\n" for tree in present).encode()
    # Without -z, git quotes odd names, so that every record is one line. They only serve to rank the trees.
    arguments = ("-c", "core.quotePath=false", "diff-tree", "-r", "--raw", *_RENAMES, "--stdin")
    paths: dict[str, list[str]] = {}
    current: list[str] = []
    for row in filter(None, repo.text(*arguments, stdin=request, env=NO_FETCH, ok=(0, 128)).split("\n")):
        if row.startswith(":"):
            current.append(row.rpartition("\t")[2])
        else:
            current = paths[row.split()[0]] = []
    return paths


def line_counts(repo: Repo, base: str, head: str) -> dict[str, tuple[int, int]]:
    """The lines added to and removed from each changed file. A binary file has none."""
    fields = iter(repo.text("diff-tree", "-r", "-z", "--numstat", "-M", "--no-textconv", base, head).split("\0")[:-1])
    counts = {}
    for field in fields:
        added, removed, path = field.split("\t", 2)
        if not path:  # a rename: the old and new names follow
            _, path = next(fields), next(fields)
        counts[path] = (int(added), int(removed)) if added.isdigit() else (0, 0)
    return counts
