"""The linguist attributes that a tree gives to paths, whatever the working tree and the user's own files say."""

import os
import posixpath
from collections.abc import Collection, Iterable

from crossreview_hooks.change.objects import read_blobs, scratch_dir
from crossreview_hooks.change.process import NO_HOOKS, run_git
from crossreview_hooks.change.repo import Repo

_MARKS = {b"linguist-generated": "generated", b"linguist-vendored": "vendored"}
_LARGEST_FILE = 1 << 20


def linguist_marks(repo: Repo, tree: str, paths: Collection[bytes]) -> dict[bytes, str]:
    """The paths that the tree's .gitattributes files call "generated" or "vendored"."""
    files = _attribute_files(repo, tree, paths)
    if not _mention_a_mark(repo, files.values()):
        return {}
    fields = _check_attributes(repo, files, paths).split(b"\0")
    marks = {}
    for path, attribute, value in zip(fields[0::3], fields[1::3], fields[2::3], strict=False):
        if value in (b"set", b"true"):
            marks[path] = _MARKS[attribute]
    return marks


def _mention_a_mark(repo: Repo, blobs: Iterable[str]) -> bool:
    for _, content in read_blobs(repo, blobs, limit=_LARGEST_FILE):
        if any(mark in content for mark in _MARKS):
            return True
    return False


def _check_attributes(repo: Repo, files: dict[bytes, str], paths: Collection[bytes]) -> bytes:
    """In an empty repository: `check-attr --source` needs git 2.40, and would read .git/info/attributes too."""
    env = {"GIT_OBJECT_DIRECTORY": str(repo.own_objects), "GIT_ATTR_NOSYSTEM": "1"}
    options = (*NO_HOOKS, "-c", f"core.attributesFile={os.devnull}", "-c", "core.ignoreCase=false")
    entries = b"".join(b"100644 %s\t%s\0" % (blob.encode(), path) for path, blob in files.items())
    question = ("check-attr", "--cached", "-z", "--stdin", *map(bytes.decode, _MARKS))
    with scratch_dir(repo) as scratch:
        run_git("init", "-q", "--template=", f"--object-format={repo.object_format}", cwd=scratch, env={})
        run_git(*options, "update-index", "-z", "--index-info", cwd=scratch, env=env, stdin=entries)
        return run_git(*options, *question, cwd=scratch, env=env, stdin=b"\0".join(paths) + b"\0")


def _attribute_files(repo: Repo, tree: str, paths: Collection[bytes]) -> dict[bytes, str]:
    """The blob of each .gitattributes above the paths."""
    names = [folder + b".gitattributes" for folder in _folders_above(paths)]
    headers = repo.reader.headers([f"{tree}:{os.fsdecode(name)}" for name in names], fetch=True)
    files = {}
    for name, header in zip(names, headers, strict=True):
        if header and header.kind == "blob":
            files[name] = header.id
    return files


def _folders_above(paths: Collection[bytes]) -> set[bytes]:
    """Each ends in a slash, but for the root, which is empty."""
    folders = {b""}
    for path in paths:
        # Requests are lines, so a folder with a newline in its name cannot be asked about.
        folder = posixpath.dirname(path.partition(b"\n")[0])
        while folder and folder + b"/" not in folders:
            folders.add(folder + b"/")
            folder = posixpath.dirname(folder)
    return folders
