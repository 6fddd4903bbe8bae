"""Find the glossaries and decision records that govern some paths."""

import posixpath
import re
from collections.abc import Iterable, Sequence

_GLOSSARY = re.compile(r"(?:^|/)(?:context|glossary|ubiquitous_language)\.md$", re.IGNORECASE)
_MAP = re.compile(r"(?:context|glossary)-map\.md", re.IGNORECASE)
_RECORD = re.compile(r"(?:^|/)docs/adr/[^/]+\.md$", re.IGNORECASE)
_MOST_RECORDS = 30  # beyond this, the folders are named instead of each record


def governing_documents(tree_paths: Iterable[str], touched: Sequence[str] | None) -> list[str]:
    """The map, each touched path's nearest glossary, and the records of every enclosing folder. None: all of them."""
    markdown = [path for path in tree_paths if path[-3:].lower() == ".md"]
    glossaries = [(path[: found.start()], path) for path in markdown if (found := _GLOSSARY.search(path))]
    records = [(path[: found.start()], path) for path in markdown if (found := _RECORD.search(path))]
    if touched is not None:
        chains = [_folders_above(path) for path in touched]
        homes = {folder for folder, _ in glossaries}
        nearest = {next((folder for folder in chain if folder in homes), None) for chain in chains}
        enclosing = {folder for chain in chains for folder in chain}
        glossaries = [entry for entry in glossaries if entry[0] in nearest]
        records = [entry for entry in records if entry[0] in enclosing]
    named = [path for _, path in records]
    if len(named) > _MOST_RECORDS:
        named = sorted({posixpath.dirname(path) + "/" for path in named})
    return [*filter(_MAP.fullmatch, markdown), *(path for _, path in glossaries), *named]


def _folders_above(path: str) -> list[str]:
    parts = path.split("/")[:-1]
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]
