"""Keep the hook that was there before ours, and put it back.

Hooks act on their own name, and source files beside them or above them. So the kept hook goes, under its name, to a
directory beside the hooks directory, with links to its former neighbours.
"""

import filecmp
import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from crossreview_hooks.install.script import check_unedited, is_ours, remove_script


def kept_directory(directory: Path) -> Path:
    return directory.with_name(f"{directory.name}.before-crossreview")


def kept_hook(directory: Path, hook: str) -> Path | None:
    path = kept_directory(directory) / hook
    return path if os.path.lexists(path) and not _is_neighbour(path, directory) else None


def make_room(path: Path, hook: str) -> list[str]:
    """Move aside whatever is at `path`, unless it is ours."""
    directory, done = path.parent, []
    kept = kept_directory(directory) / hook
    if is_ours(path):
        check_unedited(path)
    elif os.path.lexists(path):
        kept.parent.mkdir(exist_ok=True)
        # Another tool has written its hook over ours, so the one kept before has not been running.
        if kept_hook(directory, hook) and not (kept.exists() and path.exists() and filecmp.cmp(kept, path, False)):
            older = next(name for n in count(1) if not os.path.lexists(name := kept.with_name(f"{hook}.{n}")))
            done.append(f"An older hook, which no longer ran, is now {kept.rename(older)}")
        path.replace(kept)
    if kept_hook(directory, hook):
        _link_neighbours(directory)
        done.append(f"Your own {hook} hook still runs first, from {kept}")
    return done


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


def _link_neighbours(directory: Path) -> None:
    for neighbour in directory.iterdir():
        if neighbour.suffix != ".sample" and not is_ours(neighbour):
            with suppress(FileExistsError):
                (kept_directory(directory) / neighbour.name).symlink_to(Path("..", directory.name, neighbour.name))


def _is_neighbour(path: Path, directory: Path) -> bool:
    return path.is_symlink() and path.readlink() == Path("..", directory.name, path.name)
