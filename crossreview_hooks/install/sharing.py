"""Which repositories rely on a part that they share, such as a global hook. The last to leave removes it."""

import secrets
from contextlib import suppress
from pathlib import Path

from crossreview_hooks.change.hooks import own_directory
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.install.script import tidy_own_directory

_USERS = ".crossreview-users"  # in the part's directory: a file for each repository and part


def join(repo: Repo, directory: Path, part: str) -> None:
    """A user's file is named by a random id and not by a path, since a repository can be moved."""
    if not has_joined(repo, part):
        own_directory(repo).mkdir(exist_ok=True)
        _identity_file(repo, part).write_text(secrets.token_hex(8))
    (directory / _USERS).mkdir(exist_ok=True)
    _user_file(repo, directory, part).touch()


def has_joined(repo: Repo, part: str) -> bool:
    return _identity_file(repo, part).exists()


def has_users(directory: Path, part: str) -> bool:
    return any((directory / _USERS).glob(f"{part}.*"))


def leave(repo: Repo, directory: Path, part: str) -> bool:
    """True if the directory keeps a list of users, and none is left for this part."""
    if not (directory / _USERS).is_dir():
        return False
    if has_joined(repo, part):
        _user_file(repo, directory, part).unlink(missing_ok=True)
    with suppress(OSError):  # it is not empty
        (directory / _USERS).rmdir()
    return not has_users(directory, part)


def forget(repo: Repo, part: str) -> None:
    _identity_file(repo, part).unlink(missing_ok=True)
    tidy_own_directory(repo)


def _user_file(repo: Repo, directory: Path, part: str) -> Path:
    return directory / _USERS / f"{part}.{_identity_file(repo, part).read_text()}"


def _identity_file(repo: Repo, part: str) -> Path:
    return own_directory(repo) / f"{part}.id"
