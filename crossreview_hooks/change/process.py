"""Start git, distrusting the settings that it would inherit."""

import os
import subprocess
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from crossreview_hooks.errors import GitError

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
NO_FETCH = {"GIT_NO_LAZY_FETCH": "1"}  # in a partial clone, asking for an absent object would download it


@contextmanager
def start_git(*args: str, cwd: Path, env: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Start git with all three streams piped. It is ended on leaving the block."""
    try:
        from git.cmd import Git  # it takes 30 ms, and fails if there is no git
        from git.exc import GitCommandNotFound
    except ImportError as error:
        raise GitError("git is not on PATH. Install git 2.34 or later.") from error

    # Given a folder that is gone, GitPython would run git in our own.
    command = ["git", "-C", str(cwd), *_OPTIONS, *args]
    try:
        runner = Git().execute(command, istream=subprocess.PIPE, as_process=True, env=dict(env))
    except GitCommandNotFound as error:
        raise GitError(f"git could not start: {error.__cause__}") from error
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
        raise failure(errors, process.returncode)
    return output


def failure(errors: bytes, exit_code: int) -> GitError:
    said = errors.decode(errors="replace").strip() or f"exit code {exit_code}"
    return GitError(f"{GitError.PREFIX}{said}")
