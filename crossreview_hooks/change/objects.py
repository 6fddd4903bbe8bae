"""Read and write git objects."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from crossreview_hooks.change.process import NO_FETCH, start_git
from crossreview_hooks.change.records import SUBMODULE, TreeEntry
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError

_LONGEST_PATH = 4096
_FOLDER = "040000"
_OUTPUTS_KEPT = 8  # a listing of 50,000 files is about 4 MB


def is_object_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def about_trees(repo: Repo, command: Sequence[str], *trees: str) -> bytes:
    """The output of a command that reads whole trees. Several steps of a review ask the same, and git runs once."""
    arguments = (*command, *trees, "--")
    if all(map(is_object_id, trees)):  # a name such as HEAD can move
        return _lasting_output(repo, arguments)
    return repo.git(*arguments)


@lru_cache(maxsize=_OUTPUTS_KEPT)
def _lasting_output(repo: Repo, arguments: tuple[str, ...]) -> bytes:
    return repo.git(*arguments)


def empty_tree(repo: Repo) -> str:
    return hashlib.new(repo.object_format, b"tree 0\0").hexdigest()


def fetch_missing(repo: Repo, blobs: Iterable[str]) -> None:
    """In a partial clone, download in one batch what git would download one blob at a time."""
    if repo.is_partial:
        _download(repo, missing_among(repo, set(blobs)))


def fetch_trees(repo: Repo, commits: Iterable[str]) -> None:
    """Likewise the trees of these commits. A treeless clone lacks them, or only those below some depth."""
    if not repo.is_partial:
        return
    options = ("--no-walk", "--objects", "--filter=blob:none", "--quiet", "--missing=print", "--ignore-missing")
    rows = repo.text("rev-list", *options, "--stdin", stdin=one_a_line(commits), env=NO_FETCH).split()
    _download(repo, [row.removeprefix("?") for row in rows])


def fetch_trees_with_parents(repo: Repo, commits: Sequence[str]) -> None:
    """All the trees that it takes to tell what each commit changes."""
    fetch_trees(repo, [*commits, *(f"{commit}^@" for commit in commits)])


def _download(repo: Repo, missing: list[str]) -> None:
    if not missing:
        return
    options = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no", "--filter=blob:none")
    command = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", *options, "--stdin", "--")
    for remote in _promisors(repo):
        with suppress(GitError):  # it is offline, or lacks some. Whoever reads an object will say which is missing.
            repo.git(*command, remote, stdin=one_a_line(missing))
            return


def _promisors(repo: Repo) -> list[str]:
    """The remotes that a partial clone downloads from. A fork's clone often has two."""
    keys = repo.text("config", "--name-only", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1)).split()
    remotes = [key.removeprefix("remote.").removesuffix(".promisor") for key in keys]
    return remotes or repo.text("config", "extensions.partialClone", ok=(0, 1)).split()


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
    if fetch:
        fetch_missing(repo, wanted)
    return {header.id: header.size for header in repo.reader.headers(wanted, fetch=fetch) if header}


def read_blobs(repo: Repo, ids: Iterable[str], *, limit: int | None = None) -> Iterator[tuple[str, bytes]]:
    """Yield each blob, or its first `limit` bytes, holding one in memory at a time."""
    wanted = dict.fromkeys(ids)
    if not wanted:
        return
    fetch_missing(repo, wanted)
    yield from repo.reader.contents(wanted, limit=limit)


def scripts_among(repo: Repo, blobs: Iterable[str]) -> set[str]:
    """Those that begin with `#!`."""
    return {blob for blob, opening in read_blobs(repo, blobs, limit=2) if opening == b"#!"}


def read_object(repo: Repo, name: str) -> bytes:
    ((_, content),) = repo.reader.contents([name])
    return content


def could_be_in_a_tree(path: str) -> bool:
    """A path may come from a model, and name anything."""
    if "\0" in path or len(path) > _LONGEST_PATH:
        return False
    return {"", ".", ".."}.isdisjoint(path.split("/"))


def blob_at(repo: Repo, tree: str, path: str) -> str | None:
    """The id of the file at a path.

    Git's `tree:path` would download the file in a partial clone, and give one answer for "none" and for "unreadable".
    """
    if not could_be_in_a_tree(path):
        return None
    mode, found = _FOLDER, f"{tree}^{{tree}}"
    for name in os.fsencode(path).split(b"/"):
        if mode != _FOLDER:
            return None
        entry = _entry_named(repo, found, name)
        if not entry:
            return None
        mode, found = entry
    if mode in (_FOLDER, SUBMODULE):
        return None
    return found


def _entry_named(repo: Repo, tree: str, wanted: bytes) -> TreeEntry | None:
    """A tree is a run of entries. Each is a mode, a space, a name, a NUL, and an id in binary."""
    data = read_object(repo, tree)
    if b" %s\0" % wanted not in data:  # which spares a large folder the walk
        return None
    id_bytes = hashlib.new(repo.object_format).digest_size
    start = 0
    while start < len(data):
        id_start = data.index(b"\0", start) + 1
        mode, _, name = data[start : id_start - 1].partition(b" ")
        start = id_start + id_bytes
        if name == wanted:
            return mode.decode().zfill(6), data[id_start:start].hex()
    return None


def read_file(repo: Repo, tree: str, path: str) -> bytes | None:
    blob = blob_at(repo, tree, path)
    if not blob:
        return None
    return read_object(repo, blob)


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
