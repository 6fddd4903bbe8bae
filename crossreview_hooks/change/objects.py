"""Read and write git objects."""

import hashlib
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from crossreview_hooks.change.repo import Repo, start_git
from crossreview_hooks.errors import GitError

NO_FETCH = {"GIT_NO_LAZY_FETCH": "1"}  # in a partial clone, asking for an absent object would download it
TreeEntry = tuple[str, str]  # a mode and an object id


def empty_tree(repo: Repo) -> str:
    return hashlib.new(repo.object_format, b"tree 0\0").hexdigest()


def fetch_missing(repo: Repo, blobs: Iterable[str]) -> None:
    """In a partial clone, download in one batch what git would download one blob at a time."""
    if not repo.is_partial:
        return
    # Unlike `cat-file`, these two commands fetch nothing, in every version of git.
    entries = "".join(f"100644 blob {blob}\t{number}\n" for number, blob in enumerate(set(blobs)))
    try:
        tree = repo.text("mktree", "--missing", stdin=entries.encode(), env=NO_FETCH)
    except GitError:  # they are commits or tags, which every clone has
        return
    rows = repo.text("rev-list", "--objects", "--quiet", "--missing=print", tree, "--").split()
    missing = _lines(row.removeprefix("?") for row in rows)
    if not missing:
        return
    promisors = repo.text("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1)).split()
    options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none")
    for key in promisors[:1]:
        remote = key.removeprefix("remote.").removesuffix(".promisor")
        with suppress(GitError):  # offline. Whoever reads the blob will say which is missing.
            repo.git("-c", "fetch.negotiationAlgorithm=noop", "fetch", *options, "--stdin", "--", remote, stdin=missing)


def sizes(repo: Repo, ids: Iterable[str], *, fetch: bool = True) -> dict[str, int]:
    """The size of each object. A missing one is left out."""
    if not (request := _lines(ids)):
        return {}
    if fetch:
        fetch_missing(repo, request.decode().split())
    answer = repo.text("cat-file", "--batch-check", stdin=request, env=None if fetch else NO_FETCH)
    return {row[0]: int(row[2]) for row in map(str.split, answer.splitlines()) if len(row) == 3}


def read_blobs(repo: Repo, ids: Iterable[str], *, limit: int | None = None) -> Iterator[tuple[str, bytes]]:
    """Yield each blob, or its first `limit` bytes, holding one in memory at a time."""
    if not (request := _lines(ids)):
        return
    fetch_missing(repo, request.decode().split())
    with start_git("cat-file", "--batch", "--buffer", cwd=repo.root, env=repo.env) as process:
        assert process.stdin and process.stdout
        # Fed from a thread: git stops reading when nobody drains its output.
        threading.Thread(target=_feed, args=(process.stdin, request), daemon=True).start()
        for wanted in request.split():
            header = process.stdout.readline().split()
            if len(header) != 3:
                raise GitError(f"the object {wanted.decode()} is missing from the repository")
            size = int(header[2])
            data = process.stdout.read(size if limit is None else min(size, limit))
            left = size - len(data) + 1
            while left and (skipped := len(process.stdout.read(min(left, 1 << 20)))):
                left -= skipped
            if left:
                raise GitError(f"the object {wanted.decode()} is damaged")
            yield wanted.decode(), data


def blob_at(repo: Repo, tree: str, path: str) -> str | None:
    """The id of the file at a path, which may come from a model and name anything."""
    if "\0" in path or len(path) > 4096 or {"", ".", ".."} & set(path.split("/")):
        return None
    entry = repo.git("--literal-pathspecs", "ls-tree", "-z", tree, "--", path).split(maxsplit=3)
    return entry[2].decode() if entry and entry[1] == b"blob" else None


def read_file(repo: Repo, tree: str, path: str) -> bytes | None:
    blob = blob_at(repo, tree, path)
    return repo.git("cat-file", "blob", blob) if blob else None


def list_paths(repo: Repo, tree: str) -> list[str]:
    return repo.git("ls-tree", "-r", "-z", "--name-only", tree).decode(errors="backslashreplace").split("\0")[:-1]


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
            # Quoted, since the repository's own path may hold a line break.
            names.append(b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(scratch / str(number))))
        return repo.text("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=b"".join(names)).split()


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


def index_records(edits: Mapping[bytes, TreeEntry | None], *, id_length: int) -> bytes:
    """Input for `update-index -z --index-info`. Removals come first, so that a file can replace a directory."""
    gone = ("0", "0" * id_length)
    ordered = sorted(edits.items(), key=lambda edit: edit[1] is not None)
    return b"".join(" ".join(entry or gone).encode() + b"\t" + path + b"\0" for path, entry in ordered)


def edit_tree(repo: Repo, tree: str, edits: Mapping[bytes, TreeEntry | None]) -> str:
    """The tree with some paths replaced, added or (None) removed."""
    if not edits:
        return tree
    records = index_records(edits, id_length=len(tree))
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


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in dict.fromkeys(ids)).encode()


def _feed(stream: IO[bytes], data: bytes) -> None:
    with suppress(OSError, ValueError), stream:  # the reader may stop early
        stream.write(data)
