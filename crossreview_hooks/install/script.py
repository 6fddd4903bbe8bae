"""The hook script: fill it in, and know it again."""

import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from crossreview_hooks.change.git import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.text import digest

OWN_DIRECTORY = "crossreview-hooks"  # in the common git directory, which no tracked file can reach
_PACKAGE = Path(__file__).parents[1]
_SEAL = "# crossreview checksum "
_LOCATIONS = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")


def own_directory(repo: Repo) -> Path:
    return repo.common_dir / OWN_DIRECTORY


def write_script(repo: Repo, path: Path, hook: str, *, kept: str = "", forwards: bool = False) -> None:
    """`forwards` is for a directory that repositories share: the script only calls each one's own, if it has one."""
    values = {"hook": hook, "kept": kept, "crossreview_push": "yes" * (hook == "pre-push")}
    if not forwards:
        values |= {"python": os.path.abspath(sys.executable), "user_path": _user_path(repo), "variables": _variables()}
    text = re.sub(
        r"^( *)(\w+)=''",
        lambda match: f"{match[1]}{match[2]}={shlex.quote(values.get(match[2], ''))}",
        _template(),
        flags=re.MULTILINE,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, os.fsencode(f"{text}{_SEAL}{digest(text)[:16]}\n"), mode=0o755)
    path.chmod(0o755)


def remove_script(path: Path) -> None:
    check_unedited(path)
    path.unlink()


def tidy_own_directory(repo: Repo) -> None:
    with suppress(OSError):  # it is not empty
        own_directory(repo).rmdir()


def is_ours(path: Path) -> bool:
    return f"\n{_SEAL}" in content(path)


def check_unedited(path: Path) -> None:
    """Lines that the user or another tool has added to our script must not be lost with it."""
    text, _, seal = content(path).rpartition(_SEAL)
    if seal != f"{digest(text)[:16]}\n":
        raise UsageError(f"{path} has been edited since it was installed. Save your lines, delete it, and try again.")


def interpreter(path: Path) -> str | None:
    """The Python that an installed script starts."""
    match = re.search(r"^ *python=(.*)", content(path), re.MULTILINE | re.DOTALL)
    lexer = shlex.shlex(match[1] if match else "", posix=True)
    lexer.whitespace_split = True
    return lexer.get_token() or None


def content(path: Path) -> str:
    """The start of a hook, which may be any program at all."""
    if not path.is_file():
        return ""
    with open(path, "rb") as stream:
        return os.fsdecode(stream.read(1 << 18))


def _template() -> str:
    # The wheel has the directory inside the package, and a checkout beside it.
    directory = _PACKAGE / "hooks" if (_PACKAGE / "hooks").is_dir() else _PACKAGE.parent / "hooks"
    return (directory / "crossreview-hook").read_text(encoding="utf-8")


def _user_path(repo: Repo) -> str:
    """Without the repository's own directories: a branch must not get to supply the reviewer."""
    directories = (entry for entry in os.get_exec_path() if os.path.isabs(entry))
    outside = (entry for entry in directories if repo.root == Path.home() or not _is_inside(entry, repo.root))
    return os.pathsep.join(dict.fromkeys(outside)) or os.defpath


def _is_inside(entry: str, root: Path) -> bool:
    return Path(entry).resolve().is_relative_to(root)


def _variables() -> str:
    given = {name: os.path.abspath(value) for name in _LOCATIONS if (value := os.environ.get(name))}
    return "; ".join(f'[ -n "${name}" ] || export {name}={shlex.quote(value)}' for name, value in given.items())
