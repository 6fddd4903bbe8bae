"""Which files a receipt may name."""

import posixpath
from collections.abc import Sequence

from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.receipts.format import MAX_TEXT
from crossreview_hooks.records import FileResult
from crossreview_hooks.regex import WORD, Regex, escape

_WITHHELD_REASONS = {reason.value for reason in Skip if reason.is_withheld}
_HIDDEN = "[a withheld file]"
_PATH = Regex(rf"[{WORD}\pM./\\-]+")  # as one stands in a sentence, whatever is around it


class Discretion:
    """Keeps withheld files' names out. A reason may be in the user's words, or date from before one was withheld.

    The names in a submodule stay out too, since its repository may have fewer readers than this one.
    """

    def __init__(self, files: Sequence[FileResult], withheld: Withheld | None) -> None:
        self.submodules = sorted(file.path for file in files if file.reason.startswith("submodule:"))
        self._withheld = withheld
        self._paths = {file.path for file in files if file.reason in _WITHHELD_REASONS}
        # Under a skip, no file's reason says that it is withheld.
        private = [file.path for file in files if self._is_withheld(file.path) or self._submodule_of(file.path)]
        self._names = {posixpath.basename(path).lower() for path in private}
        odd_names = {name for name in (*private, *self._names) if not _PATH.fullmatch(name)}
        self._odd_names = sorted(odd_names, key=len, reverse=True)  # such as those with a space
        self._said: dict[str, str] = {}

    def name(self, path: str) -> str:
        """Empty for a withheld file. A file in a submodule goes by the submodule's name."""
        shown = self._submodule_of(path) or path
        if self._is_withheld(path) or self._is_withheld(shown) or len(shown) > MAX_TEXT:
            return ""
        return shown

    def text(self, text: str) -> str:
        if not (self._names or self._withheld):
            return text[:MAX_TEXT]
        if text not in self._said:  # under a skip, every file and gate has the same reason
            words = text
            for name in self._odd_names:
                if name.lower() in words.lower():
                    words = Regex(f"(?i){escape(name)}").sub(_HIDDEN, words)
            self._said[text] = _PATH.sub(lambda match: self._word(match[0]), words)[:MAX_TEXT]
        return self._said[text]

    def _is_withheld(self, path: str) -> bool:
        return path in self._paths or (self._withheld is not None and path in self._withheld)

    def _submodule_of(self, path: str) -> str | None:
        """The outermost that holds the file."""
        return next((folder for folder in self.submodules if path.startswith(f"{folder}/")), None)

    def _word(self, word: str) -> str:
        path = word[:MAX_TEXT].replace("\\", "/").strip("-").rstrip(".")
        parts = path.split("/")
        if parts[-1].lower() in self._names:
            return _HIDDEN
        if "." not in path and "/" not in path:
            return word
        # It may be written from another folder, or from the root of the disk.
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        if any(map(self._is_withheld, filter(None, tails))):
            return _HIDDEN
        return word
