"""A directory that git keeps equal to a list of files, through a private index and none of the user's settings."""

import hashlib
import os
from collections.abc import Iterable, Mapping

from crossreview_hooks.change.git import NO_HOOKS, Repo, run_git
from crossreview_hooks.change.objects import Entry, empty_tree, index_records
from crossreview_hooks.change.snapshot_pool import Slot, discard
from crossreview_hooks.errors import GitError
from crossreview_hooks.files import private_dir

_EXECUTABLE, _PLAIN = "100755", "100644"
_NO_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
# This file outranks every .gitattributes in the tree, so the files get their committed bytes.
_NO_CONVERSION = b"* -text -eol -crlf -filter -ident -working-tree-encoding\n"


def tree_edits(repo: Repo, old: str | None, new: str) -> dict[bytes, Entry | None]:
    """What turns one tree, or nothing, into another."""
    if old == new:
        return {}
    arguments = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
    fields = repo.git(*arguments, old or empty_tree(repo), new, "--").split(b"\0")
    headers = (header.decode().split() for header in fields[:-1:2])
    return {
        path: None if status == "D" else (mode, blob)
        for (_, mode, _, blob, status), path in zip(headers, fields[1::2], strict=True)
    }


class Checkout:
    def __init__(self, repo: Repo, slot: Slot) -> None:
        self.repo, self.slot = repo, slot
        self.path, self.git_dir = slot.path / "tree", slot.path / "git"

    def prepare(self) -> None:
        """Write the private git directory afresh, apart from its index. That repairs it, and beats running `init`."""
        if self.path.is_symlink():
            self.path.unlink()
        for directory in (self.path, self.git_dir, self.git_dir / "refs", self.git_dir / "info"):
            private_dir(directory)
        config = f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {self.repo.object_format}\n"
        (self.git_dir / "config").write_text(config)
        (self.git_dir / "HEAD").write_text("ref: refs/heads/none\n")
        (self.git_dir / "info/attributes").write_bytes(_NO_CONVERSION)
        (self.git_dir / "index.lock").unlink(missing_ok=True)  # its git is dead, or we would not hold the slot
        discard(self.path / ".git")  # the one name that `git clean` passes over

    def index_digest(self) -> str:
        index = self.git_dir / "index"
        return hashlib.sha1(index.read_bytes(), usedforsecurity=False).hexdigest() if index.exists() else ""

    def present(self, blobs: Iterable[str]) -> set[str]:
        """Those that are on this machine. Unlike the repository's own git directory, this one can fetch nothing."""
        request = "".join(f"{blob}\n" for blob in blobs).encode()
        answer = self._git("cat-file", "--batch-check=%(objectname)", "--buffer", stdin=request) if request else b""
        return {row for row in answer.decode().splitlines() if " " not in row}

    def apply(self, edits: Mapping[bytes, Entry | None], *, replace_all: bool) -> None:
        """Add, replace or (None) remove files, and undo whatever else has happened in the directory.

        With `replace_all` the edits are the whole content. A symbolic link becomes a file that names its target.
        """
        wanted = {
            path: entry and (_EXECUTABLE if entry[0] == _EXECUTABLE else _PLAIN, entry[1])
            for path, entry in edits.items()
        }
        if replace_all:
            rows = (row.partition(b" 0\t") for row in self._git("ls-files", "--stage", "-z").split(b"\0")[:-1])
            listed = {path: tuple(entry.decode().split(" ")) for entry, _, path in rows}
            wanted = {path: new for path, new in (dict.fromkeys(listed) | wanted).items() if new != listed.get(path)}
        if wanted:
            records = index_records(wanted, id_length=len(empty_tree(self.repo)))
            self._git("update-index", "-z", "--index-info", stdin=records)
        self._git("clean", "-ffdxq")
        self._git("checkout-index", "--all", "--force", "--index")

    def _git(self, *args: str, stdin: bytes = b"") -> bytes:
        env = _NO_SETTINGS | {
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.path),
            "GIT_INDEX_FILE": str(self.git_dir / "index"),
            "GIT_OBJECT_DIRECTORY": str(self.repo.own_objects),
        }
        # Git inherits the slot's lock. If we are killed, it must finish before the next review may use the slot.
        try:
            return run_git(*NO_HOOKS, *args, cwd=self.path, env=env, stdin=stdin, inherit=[self.slot.lock.fileno()])
        except GitError as error:
            raise GitError(f"cannot build the reviewer's snapshot in {self.slot.path}: {str(error)[:500]}") from error
