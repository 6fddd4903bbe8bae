"""Keep skills and the user's own AGENTS.md out of a review. Codex has no switch for either."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from crossreview_hooks.files import cache_dir, write_atomic
from crossreview_hooks.reviewers.codex.home import SYSTEM_DIR, codex_home
from crossreview_hooks.text import digest

_INSTRUCTION_FILES = ("AGENTS.md", "AGENTS.override.md")
# What a home of ours does not share with the user's: instructions, and the state of threads.
_UNSHARED = ("agents*.md", "skills", "*sessions", "*.sqlite*", "*.jsonl", "*locks", "tmp", ".tmp", "log", "app-server*")
_MAX_NAMES = 500


def skills_to_disable(prompt: str, workspace: Path) -> list[dict[str, object]]:
    """Entries for `skills.config`. A `$name` or `[$name](path)` in a diff would load any skill left on.

    Every skill in a place that we know is named by path. The mentioned names cover places that we do not.
    """
    roots = [codex_home() / "skills", Path.home() / ".agents/skills", SYSTEM_DIR / "skills"]
    roots += [workspace / ".agents/skills", workspace / ".codex/skills"]
    seen: set[str] = set()
    paths = [path for root in roots for path in _skill_files(root, seen)]
    names = dict.fromkeys(re.findall(r"\$([\w:-]{1,64})", prompt, re.ASCII))
    return [
        *({"path": path, "enabled": False} for path in paths),
        *({"name": name, "enabled": False} for name in islice(names, _MAX_NAMES)),
    ]


def _skill_files(root: Path, seen: set[str]) -> Iterator[str]:
    for directory, children, files in os.walk(root, followlinks=True):
        real = os.path.realpath(directory)
        children[:] = [] if real in seen else [name for name in children if not name.startswith(".")]
        if real not in seen:
            yield from (os.path.realpath(os.path.join(real, name)) for name in files if name.upper() == "SKILL.MD")
        seen.add(real)


def has_global_instructions() -> bool:
    return any(
        os.path.isfile(path) and os.path.getsize(path) for path in map(codex_home().joinpath, _INSTRUCTION_FILES)
    )


def home_without_instructions() -> Path:
    """A CODEX_HOME of links to the user's login and configuration. Codex renews a login through the link."""
    real = codex_home()
    mirror = cache_dir("codex", f"home-{digest(str(real))[:16]}")
    for name in os.listdir(real):
        if not any(fnmatch(name.lower(), pattern) for pattern in _UNSHARED):
            with suppress(FileExistsError):
                (mirror / name).symlink_to(real / name)
    return mirror


def return_login(mirror: Path) -> None:
    """If Codex replaced the link with a renewed login, give that back: the user's old token is spent."""
    renewed, original = mirror / "auth.json", codex_home() / "auth.json"
    with suppress(FileNotFoundError):
        if not renewed.is_symlink():
            if renewed.stat().st_mtime_ns >= original.stat().st_mtime_ns:
                write_atomic(original, renewed.read_bytes())
            renewed.unlink()
