"""The project that a question is about, and which of its files a model may not see."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from crossreview_hooks.advisor.mentions import named_in_call, shown_in_output
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.index import edited_tree
from crossreview_hooks.change.objects import empty_tree
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.revisions import resolve
from crossreview_hooks.config import load_settings, with_all_withheld
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.withheld import is_credential_file
from crossreview_hooks.view.readable import readable
from crossreview_hooks.view.view import View, view_of

_MAX_PATH_CHARS = 1000


class Workspace:
    """The repository around a directory or, outside any, the directory itself."""

    def __init__(self, directory: Path | None = None, **flags: Any) -> None:
        self.directory = (directory or Path.cwd()).resolve()
        # Not by catching git's error: a repository that git refuses still has files that it withholds.
        inside = any((parent / ".git").exists() for parent in (self.directory, *self.directory.parents))
        self.repo = Repo(self.directory) if inside else None
        self.root = self.repo.root if self.repo else self.directory
        self.settings = load_settings(self.repo, **flags)

    def view(self) -> View | None:
        """The tracked files as they stand, and as they were last committed. None outside a repository."""
        if not (self.repo and self.repo.has_work_tree):
            return None
        (committed,) = resolve(self.repo, "HEAD^{tree}")
        change = Change(
            scope="worktree", label="", base=committed or empty_tree(self.repo), head=edited_tree(self.repo)
        )
        return view_of(self.repo, change, with_all_withheld(self.repo, change, self.settings))

    def check_shareable(self, path: Path) -> None:
        """By its name and by what it links to, each under the rules of the repository that holds it."""
        path = self.directory / path
        for name in (Path(os.path.realpath(path.parent), path.name), Path(os.path.realpath(path))):
            if is_credential_file(name.as_posix()):
                raise UsageError(f"{path} is a credential file, and is never sent to a model")
            holder = Workspace(name.parent) if name.parent.is_dir() and name.parent != self.directory else self
            if self._withholds(name) or holder._withholds(name):
                raise UsageError(f"{path} is withheld by the settings, and is never sent to a model")

    def read(self, path: Path) -> str:
        self.check_shareable(path)
        text = read_text(self.directory / path)
        if "\0" in text:
            raise UsageError(f"{path} is not UTF-8 text")
        return readable(path.name, text.encode()).decode()

    def names_private_file(self, text: str, *, is_output: bool) -> bool:
        """Whether a tool's call or output has to do with a file that may not be sent, as far as names can tell."""
        words = shown_in_output(text) if is_output else named_in_call(text)
        return any(self._is_private(word) for word in words if len(word) < _MAX_PATH_CHARS)

    def _is_private(self, word: str) -> bool:
        credential = is_credential_file(word.rstrip("*"))
        if not (credential or self.settings.withhold):
            return False
        with suppress(OSError, ValueError):
            paths = {Path(os.path.realpath(base / os.path.expanduser(word))) for base in (self.directory, self.root)}
            # `process.env` and `item.key` look like such files, so a bare word has to be one.
            if credential and (word.startswith(".env") or "/" in word or any(map(Path.exists, paths))):
                return True
            return any(map(self._withholds, paths))
        return False

    def _withholds(self, path: Path) -> bool:
        name = path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name
        return matches(self.settings.withhold, f"{name}/" if os.path.isdir(path) else name)
