"""The linguist attributes that a tree gives to paths, whatever the working tree and the user's own files say."""

import os
from collections.abc import Collection

from crossreview_hooks.change.objects import read_blobs, scratch_dir
from crossreview_hooks.change.repo import NO_HOOKS, Repo, run_git

_MARKS = {b"linguist-generated": "generated", b"linguist-vendored": "vendored"}
_LARGEST_FILE = 1 << 20


def linguist_marks(repo: Repo, tree: str, paths: Collection[bytes]) -> dict[bytes, str]:
    """The paths that the tree's .gitattributes files call "generated" or "vendored"."""
    files = _attribute_files(repo, tree, paths)
    contents = read_blobs(repo, files.values(), limit=_LARGEST_FILE)
    if not [blob for blob, data in contents if any(mark in data for mark in _MARKS)]:
        return {}
    # `check-attr --source` needs git 2.40, and would read .git/info/attributes too. So ask in an empty repository.
    with scratch_dir(repo) as scratch:
        run_git("init", "-q", "--template=", f"--object-format={repo.object_format}", cwd=scratch, env={})
        env = {"GIT_OBJECT_DIRECTORY": str(repo.own_objects), "GIT_ATTR_NOSYSTEM": "1"}
        options = (*NO_HOOKS, "-c", f"core.attributesFile={os.devnull}", "-c", "core.ignoreCase=false")
        entries = b"".join(b"100644 %s\t%s\0" % (blob.encode(), path) for path, blob in files.items())
        run_git(*options, "update-index", "-z", "--index-info", cwd=scratch, env=env, stdin=entries)
        question = ("check-attr", "--cached", "-z", "--stdin", *map(bytes.decode, _MARKS))
        answer = run_git(*options, *question, cwd=scratch, env=env, stdin=b"\0".join(paths) + b"\0").split(b"\0")
    rows = zip(answer[0::3], answer[1::3], answer[2::3], strict=False)
    return {path: _MARKS[name] for path, name, value in rows if value in (b"set", b"true")}


def _attribute_files(repo: Repo, tree: str, paths: Collection[bytes]) -> dict[bytes, str]:
    """The blob of each .gitattributes above the paths."""
    folders = {b""}
    for path in paths:
        # Requests are lines, so a folder with a newline in its name cannot be asked about.
        folder = path.partition(b"\n")[0]
        while (folder := folder.rpartition(b"/")[0]) and folder + b"/" not in folders:
            folders.add(folder + b"/")
    names = [folder + b".gitattributes" for folder in folders]
    answer = repo.git("cat-file", "--batch-check", stdin=b"".join(b"%s:%s\n" % (tree.encode(), name) for name in names))
    rows = (line.split(b" ") for line in answer.split(b"\n"))
    return {
        name: row[0].decode() for name, row in zip(names, rows, strict=False) if row[1] == b"blob" and row[-1].isdigit()
    }
