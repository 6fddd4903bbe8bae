"""The masked content of files, for checking quotes against."""

from collections.abc import Sequence

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import blob_at, read_blobs, sizes
from crossreview_hooks.change.records import SUBMODULE, FileChange
from crossreview_hooks.gates.skips import is_withheld
from crossreview_hooks.privacy.blobs import masked_blobs
from crossreview_hooks.reuse.quotes import Haystack
from crossreview_hooks.settings.model import Settings


class Sources:
    """The files of a change, and behind them those of the tree that the reviewer works in."""

    def __init__(self, repo: Repo, changed: Sequence[FileChange], tree: str, settings: Settings) -> None:
        self._repo, self._tree, self._settings = repo, tree, settings
        self.changed = {file.path: file for file in changed}
        self._blobs = {file.path: file.blob for file in changed}
        self._contents: dict[str, Haystack] = {}

    def blob(self, path: str) -> str | None:
        if path not in self._blobs:
            self._blobs[path] = blob_at(self._repo, self._tree, path)
        return self._blobs[path]

    def now(self, path: str) -> Haystack:
        file = self.changed.get(path)
        return self._content(path, self.blob(path), file.mode if file else "")

    def before(self, path: str) -> Haystack:
        """The file as it was at the base."""
        file = self.changed.get(path)
        return self.old_side(file) if file else self.now(path)

    def old_side(self, file: FileChange) -> Haystack:
        return self._content(file.old_path, file.old_blob, file.old_mode)

    def _content(self, path: str, blob: str | None, mode: str) -> Haystack:
        if not blob or is_withheld(path, self._settings):
            return Haystack([])
        if blob not in self._contents:
            text = f"Subproject commit {blob}" if mode == SUBMODULE else self._masked_text(blob)
            self._contents[blob] = Haystack(enumerate(text.split("\n"), 1))
        return self._contents[blob]

    def _masked_text(self, blob: str) -> str:
        if not 0 < sizes(self._repo, [blob], fetch=False).get(blob, 0) <= self._settings.max_file_kb * 1000:
            return ""
        masked = masked_blobs(self._repo, [blob]).get(blob, blob)
        return dict(read_blobs(self._repo, [masked]))[masked].decode(errors="backslashreplace")
