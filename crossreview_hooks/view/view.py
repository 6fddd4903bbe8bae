"""The view: two trees as a model may see them. It reads git's objects, and masks each file when first asked."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice
from typing import Literal

from msgspec import Struct

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.listing import OutOfReach, TreeFile, files_at, out_of_reach
from crossreview_hooks.change.objects import read_blobs, sizes
from crossreview_hooks.change.records import SUBMODULE, Change
from crossreview_hooks.gates.contents import HEAD_BYTES, reason_in_content
from crossreview_hooks.gates.names import BINARY
from crossreview_hooks.gates.skips import files_between, is_withheld
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.credentials import is_credential_file
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.view.blobs import Version, shown_blobs
from crossreview_hooks.view.readable import readable
from crossreview_hooks.view.search import Hit, LinePattern

Side = Literal["after", "before"]

# A search masks this many files at a time. If it covers no more than that, it masks them all.
_BATCH = 100


class ViewSpec(Struct, frozen=True, kw_only=True):
    before: str  # tree ids
    after: str
    withhold: tuple[str, ...]
    hidden: frozenset[str] = frozenset()  # paths that are withheld though no pattern names them
    max_bytes: int


def view_of(repo: Repo, change: Change, settings: Settings, hidden: Collection[str] = ()) -> "View":
    """A file that the change renames from or to a withheld name is hidden under both names."""
    moved: set[str] = set()
    for file in files_between(repo, change.base, change.head, settings):
        if file.status == "R" and (is_withheld(file.old_path, settings) or is_withheld(file.path, settings)):
            moved.update((file.old_path, file.path))
    spec = ViewSpec(
        before=change.base,
        after=change.head,
        withhold=settings.withhold,
        hidden=frozenset(moved.union(hidden)),
        max_bytes=settings.max_file_kb * 1000,
    )
    return View(repo, spec)


class View:
    """Withheld and credential files do not exist here. It may be used from several threads."""

    def __init__(self, repo: Repo, spec: ViewSpec) -> None:
        self.repo = repo
        self.spec = spec
        self._listings: dict[Side, list[TreeFile]] = {}
        self._out_of_reach: dict[Side, OutOfReach] = {}

    def hides(self, path: str) -> bool:
        return path in self.spec.hidden or matches(self.spec.withhold, path) or is_credential_file(path)

    def text(self, path: str, version: Side = "after") -> str | None:
        """A file's masked text. None if it is absent, hidden, binary or too large. A partial clone downloads it."""
        if not path or self.hides(path):
            return None
        for file in files_at(self.repo, self._tree(version), path):
            if file.path != path:
                continue
            if file.mode == SUBMODULE:
                return f"Subproject commit {file.blob}\n"
            size = sizes(self.repo, [file.blob]).get(file.blob)
            if size is not None and size <= self.spec.max_bytes:
                for _, text in self._masked([file]):
                    return text.decode(errors="backslashreplace")
        return None

    def paths(self, under: str = "", version: Side = "after") -> list[str]:
        """The files in a directory and below it."""
        return [file.path for file in self._files(under, version) if not self.hides(file.path)]

    def names(self, directory: str = "", version: Side = "after") -> list[str]:
        """What lies directly in a directory. The name of a directory in it ends in a slash."""
        prefix = f"{directory}/" if directory else ""
        names: dict[str, None] = {}
        for file in self._files(directory, version):
            first, slash, _ = file.path.removeprefix(prefix).partition("/")
            if file.path.startswith(prefix) and first + slash not in names and not self.hides(file.path):
                names[first + slash] = None
        return list(names)

    def search(
        self,
        pattern: str,
        under: str = "",
        version: Side = "after",
        *,
        context: int = 0,
        where: Callable[[str], bool] = lambda path: True,
        stop: Callable[[], bool] = lambda: False,
    ) -> Iterator[Hit]:
        """The lines of masked text that match, file by file. Files are read as the hits are taken.

        `where` chooses files by path. The search ends early once `stop` says so. A bad pattern raises ValueError.
        """
        expression = LinePattern(pattern)
        absent, large = self._unreachable(version)
        files = [
            file
            for file in self._files(under, version)
            if file.mode != SUBMODULE and file.blob not in absent and file.blob not in large and where(file.path)
        ]
        # Masking a large tree would take too long, so the files are sifted by their unmasked text first.
        sifted = len(files) > _BATCH
        candidates = self._sift(files, expression, stop) if sifted else iter(files)
        shown = (file for file in candidates if not self.hides(file.path))
        while not stop() and (batch := list(islice(shown, _BATCH))):
            for path, text in self._masked(batch):
                yield from expression.hits(path, text, context, beside_masks=sifted)

    def not_downloaded(self, version: Side = "after") -> int:
        """How many files a search leaves out because this partial clone lacks them."""
        return len(self._unreachable(version).absent)

    def _tree(self, version: Side) -> str:
        return self.spec.after if version == "after" else self.spec.before

    def _files(self, under: str, version: Side) -> list[TreeFile]:
        if under:
            return files_at(self.repo, self._tree(version), under)
        if version not in self._listings:
            self._listings[version] = files_at(self.repo, self._tree(version))
        return self._listings[version]

    def _unreachable(self, version: Side) -> OutOfReach:
        if version not in self._out_of_reach:
            self._out_of_reach[version] = out_of_reach(self.repo, self._tree(version), self.spec.max_bytes)
        return self._out_of_reach[version]

    def _sift(self, files: Iterable[TreeFile], pattern: LinePattern, stop: Callable[[], bool]) -> Iterator[TreeFile]:
        for file, data in self._text_files(files):
            if stop():
                return
            if pattern.occurs_in(readable(file.path, data)):
                yield file

    def _masked(self, files: Iterable[TreeFile]) -> Iterator[tuple[str, bytes]]:
        versions = []
        contents = {}
        for file, data in self._text_files(files):
            versions.append(Version(file.path, file.blob))
            contents[file.blob] = data
        shown = shown_blobs(self.repo, versions)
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
                if b"\0" not in head or reason_in_content(file.path, head) != BINARY:
                    yield file, data
