"""Rewrite the references to a renamed ctx, and leave alone the branches, source paths and words that look like them."""

import re
from collections.abc import Collection, Iterable

from crossreview_hooks.ctx.document import Document
from crossreview_hooks.ctx.table import SUB_CONTEXTS, tables
from crossreview_hooks.ctx.timeline import MARK

# Japanese has no spaces, so a name in Latin letters ends where they do, and one in kanji at a particle.
_LATIN = r"[0-9A-Za-z_À-ɏ-]"
_LETTER = r"(?:[^\Wぁ-ゖ]|-)"
_CALLED_A_BRANCH = re.compile(r"(?<!ctx )(?:\bbranch|ブランチ)[\s*:：`]{1,6}[^\s|]+", re.IGNORECASE)
_COMMAND = re.compile(r"(?:ctx(?: (?:show|update|done|fork|branch|chain))?[ =:：]{1,2}|crossreview ship |\[\[)`?$")

Span = tuple[int, int]


def start_of(name: str) -> str:
    return f"(?<!{_LATIN if name[0].isascii() else _LETTER})"


def end_of(name: str) -> str:
    letter = _LATIN if name[-1].isascii() else _LETTER
    return rf"(?!{letter}|\.{_LATIN})"


class Rewriter:
    """Collects the replacements in one document. The first to claim a stretch of text has it."""

    def __init__(self, document: Document, *, is_index: bool, is_own: bool) -> None:
        self._document = document
        self._replacements: list[tuple[int, int, str]] = []
        self._taken = self._mask(_foreign(document))
        self._naming = self._mask([(0, len(document.text))] if is_index else _naming(document, is_own))

    def replace(self, pattern: str, new: str, *, only_as_name: bool = False) -> None:
        """`only_as_name` is for a bare word, which counts only where the text is naming a ctx."""
        for match in re.finditer(pattern, self._document.text, re.IGNORECASE):
            start, end = match.span()
            if not any(self._taken[start:end]) and (not only_as_name or self._is_name(start, end)):
                self._taken[start:end] = b"\1" * (end - start)
                self._replacements.append((start, end, new))

    def keep(self, names: Collection[str]) -> None:
        """Set aside the longer names that begin with the one being replaced."""
        if names:
            longest_first = sorted(names, key=len, reverse=True)
            for match in re.finditer("|".join(map(re.escape, longest_first)), self._document.text, re.IGNORECASE):
                self._taken[match.start() : match.end()] = b"\1" * len(match[0])

    def result(self) -> Document:
        text, parts, done = self._document.text, [], 0
        for start, end, new in sorted(self._replacements):
            parts += [text[done:start], new]
            done = end
        return Document("".join(parts) + text[done:]) if parts else self._document

    def _is_name(self, start: int, end: int) -> bool:
        text = self._document.text
        before, after = text[max(start - 30, 0) : start], text[end : end + 300]
        if _COMMAND.search(before):
            return True
        if link := re.match(r"\]\(([^)]*)\)", after):  # the text of a link that was rewritten
            return any(self._taken[end + link.start(1) : end + link.end(1)])
        in_a_sentence = re.search(r"[^\W\d] $", before) or re.match(r" \w", after)
        return bool(self._naming[start]) and (self._naming[start] > 1 or not in_a_sentence)

    def _mask(self, spans: Iterable[Span | tuple[int, int, int]]) -> bytearray:
        mask = bytearray(len(self._document.text))
        for start, end, *weight in spans:
            mask[start:end] = bytes(weight or [1]) * (end - start)
        return mask


def _foreign(document: Document) -> Iterable[Span]:
    """Where a name is a branch's, a source file's or part of a commit message."""
    yield from document.key_spans("Branch", "Paths")
    yield from (span for span in document.key_spans("Plan") if "projects/" not in document.text[slice(*span)])
    yield from (match.span() for match in _CALLED_A_BRANCH.finditer(document.text) if "\n" not in match[0])
    yield from (line.span() for line in re.finditer(r"[^\r\n]+", document.text) if MARK.search(line[0]))
    for rows in tables(document):
        yield from (row.cells[column] for row in rows for column in ("branch", "paths") if column in row.cells)


def _naming(document: Document, is_own: bool) -> Iterable[Span | tuple[int, int, int]]:
    """Where a word by itself names a ctx. In the keys that hold only names, it need not stand by itself."""
    if is_own:
        yield document.title_span
    if section := document.section(*SUB_CONTEXTS):
        yield section.start, section.end
    yield from ((*span, 2) for span in document.key_spans("Parent ctx", "depends_on", "blocks"))
