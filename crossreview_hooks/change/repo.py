"""Find a repository and run git in it, whatever variables git would inherit."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from crossreview_hooks.change.batch import ObjectReader
from crossreview_hooks.change.process import NO_HOOKS, run_git
from crossreview_hooks.errors import GitError, UsageError
from crossreview_hooks.files import private_dir, write_atomic

# A hook inherits these. Left in place, they would point every child's git at the user's index and refs.
REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE"),
    *("GIT_CONFIG", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_DIFF_OPTS"),
    *("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)


class Repo(Struct, frozen=True, kw_only=True, dict=True):
    """A repository. Objects that we create go to a store of our own, which borrows the repository's."""

    root: Path
    git_dir: Path  # this worktree's
    common_dir: Path
    objects: Path
    index: Path  # a temporary one under `commit -a` and `commit <path>`
    object_format: str
    has_work_tree: bool
    committing: bool  # git has started us for a commit
    scratch_objects: Path | None = None  # a store that takes new objects for a while, in place of our own

    @property
    def location(self) -> dict[str, str]:
        """The variables that lead git here from any directory."""
        return {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.root)}

    @property
    def main_worktree(self) -> Path:
        """The checkout that this worktree is linked to, or else this one."""
        if self.common_dir.name == ".git":
            return self.common_dir.parent
        return self.root

    @property
    def shallow(self) -> bool:
        """Asked anew each time, since the user may fetch the rest of the history while we run."""
        return (self.common_dir / "shallow").exists()

    def is_in_git_dir(self, directory: Path) -> bool:
        """Tracked files can pose as a bare repository, hooks and all, but only to someone who stands inside it."""
        return directory.resolve().is_relative_to(self.git_dir.resolve())

    @cached_property
    def state_dir(self) -> Path:
        """Where the ledger and our objects live, shared by all worktrees."""
        return private_dir(self.common_dir / "crossreview")

    @cached_property
    def is_partial(self) -> bool:
        """Whether this is a partial clone, which downloads objects when they are asked for."""
        if any((self.objects / "pack").glob("*.promisor")):
            return True
        # A clone made with `--reference` may have no pack of its own. A wrong yes costs only time.
        with suppress(FileNotFoundError):
            return b"promisor" in (self.common_dir / "config").read_bytes()
        return False

    @cached_property
    def own_objects(self) -> Path:
        store = self.state_dir / "objects"
        alternates = private_dir(store / "info") / "alternates"
        borrowed = os.fsencode(os.path.relpath(self.objects, store)) + b"\n"
        if not alternates.exists() or alternates.read_bytes() != borrowed:
            write_atomic(alternates, borrowed)
        return store

    @cached_property
    def env(self) -> dict[str, str]:
        return self.location | {
            "GIT_OBJECT_DIRECTORY": str(self.scratch_objects or self.own_objects),
            "GIT_INDEX_FILE": str(self.state_dir / "no-index"),  # loading the real one costs time
            "GIT_GRAFT_FILE": "",  # grafts, like replacements, could hide commits
            "GIT_TERMINAL_PROMPT": "0",
        }

    @cached_property
    def reader(self) -> ObjectReader:
        return ObjectReader(self.root, self.env, is_partial=self.is_partial)

    def git(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: Collection[int] = (0,)
    ) -> bytes:
        return run_git(*NO_HOOKS, *args, cwd=self.root, env=self.env | dict(env or {}), stdin=stdin, ok=ok)

    def text(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: Collection[int] = (0,)
    ) -> str:
        return self.git(*args, stdin=stdin, env=env, ok=ok).decode(errors="backslashreplace").strip()


def enter_repo(directory: Path | None = None) -> Repo:
    """How a command starts: open the repository that it was called for, which git's variables may name."""
    repo = open_repo(directory)
    forget_git_variables()
    return repo


def open_repo(directory: Path | None = None) -> Repo:
    """The repository around a directory. Default: the current one."""
    try:
        directory = directory or Path.cwd()
    except FileNotFoundError as error:
        raise UsageError("the current folder has been deleted. Go to one that exists.") from error
    questions = (
        *("--show-object-format", "--is-inside-work-tree", "--path-format=absolute"),
        *("--git-dir", "--git-common-dir", "--git-path", "objects", "--git-path", "index", "--show-cdup"),
    )
    try:
        output = run_git("rev-parse", *questions, cwd=directory, env={})
    except GitError as error:
        raise UsageError(error.complaint) from error
    object_format, inside, git_dir, common_dir, objects, index, up, *_ = os.fsdecode(output).split("\n")
    return Repo(
        root=(directory / up).resolve(),
        git_dir=Path(git_dir),
        common_dir=Path(common_dir),
        objects=Path(objects),
        index=Path(index),
        object_format=object_format,
        has_work_tree=inside == "true",
        committing="GIT_INDEX_FILE" in os.environ,
    )


def forget_git_variables() -> None:
    """Remove them from this process, so that no child inherits them."""
    for name in REPOSITORY_VARIABLES:
        os.environ.pop(name, None)
