"""The hook script: fill it in, and know it again."""

import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from crossreview_hooks.change.hooks import own_directory
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import write_atomic
from crossreview_hooks.text import digest

_PACKAGE = Path(__file__).parents[1]
_SEAL = "# crossreview checksum "
_LOCATIONS = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
_MAX_HOOK_BYTES = 256 * 1024


class Script(Struct, frozen=True):
    """The variables at the top of hooks/crossreview-hook, which explains them."""

    hook: str
    kept: str = ""
    python: str = ""
    user_path: str = ""
    variables: str = ""
    for_id: str = ""
    lfs: str = ""


def this_python() -> str:
    return os.path.abspath(sys.executable)


def reviewing_script(repo: Repo, hook: str) -> Script:
    """A script that starts this installation of the program, even from a GUI client's bare environment."""
    return Script(hook, python=this_python(), user_path=_user_path(repo), variables=_variables())


def write_script(path: Path, script: Script) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, os.fsencode(_text(script)), mode=0o755)
    path.chmod(0o755)


def read_script(path: Path) -> Script | None:
    """None if the file is not one of ours. A variable that an older release did not have is empty."""
    if not is_ours(path):
        return None
    text = content(path)
    values = {}
    for name in Script.__struct_fields__:
        _, _, assigned = text.partition(f"\n    {name}=")
        words = shlex.shlex(assigned, posix=True)
        words.whitespace_split = True
        values[name] = words.get_token() or ""
    return Script(**values)


def is_outdated(path: Path) -> bool:
    """Whether this release would write one of our scripts differently."""
    script = read_script(path)
    return script is not None and content(path) != _text(script)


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
    text = content(path)
    body, _, _ = text.rpartition(_SEAL)
    if text != _sealed(body):
        raise UsageError(f"{path} has been edited since it was installed. Save your lines, delete it, and try again.")


def content(path: Path) -> str:
    """The start of a hook, which may be any program at all."""
    if not path.is_file():
        return ""
    with open(path, "rb") as stream:
        return os.fsdecode(stream.read(_MAX_HOOK_BYTES))


def _text(script: Script) -> str:
    values = asdict(script)
    if script.hook == "pre-push":
        values["crossreview_push"] = "yes"
    lines = []
    for line in _template().splitlines(keepends=True):
        name, _, rest = line.partition("=''")
        if name.strip() in values:
            line = f"{name}={shlex.quote(values[name.strip()])}{rest}"
        lines.append(line)
    return _sealed("".join(lines))


def _sealed(body: str) -> str:
    return f"{body}{_SEAL}{digest(body)[:16]}\n"


def _template() -> str:
    directory = _PACKAGE / "hooks"
    if not directory.is_dir():  # the wheel has it inside the package, and a checkout beside it
        directory = _PACKAGE.parent / "hooks"
    return (directory / "crossreview-hook").read_text(encoding="utf-8")


def _user_path(repo: Repo) -> str:
    """Without the repository's own directories: a branch must not get to supply the reviewer."""
    directories = [entry for entry in os.get_exec_path() if os.path.isabs(entry)]
    if repo.root != Path.home():
        directories = [entry for entry in directories if not Path(entry).resolve().is_relative_to(repo.root)]
    return os.pathsep.join(dict.fromkeys(directories)) or os.defpath


def _variables() -> str:
    commands = []
    for name in _LOCATIONS:
        value = os.environ.get(name)
        if value:
            commands.append(f'[ -n "${name}" ] || export {name}={shlex.quote(os.path.abspath(value))}')
    return "; ".join(commands)
