"""Find the glossaries and decision records that govern some paths."""

import posixpath
from collections.abc import Iterable, Sequence

_MAPS = ("context-map.md", "glossary-map.md")
_GLOSSARIES = ("context.md", "glossary.md", "ubiquitous_language.md")
_MOST_RECORDS = 30  # beyond this, the folders are named instead of each record


def governing_documents(tree_paths: Iterable[str], touched: Sequence[str] | None) -> list[str]:
    """The map, each touched path's nearest glossary, and the records of every enclosing folder. None: all of them."""
    markdown = [path for path in tree_paths if path[-3:].lower() == ".md"]
    maps = [path for path in markdown if path.lower() in _MAPS]
    glossaries = [path for path in markdown if posixpath.basename(path).lower() in _GLOSSARIES]
    records = [path for path in markdown if f"/{posixpath.dirname(path)}".lower().endswith("/docs/adr")]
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
    """A record governs the folder that holds its docs/adr."""
    enclosing = set()
    for path in touched:
        enclosing.update(_folders_above(path))
    return [path for path in records if _folders_above(path)[2] in enclosing]


def _folders_above(path: str) -> list[str]:
    """The nearest first, and last the root, which is the empty string."""
    parts = path.split("/")[:-1]
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]
