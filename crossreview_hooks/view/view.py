"""The view: two trees as a model may see them. It reads git's objects, and masks each file when first asked."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Literal

from msgspec import Struct

from crossreview_hooks.change.diff import read_patches
from crossreview_hooks.change.listing import OutOfReach, TreeFile, files_at, out_of_reach
from crossreview_hooks.change.objects import blob_at, read_blobs, sizes
from crossreview_hooks.change.records import PLAIN_FILE, SUBMODULE, Change, FileChange, Patch
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.skip_rules import HEAD_BYTES, is_binary
from crossreview_hooks.gates.skips import files_between, withheld_in
from crossreview_hooks.privacy.known import KnownSecrets, secrets_of
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.view.blobs import FileVersion, shown_blobs, versions_of, with_forms
from crossreview_hooks.view.readable import readable
from crossreview_hooks.view.search import LinePattern, Padding, SearchHit

Side = Literal["after", "before"]

# A search masks this many files at a time. If it covers no more than that, it masks them all.
_BATCH = 100
# It sifts this many at a time, however many match, so that how far it reads does not depend on a secret.
_SIFTED_AT_ONCE = 2000


class ViewSpec(Struct, frozen=True, kw_only=True):
    before: str  # tree ids
    after: str
    withheld: Withheld
    max_bytes: int


def view_of(repo: Repo, change: Change, settings: Settings, files: Sequence[FileChange] | None = None) -> "View":
    """`files` are those of the change, for a caller that has listed them already."""
    if files is None:
        files = files_between(repo, change.base, change.head, settings)
    withheld = withheld_in(repo, files, settings)
    spec = ViewSpec(before=change.base, after=change.head, withheld=withheld, max_bytes=settings.max_file_kb * 1000)
    return View(repo, spec, partial(secrets_of, repo, change, files, settings))


class View:
    """Withheld and credential files do not exist here. It may be used from several threads."""

    def __init__(self, repo: Repo, spec: ViewSpec, find_secrets: Callable[[], KnownSecrets]) -> None:
        self.repo = repo
        self.spec = spec
        self._find_secrets = find_secrets
        self._listings: dict[Side, list[TreeFile]] = {}
        self._shown_listings: dict[Side, list[TreeFile]] = {}
        self._readable_as_they_are: set[TreeFile] = set()  # finding that out is most of a large search's work
        self._out_of_reach: dict[Side, OutOfReach] = {}

    @property
    def withheld(self) -> Withheld:
        return self.spec.withheld

    @cached_property
    def secrets(self) -> KnownSecrets:
        """Those of the change, which are masked in every file. A replay with nothing to show never asks."""
        return self._find_secrets()

    def patches(self, files: Sequence[FileChange], context: int = 3) -> list[Patch]:
        """The diff of files that are not withheld, between their masked texts."""
        shown = with_forms(files, shown_blobs(self.repo, versions_of(files), self.secrets))
        patches = read_patches(self.repo, shown, context=context)
        return [Patch(file, patch.hunks) for file, patch in zip(files, patches, strict=True)]

    def blob_at(self, tree: str, path: str) -> str | None:
        return blob_at(self.repo, tree, path)

    def text_of(self, version: FileVersion) -> str | None:
        """The masked text of any version of a file. None if it is withheld, gone, binary or too large."""
        if version.path in self.withheld:
            return None
        size = sizes(self.repo, [version.blob]).get(version.blob)
        if size is not None and size <= self.spec.max_bytes:
            for _, text in self._masked([TreeFile(version.path, PLAIN_FILE, version.blob)]):
                return text.decode(errors="backslashreplace")
        return None

    def text(self, path: str, side: Side = "after") -> str | None:
        """A file's masked text. None if it is absent, hidden, binary or too large. A partial clone downloads it."""
        if not path or path in self.withheld:
            return None
        for file in files_at(self.repo, self._tree(side), path):
            if file.path != path:
                continue
            if file.mode == SUBMODULE:
                return f"Subproject commit {file.blob}\n"
            return self.text_of(FileVersion(file.path, file.blob))
        return None

    def paths(self, under: str = "", side: Side = "after") -> list[str]:
        """The files in a directory and below it."""
        return [file.path for file in self._shown_files(under, side)]

    def names(self, directory: str = "", side: Side = "after") -> list[str]:
        """What lies directly in a directory. The name of a directory in it ends in a slash."""
        prefix = f"{directory}/" if directory else ""
        names: dict[str, None] = {}
        for file in self._files(directory, side):
            first, slash, _ = file.path.removeprefix(prefix).partition("/")
            if file.path.startswith(prefix) and first + slash not in names and file.path not in self.withheld:
                names[first + slash] = None
        return list(names)

    def search(
        self,
        pattern: str,
        under: str = "",
        side: Side = "after",
        *,
        context: int = 0,
        where: Callable[[str], bool] = lambda path: True,
        stop: Callable[[], bool] = lambda: False,
        padding: Padding | None = None,
    ) -> Iterator[SearchHit]:
        """The lines of masked text that match, file by file. Files are read as the hits are taken.

        `where` chooses files by path. The search ends early once `stop` says so. A bad pattern raises ValueError.
        """
        expression = LinePattern(pattern)
        padding = padding or Padding()
        files = self._within_reach([file for file in self._shown_files(under, side) if where(file.path)], side)
        # Masking a large tree would take too long, so the files are sifted by their unmasked text first.
        sifted = len(files) > _BATCH
        for candidates in _batches(files, _SIFTED_AT_ONCE):
            if sifted:
                with padding.sifting():
                    candidates = sorted(self._sift(candidates, expression, stop))
            if stop():
                return
            for batch in _batches(candidates, _BATCH):
                for path, text in self._masked(batch):
                    if stop():
                        return
                    yield from expression.hits(path, text, context, beside_masks=sifted)

    def searchable_files(self, under: str = "", side: Side = "after") -> list[TreeFile]:
        """Those that are not too large, and need no download. Withheld ones are among them, and give no text."""
        files = self._files(under, side)  # first, since a clone without trees cannot tell which blobs it lacks
        return self._within_reach(files, side)

    def texts(self, files: Iterable[TreeFile]) -> dict[str, str]:
        """The masked text of each of some searchable files, unless it is withheld or binary."""
        shown = [file for file in files if file.path not in self.withheld]
        return {path: text.decode(errors="backslashreplace") for path, text in self._masked(shown)}

    def unmasked(self, files: Iterable[TreeFile]) -> Iterator[tuple[TreeFile, bytes]]:
        """The bytes of some searchable files, for choosing which to ask `texts` for. They are never to be sent."""
        for file, data in self._text_files(files):
            if file.path not in self.withheld:
                yield file, data

    def not_downloaded(self, side: Side = "after") -> int:
        """How many files a search leaves out because this partial clone lacks them."""
        return len(self._unreachable(side).absent)

    def too_large(self, under: str = "", side: Side = "after") -> list[str]:
        """The files that a search leaves out for their size."""
        large = self._unreachable(side).large
        return [file.path for file in self._shown_files(under, side) if file.blob in large]

    def _tree(self, side: Side) -> str:
        if side == "after":
            return self.spec.after
        return self.spec.before

    def _files(self, under: str, side: Side) -> list[TreeFile]:
        if under:
            return files_at(self.repo, self._tree(side), under)
        if side not in self._listings:
            self._listings[side] = files_at(self.repo, self._tree(side))
        return self._listings[side]

    def _shown_files(self, under: str, side: Side) -> list[TreeFile]:
        if not under and side in self._shown_listings:
            return self._shown_listings[side]
        files = [file for file in self._files(under, side) if file.path not in self.withheld]
        if not under:
            self._shown_listings[side] = files
        return files

    def _within_reach(self, files: Iterable[TreeFile], side: Side) -> list[TreeFile]:
        absent, large = self._unreachable(side)
        return [file for file in files if file.mode != SUBMODULE and file.blob not in absent and file.blob not in large]

    def _unreachable(self, side: Side) -> OutOfReach:
        if side not in self._out_of_reach:
            self._out_of_reach[side] = out_of_reach(self.repo, self._tree(side), self.spec.max_bytes)
        return self._out_of_reach[side]

    def _sift(self, files: Iterable[TreeFile], pattern: LinePattern, stop: Callable[[], bool]) -> Iterator[TreeFile]:
        for file, data in self._text_files(files):
            if stop():
                return
            text = data
            if file not in self._readable_as_they_are:
                text = readable(file.path, data)
            if text == data:
                self._readable_as_they_are.add(file)
            if pattern.occurs_in(text):
                yield file

    def _masked(self, files: Iterable[TreeFile]) -> Iterator[tuple[str, bytes]]:
        versions = []
        contents = {}
        for file, data in self._text_files(files):
            versions.append(FileVersion(file.path, file.blob))
            contents[file.blob] = data
        shown = shown_blobs(self.repo, versions, self.secrets)
        contents.update(read_blobs(self.repo, set(shown.values()) - contents.keys()))  # most are shown as they are
        for version in sorted(versions):
            yield version.path, contents[shown[version]]

    def _text_files(self, files: Iterable[TreeFile]) -> Iterator[tuple[TreeFile, bytes]]:
        """The files that are not binary, with their bytes as committed."""
        holders: dict[str, list[TreeFile]] = {}
        for file in files:
            holders.setdefault(file.blob, []).append(file)
        for blob, data in read_blobs(self.repo, holders):
            head = data[:HEAD_BYTES]
            for file in holders[blob]:
                if not is_binary(file.path, head):
                    yield file, data


def _batches(files: list[TreeFile], size: int) -> Iterator[list[TreeFile]]:
    for start in range(0, len(files), size):
        yield files[start : start + size]
