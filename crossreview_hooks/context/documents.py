"""Find the glossaries and decision records that govern some paths."""

import posixpath
from collections.abc import Iterable, Sequence

_MAPS = ("context-map.md", "glossary-map.md")
_GLOSSARIES = ("context.md", "glossary.md", "ubiquitous_language.md")
_RECORD_FOLDERS = ("adr", "adrs", "decisions", "decision-records", "architecture-decisions")
_DOCS_FOLDERS = ("doc", "docs", "documentation")
_RECORD_ENDINGS = (".md", ".mdx", ".rst", ".adoc")
_MOST_RECORDS = 30  # beyond this, the folders are named instead of each record


def governing_documents(tree_paths: Iterable[str], touched: Sequence[str] | None) -> list[str]:
    """The map, each touched path's nearest glossary, and the records of every enclosing folder. None: all of them."""
    documents = [path for path in tree_paths if path.lower().endswith(_RECORD_ENDINGS)]
    maps = [path for path in documents if path.lower() in _MAPS]
    glossaries = [path for path in documents if posixpath.basename(path).lower() in _GLOSSARIES]
    records = [path for path in documents if _governed_by_record(path) is not None]
    if touched is not None:
        glossaries = _nearest_glossaries(glossaries, touched)
        records = _enclosing_records(records, touched)
    if len(records) > _MOST_RECORDS:
        records = sorted({posixpath.dirname(path) + "/" for path in records})
    return [*maps, *glossaries, *records]


def _nearest_glossaries(glossaries: list[str], touched: Sequence[str]) -> list[str]:
    homes = {posixpath.dirname(path) for path in glossaries}
    nearest = set()
    for path in touched:
        for folder in _folders_above(path):
            if folder in homes:
                nearest.add(folder)
                break
    return [path for path in glossaries if posixpath.dirname(path) in nearest]


def _enclosing_records(records: list[str], touched: Sequence[str]) -> list[str]:
    enclosing = set()
    for path in touched:
        enclosing.update(_folders_above(path))
    return [path for path in records if _governed_by_record(path) in enclosing]


def _governed_by_record(path: str) -> str | None:
    """The folder that holds a record's `docs/adr`, or the like. None if the file is not a record."""
    *above, last = posixpath.dirname(path).split("/")
    if last.lower() not in _RECORD_FOLDERS:
        return None
    names = [name.lower() for name in above]
    if names[-1:] == ["architecture"]:
        names.pop()
    if names and names[-1] in _DOCS_FOLDERS:
        names.pop()
    return "/".join(above[: len(names)])


def _folders_above(path: str) -> list[str]:
    """The nearest first, and last the root, which is the empty string."""
    parts = path.split("/")[:-1]
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]
