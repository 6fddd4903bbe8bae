"""Read and write git objects."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from crossreview_hooks.change.records import TreeEntry
from crossreview_hooks.change.repo import Repo, start_git
from crossreview_hooks.errors import GitError

NO_FETCH = {"GIT_NO_LAZY_FETCH": "1"}  # in a partial clone, asking for an absent object would download it
_LONGEST_PATH = 4096


def empty_tree(repo: Repo) -> str:
    return hashlib.new(repo.object_format, b"tree 0\0").hexdigest()


def fetch_missing(repo: Repo, blobs: Iterable[str]) -> None:
    """In a partial clone, download in one batch what git would download one blob at a time."""
    if repo.is_partial:
        _download(repo, missing_among(repo, set(blobs)))


def fetch_trees(repo: Repo, commits: Iterable[str]) -> None:
    """Likewise the trees of these commits, which a treeless clone lacks."""
    if not repo.is_partial:
        return
    options = ("--no-walk", "--objects", "--filter=tree:1", "--quiet", "--missing=print", "--ignore-missing")
    rows = repo.text("rev-list", *options, "--stdin", stdin=one_a_line(commits), env=NO_FETCH).split()
    _download(repo, [row.removeprefix("?") for row in rows])


def _download(repo: Repo, missing: list[str]) -> None:
    if not missing:
        return
    promisors = repo.text("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1)).split()
    if not promisors:
        return
    remote = promisors[0].removeprefix("remote.").removesuffix(".promisor")
    options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none")
    command = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", *options, "--stdin", "--", remote)
    with suppress(GitError):  # offline. Whoever reads an object will say which is missing.
        repo.git(*command, stdin=one_a_line(missing))


def missing_among(repo: Repo, blobs: Iterable[str]) -> list[str]:
    """Unlike `cat-file`, these two commands fetch nothing, in every version of git."""
    entries = "".join(f"100644 blob {blob}\t{number}\n" for number, blob in enumerate(blobs))
    try:
        tree = repo.text("mktree", "--missing", stdin=entries.encode(), env=NO_FETCH)
    except GitError:  # they are commits or tags, which every clone has
        return []
    rows = repo.text("rev-list", "--objects", "--quiet", "--missing=print", tree, "--").split()
    return [row.removeprefix("?") for row in rows]


def sizes(repo: Repo, ids: Iterable[str], *, fetch: bool = True) -> dict[str, int]:
    """The size of each object. A missing one is left out."""
    wanted = dict.fromkeys(ids)
    if not wanted:
        return {}
    env = NO_FETCH
    if fetch:
        fetch_missing(repo, wanted)
        env = {}
    found = {}
    for row in repo.text("cat-file", "--batch-check", stdin=one_a_line(wanted), env=env).splitlines():
        fields = row.split()
        if len(fields) == 3:
            name, _, size = fields
            found[name] = int(size)
    return found


def read_blobs(repo: Repo, ids: Iterable[str], *, limit: int | None = None) -> Iterator[tuple[str, bytes]]:
    """Yield each blob, or its first `limit` bytes, holding one in memory at a time."""
    wanted = dict.fromkeys(ids)
    if not wanted:
        return
    fetch_missing(repo, wanted)
    with start_git("cat-file", "--batch", "--buffer", cwd=repo.root, env=repo.env) as process:
        assert process.stdin and process.stdout
        # Fed from a thread: git stops reading when nobody drains its output.
        threading.Thread(target=_feed, args=(process.stdin, one_a_line(wanted)), daemon=True).start()
        for name in wanted:
            yield name, _next_object(process.stdout, name, limit)


def _next_object(stream: IO[bytes], name: str, limit: int | None) -> bytes:
    """`cat-file --batch` writes a header, the content, and a line break."""
    header = stream.readline().split()
    if len(header) != 3:
        raise GitError(f"the object {name} is missing from the repository")
    size = int(header[2])
    if limit is None:
        limit = size
    data = stream.read(min(size, limit))
    left = size + 1 - len(data)
    while left:
        skipped = stream.read(min(left, 1 << 20))
        if not skipped:
            raise GitError(f"the object {name} is damaged")
        left -= len(skipped)
    return data


def could_be_in_a_tree(path: str) -> bool:
    """A path may come from a model, and name anything."""
    if "\0" in path or len(path) > _LONGEST_PATH:
        return False
    return {"", ".", ".."}.isdisjoint(path.split("/"))


def blob_at(repo: Repo, tree: str, path: str) -> str | None:
    """The id of the file at a path."""
    if not could_be_in_a_tree(path):
        return None
    entry = repo.git("--literal-pathspecs", "ls-tree", "-z", tree, "--", path)
    if not entry:
        return None
    _, kind, blob, *_ = entry.split(maxsplit=3)
    if kind != b"blob":
        return None
    return blob.decode()


def read_file(repo: Repo, tree: str, path: str) -> bytes | None:
    blob = blob_at(repo, tree, path)
    if not blob:
        return None
    return repo.git("cat-file", "blob", blob)


def write_blob(repo: Repo, data: bytes) -> str:
    return repo.text("hash-object", "-w", "--no-filters", "--stdin", stdin=data)


def first_bytes(repo: Repo, blob: str, count: int) -> bytes:
    """The start of a blob. Git is stopped there, however large the rest."""
    with start_git("cat-file", "blob", blob, cwd=repo.root, env=repo.env) as process:
        assert process.stdout
        return process.stdout.read(count)


def write_blobs(repo: Repo, contents: Iterable[bytes]) -> list[str]:
    """Write many blobs with one git process."""
    with scratch_dir(repo) as scratch:
        names = []
        for number, data in enumerate(contents):
            (scratch / str(number)).write_bytes(data)
            names.append(_quoted(scratch / str(number)))
        return repo.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=one_a_line(names)).split()


def keep_own_object(repo: Repo, name: str) -> bool:
    """Whether our store still has an object. If so it counts as new again, so that pruning spares it."""
    path = repo.own_objects / name[:2] / name[2:]
    try:
        if path.stat().st_size:
            os.utime(path)
            return True
        path.unlink()  # left empty by a power cut, and git would not write over it
    except OSError:
        pass
    return False


def edit_tree(repo: Repo, tree: str, edits: Mapping[bytes, TreeEntry | None]) -> str:
    """The tree with some paths replaced, added or (None) removed."""
    if not edits:
        return tree
    removals = []
    additions = []
    for path, entry in edits.items():
        if entry:
            mode, blob = entry
            additions.append(f"{mode} {blob}\t".encode() + path + b"\0")
        else:
            removals.append(f"0 {'0' * len(tree)}\t".encode() + path + b"\0")
    records = b"".join(removals + additions)  # in this order, so that a file can replace a directory
    with scratch_dir(repo) as scratch:
        index = {"GIT_INDEX_FILE": str(scratch / "index")}
        whole = ("-c", "core.sparseCheckout=false", "-c", "core.ignoreCase=false")
        repo.git(*whole, "read-tree", tree, env=index)
        repo.git(*whole, "update-index", "-z", "--index-info", stdin=records, env=index)
        return repo.text(*whole, "write-tree", "--missing-ok", env=index)


@contextmanager
def scratch_dir(repo: Repo) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=repo.state_dir, prefix="tmp-") as name:
        yield Path(name)


def one_a_line(names: Iterable[str]) -> bytes:
    """Input for git's `--stdin` and `--batch`."""
    return "".join(f"{name}\n" for name in names).encode()


def _quoted(path: Path) -> str:
    """With every byte in octal, since the repository's own path may hold a line break."""
    escapes = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
    return f'"{escapes}"'


def _feed(stream: IO[bytes], data: bytes) -> None:
    with suppress(OSError, ValueError), stream:  # the reader may stop early
        stream.write(data)
