"""Run git, distrusting the settings and variables that it would inherit."""

import os
import subprocess
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from crossreview_hooks.errors import GitError, UsageError
from crossreview_hooks.files import private_dir, write_atomic

# A hook inherits these. Left in place, they would point every child's git at the user's index and refs.
_REPOSITORY_VARIABLES = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE"),
    *("GIT_CONFIG", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_DIFF_OPTS"),
    *("GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"),
)
_OPTIONS = (
    "--no-replace-objects",
    "--no-optional-locks",
    *("-c", "core.useReplaceRefs=false"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.splitIndex=false"),
    *("-c", "diff.suppressBlankEmpty=false"),
    *("-c", "log.showSignature=false"),
    *("-c", "i18n.logOutputEncoding=UTF-8"),
)
NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")  # writing any index would run post-index-change


@contextmanager
def start_git(*args: str, cwd: Path, env: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Start git with all three streams piped. It is ended on leaving the block."""
    try:
        from git.cmd import Git
    except ImportError as error:
        raise GitError("git is not on PATH. Install git 2.34 or later.") from error

    runner = Git(cwd).execute(["git", *_OPTIONS, *args], istream=subprocess.PIPE, as_process=True, env=dict(env))
    assert runner.proc
    with runner.proc as process:
        try:
            yield process
        finally:
            process.kill()
    runner.proc = None


def run_git(
    *args: str,
    cwd: Path,
    env: Mapping[str, str],
    stdin: bytes = b"",
    ok: Collection[int] = (0,),
) -> bytes:
    """Run git to its end and return its output. An exit code outside `ok` raises GitError."""
    with start_git(*args, cwd=cwd, env=env) as process:
        output, errors = process.communicate(stdin)
    if process.returncode not in ok:
        raise GitError(f"git failed: {errors.decode(errors='replace').strip() or f'exit code {process.returncode}'}")
    return output


class Repo:
    """A repository. Objects that we create go to a store of our own, which borrows the repository's."""

    def __init__(self, cwd: Path | None = None) -> None:
        """Find the repository, then remove git's variables from this process so that no child inherits them."""
        cwd = cwd or Path.cwd()
        questions = ("--git-dir", "--git-common-dir", "--git-path", "objects", "--git-path", "index")
        try:
            output = run_git(
                *(
                    "rev-parse",
                    "--show-object-format",
                    "--is-shallow-repository",
                    "--is-inside-work-tree",
                    "--path-format=absolute",
                ),
                *(*questions, "--show-cdup"),
                cwd=cwd,
                env={},
            )
        except GitError as error:
            raise UsageError(str(error).removeprefix("git failed: fatal: ")) from error
        self.object_format, shallow, inside, git_dir, common_dir, objects, index, up, *_ = os.fsdecode(output).split(
            "\n"
        )
        self.shallow, self.has_work_tree = shallow == "true", inside == "true"
        self.root = (cwd / up).resolve()
        self.git_dir, self.common_dir, self.objects = Path(git_dir), Path(common_dir), Path(objects)
        self.index = Path(index)  # a temporary one under `commit -a` and `commit <path>`
        self.committing = "GIT_INDEX_FILE" in os.environ
        self.location = {"GIT_DIR": git_dir, "GIT_WORK_TREE": str(self.root)}
        for name in _REPOSITORY_VARIABLES:
            os.environ.pop(name, None)

    @cached_property
    def state_dir(self) -> Path:
        """Where the ledger and our objects live, shared by all worktrees."""
        return private_dir(self.common_dir / "crossreview")

    @cached_property
    def is_partial(self) -> bool:
        """Whether this is a partial clone, which downloads objects when they are asked for."""
        return any((self.objects / "pack").glob("*.promisor"))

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
            "GIT_OBJECT_DIRECTORY": str(self.own_objects),
            "GIT_INDEX_FILE": str(self.state_dir / "no-index"),  # loading the real one costs time
            "GIT_TERMINAL_PROMPT": "0",
        }

    def git(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: Collection[int] = (0,)
    ) -> bytes:
        return run_git(*NO_HOOKS, *args, cwd=self.root, env=self.env | dict(env or {}), stdin=stdin, ok=ok)

    def text(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: Collection[int] = (0,)
    ) -> str:
        return self.git(*args, stdin=stdin, env=env, ok=ok).decode(errors="backslashreplace").strip()
