"""Which repositories rely on a part that they share, such as a global hook. The last to leave removes it."""

import secrets
from contextlib import suppress
from pathlib import Path

from crossreview_hooks.change.git import Repo
from crossreview_hooks.install.script import own_directory, tidy_own_directory

_USERS = ".crossreview-users"  # in the part's directory: a file for each repository and part


def take(repo: Repo, directory: Path, part: str) -> None:
    """A ticket is named by a random id and not by a path, since a repository can be moved."""
    if not has_taken(repo, part):
        own_directory(repo).mkdir(exist_ok=True)
        _identity_file(repo, part).write_text(secrets.token_hex(8))
    (directory / _USERS).mkdir(exist_ok=True)
    _ticket(repo, directory, part).touch()


def has_taken(repo: Repo, part: str) -> bool:
    return _identity_file(repo, part).exists()


def any_taken(directory: Path, part: str) -> bool:
    return any((directory / _USERS).glob(f"{part}.*"))


def give_back(repo: Repo, directory: Path, part: str) -> bool:
    """True if the directory has tickets, and none is left for this part."""
    if not (directory / _USERS).is_dir():
        return False
    if has_taken(repo, part):
        _ticket(repo, directory, part).unlink(missing_ok=True)
    with suppress(OSError):  # it is not empty
        (directory / _USERS).rmdir()
    return not any_taken(directory, part)


def forget(repo: Repo, part: str) -> None:
    _identity_file(repo, part).unlink(missing_ok=True)
    tidy_own_directory(repo)


def _ticket(repo: Repo, directory: Path, part: str) -> Path:
    return directory / _USERS / f"{part}.{_identity_file(repo, part).read_text()}"


def _identity_file(repo: Repo, part: str) -> Path:
    return own_directory(repo) / f"{part}.id"
