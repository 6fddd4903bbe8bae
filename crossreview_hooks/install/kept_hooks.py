"""Put our script where git looks for a hook, keep the hook that was there, and put that one back.

Hooks act on their own name, and source files beside them or above them. So the kept hook goes, under its name, to a
directory beside the hooks directory, with links to its former neighbours.
"""

import filecmp
import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from crossreview_hooks.install import lfs
from crossreview_hooks.install.script import Script, check_unedited, is_ours, remove_script, write_script


def kept_hook(directory: Path, hook: str) -> Path | None:
    path = _kept_directory(directory) / hook
    if os.path.lexists(path) and not _is_neighbour(path, directory):
        return path
    return None


def take_place(path: Path, script: Script) -> list[str]:
    """Write the script at `path`, with whatever was there still running. Returns what to tell the user."""
    directory = path.parent
    notes = _make_room(path, script.hook)
    if script.hook == "pre-push":
        script = replace(script, lfs="yes")
    kept = kept_hook(directory, script.hook)
    if kept and script.lfs and lfs.is_upload_hook(kept):
        notes.append("Git LFS still uploads, once the review has passed.")
    elif kept:
        _link_neighbours(directory)
        script = replace(script, kept=os.path.relpath(kept, directory))
        notes.append(f"Your own {script.hook} hook still runs first, from {kept}")
    write_script(path, script)
    return notes


def retire_kept_hook(directory: Path, hook: str) -> list[str]:
    """Give the kept hook a name under which it does not run."""
    kept = kept_hook(directory, hook)
    if not kept:
        return []
    number = 1
    while os.path.lexists(kept.with_name(f"{hook}.{number}")):
        number += 1
    retired = kept.rename(kept.with_name(f"{hook}.{number}"))
    return [f"An older hook, which no longer ran, is now {retired}"]


def restore(path: Path, hook: str) -> bool:
    """Remove our script. True if the kept hook has taken its place."""
    directory = path.parent
    kept = kept_hook(directory, hook)
    if not kept:
        remove_script(path)
        return False
    check_unedited(path)
    kept.replace(path)
    left = list(kept.parent.iterdir())
    if all(_is_neighbour(one, directory) for one in left):
        for link in left:
            link.unlink()
        kept.parent.rmdir()
    else:
        _link_neighbours(directory)
    return True


def _make_room(path: Path, hook: str) -> list[str]:
    """Move aside whatever is at `path`, unless it is ours."""
    if is_ours(path):
        check_unedited(path)
        return []
    if not os.path.lexists(path):
        return []
    kept = _kept_directory(path.parent) / hook
    kept.parent.mkdir(exist_ok=True)
    notes = []
    # If a hook is kept already, another tool has written this one over ours, and the kept one has not been running.
    is_same = kept.exists() and path.exists() and filecmp.cmp(kept, path, shallow=False)
    if not is_same:
        notes = retire_kept_hook(path.parent, hook)
    path.replace(kept)
    return notes


def _kept_directory(directory: Path) -> Path:
    return directory.with_name(f"{directory.name}.before-crossreview")


def _link_neighbours(directory: Path) -> None:
    for neighbour in directory.iterdir():
        if neighbour.suffix != ".sample" and not is_ours(neighbour):
            with suppress(FileExistsError):
                (_kept_directory(directory) / neighbour.name).symlink_to(Path("..", directory.name, neighbour.name))


def _is_neighbour(path: Path, directory: Path) -> bool:
    return path.is_symlink() and path.readlink() == Path("..", directory.name, path.name)
