"""Private directories that lie among the system's, as /usr/src/app does in a container, and must be hidden by name."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Codex's `:minimal` lets commands read parts of these, to run at all.
_SYSTEM_DIRECTORIES = ("/usr", "/etc", "/lib", "/lib64", "/bin", "/sbin", "/opt/homebrew", "/Library", "/private/etc")


def exposed_directories() -> tuple[str, ...]:
    """Of the home directory, and of the repository that this process is in, with all its worktrees."""
    private = {Path.home().resolve()}
    with suppress(OSError):
        private.update(_repository(Path.cwd()))
    exposed = {path for path in private if any(str(parent) in _SYSTEM_DIRECTORIES for parent in path.parents)}
    return tuple(sorted(str(path) for path in exposed if path.exists() and exposed.isdisjoint(path.parents)))


def _repository(inside: Path) -> Iterator[Path]:
    root = next((path for path in (inside, *inside.parents) if (path / ".git").exists()), None)
    if not root:
        return
    yield root
    git_dir = root / ".git"
    if git_dir.is_file():
        git_dir = _follow(git_dir)
    if (git_dir / "commondir").exists():
        git_dir = _follow(git_dir / "commondir")
    yield git_dir.parent if git_dir.name == ".git" else git_dir
    for pointer in git_dir.glob("worktrees/*/gitdir"):
        yield _follow(pointer).parent


def _follow(pointer: Path) -> Path:
    return (pointer.parent / os.fsdecode(pointer.read_bytes()).removeprefix("gitdir: ").rstrip("\n")).resolve()
