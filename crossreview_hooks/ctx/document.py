"""Find the keys and sections of a hand-written Markdown file, and edit them without touching anything else."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

_BULLET = r"(?:[-*+・]|\d{1,3}[.)])"
# `**Key**: value` as people type it: after a bullet, with the colon inside the stars, in full width, or with no stars.
_KEY = re.compile(
    rf"^[^\S\n]{{0,12}}(?:>[ ]?)?(?:{_BULLET}[^\S\n]{{0,4}})??(?P<bold>\*\*|__)?"
    r"(?P<name>branch|paths?|status|plan|goal|parent[ _-]?ctx|last[ _-]?updated|phase|depends[ _-]?on|blocks)"
    r"[^\S\n]?(?(bold)(?:(?P=bold)[^\S\n]?[:：]|[:：][ ]?(?P=bold))|[:：])(?P<value>.*)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(r"^ {0,3}(?:(#{1,6})[^\S\n]|(#{2,6})(?=\w))(.*)", re.MULTILINE)
_ITEM = re.compile(rf"\n([^\S\n]*){_BULLET}[^\S\n]+(.*)")
_BLANK_LINE = re.compile(r"\n[^\S\n]*(?=\n)")
_EXAMPLE = re.compile(r"<!--.{0,300}?-->|^[ \t]{0,8}(```(?!.*[^`\n]`)|~~~|<!--)", re.MULTILINE)
_FRONT_MATTER = re.compile(r" ?--- ?\n.*?\n--- ?\n", re.DOTALL)
_PROGRESS_KEYS = ("status", "phase", "depends_on", "blocks", "Last updated")
TIMELINE = ("timeline", "タイムライン")


class Section(NamedTuple):
    level: int
    title: str  # its words alone, in lower case
    heading: int  # offsets into the text
    start: int
    end: int


class Document:
    """Immutable: each edit returns a new one. `text` is verbatim, with its BOM and line endings."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Searches run on this copy, in which every offset is the same.
        self.plain = _without_examples(text.replace("\r\n", " \n").replace("\r", "\n").replace("\ufeff", " "))

    def has(self, key: str) -> bool:
        return _spelling(key) in self._keys

    def value(self, key: str) -> str:
        match = self._keys.get(_spelling(key))
        return match["value"].strip() if match else ""

    def written(self, key: str) -> str:
        """The value with the comments that stand within it."""
        match = self._keys.get(_spelling(key))
        return self.text[slice(*_value_span(match))] if match else ""

    def values(self, key: str) -> list[str]:
        """The key's own value, then those of a list that hangs from it."""
        match = self._keys.get(_spelling(key))
        return [text.strip() for text in (match["value"], *(item[2] for item in self._items(match)))] if match else []

    def section(self, *titles: str) -> Section | None:
        """The first section below the title whose heading begins with one of these."""
        below = (one for one in self._sections if one.level > 1 or one.heading > self._sections[0].heading)
        return next((one for one in below if one.title.startswith(titles)), None)

    def body(self, *titles: str) -> str:
        found = self.section(*titles)
        return "\n".join(map(str.rstrip, self.plain[found.start : found.end].split("\n"))).strip() if found else ""

    def sections_other_than(self, *titles: str) -> str:
        kept = (one for one in self._sections if one.level == 2 and not one.title.startswith(titles))
        texts = (self.text[one.heading : one.end].strip().lstrip("\ufeff") for one in kept)
        return "".join(re.sub(r"\r\n?", "\n", text) + "\n\n" for text in texts)

    def key_spans(self, *keys: str) -> list[tuple[int, int]]:
        """Every line with one of these keys, wherever it stands, with the list that hangs from it."""
        wanted = set(map(_spelling, keys))
        found = (match for match in _KEY.finditer(self.plain) if _spelling(match["name"]) in wanted)
        return [(match.start(), [match, *self._items(match)][-1].end()) for match in found]

    @property
    def title_span(self) -> tuple[int, int]:
        return next(((one.heading, one.start) for one in self._sections[:1] if one.level == 1), (0, 0))

    def without(self, *keys: str) -> "Document":
        bounds = [0, *(offset for start, end in self.key_spans(*keys) for offset in (start, end + 1)), len(self.text)]
        return Document("".join(self.text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)))

    def with_value(self, key: str, value: str) -> "Document":
        """Set a key where it stands, or add it beside the others."""
        if match := self._keys.get(_spelling(key)):
            start, end = _value_span(match)
            return self.spliced(start, end, f" {value}" if value and start == end else value)
        line = f"**{key}**: {value}".rstrip()
        if beside := [match for match in self._keys.values() if match["bold"] and match.start() < self._keys_end]:
            last = beside[-1]
            bullet = self.plain[last.start() : last.start("bold")].lstrip()
            return self.inserted([last, *self._items(last)][-1].end(), [bullet + line])
        if self._sections and self._sections[0].level == 1:
            return self.inserted(self._sections[0].start, [line])
        if front_matter := _FRONT_MATTER.match(self.plain):
            return self.inserted(front_matter.end() - 1, [line])
        start = int(self.text.startswith("\ufeff"))
        return self.spliced(start, start, line + self.newline)

    def with_lines(self, heading: str, lines: list[str], *titles: str) -> "Document":
        """Add lines at the end of a section, which is made if need be. `titles` are its other names."""
        if found := self.section(heading.lower(), *titles):
            written = self.text[: found.end].rstrip()
            if (last_line := self.plain[: len(written)].rpartition("\n")[2].strip()) == "---":
                written = written.removesuffix(last_line).rstrip()  # the rule belongs between the sections
            return self.inserted(len(written), [""] * last_line.startswith("|") + lines)
        if not self.text.lstrip("\ufeff"):
            return Document(self.text + "\n".join([f"## {heading}", *lines, ""]))
        spaced = self.plain.rstrip(" ").endswith(("\n\n", "\n \n"))
        return self.inserted(len(self.text) - 1, [""] * (not spaced) + [f"## {heading}", *lines])

    def inserted(self, offset: int, lines: list[str]) -> "Document":
        """Add lines after the one that holds this offset."""
        end = self.plain.find("\n", offset) + 1
        added = "".join(line + self.newline for line in lines)
        return self.spliced(end, end, added) if end else Document(self.text + self.newline + added)

    def spliced(self, start: int, end: int, text: str) -> "Document":
        return Document(self.text[:start] + text + self.text[end:])

    @cached_property
    def newline(self) -> str:
        first = re.search(r"\r\n|\r|\n", self.text)
        return first[0] if first else "\n"

    @cached_property
    def _sections(self) -> list[Section]:
        sections: list[Section] = []
        ends = [len(self.text)] * 7  # where the next heading of each level, or a higher one, begins
        for match in reversed(list(_HEADING.finditer(self.plain))):
            level = len(match[1] or match[2])
            title = " ".join(re.findall(r"[^\W\d_]+", match[3].lower()))
            sections.append(Section(level, title, match.start(), match.end(), ends[level]))
            ends[level:] = [match.start()] * (7 - level)
        return sections[::-1]

    @cached_property
    def _header_end(self) -> int:
        return next((one.heading for one in self._sections if one.level > 1), len(self.text))

    @cached_property
    def _keys_end(self) -> int:
        """Where the file's own keys end: with the header or, if that has none, the first section that has."""
        first = min((match.start() for match in self._first_keys.values()), default=0)
        return next((one.heading for one in self._sections if one.level > 1 and one.heading > first), len(self.text))

    @cached_property
    def _keys(self) -> dict[str, re.Match[str]]:
        """Further down, a `**Status**` is that of whatever the notes are about."""
        progress = set(map(_spelling, _PROGRESS_KEYS))
        found = self._first_keys.items()
        return {key: match for key, match in found if key not in progress or match.start() < self._keys_end}

    @cached_property
    def _first_keys(self) -> dict[str, re.Match[str]]:
        """The first of each key. Below the header only a bold one counts, and the Timeline holds history, not keys."""
        timeline = self.section(*TIMELINE)
        spans = [(0, timeline.heading), (timeline.end, len(self.text))] if timeline else [(0, len(self.text))]
        keys: dict[str, re.Match[str]] = {}
        for span in spans:
            for match in _KEY.finditer(self.plain, *span):
                if match["bold"] or match.start() < self._header_end:
                    keys.setdefault(_spelling(match["name"]), match)
        return keys

    def _items(self, key: re.Match[str]) -> Iterator[re.Match[str]]:
        position, indent = key.end(), len(key[0]) - len(key[0].lstrip())
        if not key["value"].strip() and (blank := _BLANK_LINE.match(self.plain, position)):
            position = blank.end()  # formatters put one before a list
        while (item := _ITEM.match(self.plain, position)) and not _KEY.match(self.plain, position + 1):
            if len(item[1]) <= indent and (key["value"].strip() or _ITEM.match(f"\n{key[0]}")):
                return  # a neighbour in the same list
            yield item
            position = item.end()


def _value_span(key: re.Match[str]) -> tuple[int, int]:
    end = key.start("value") + len(key["value"].rstrip())
    return end - len(key["value"].strip()), end


def _spelling(key: str) -> str:
    return key.lower().replace(" ", "").replace("_", "").replace("-", "").removesuffix("s")


def _without_examples(text: str) -> str:
    """Blank out code blocks and comments, so that a key inside one does not count. An unclosed one is plain text."""
    kept, done, position, unclosed = [], 0, 0, set()
    while match := _EXAMPLE.search(text, position):
        position = end = match.end()
        if opener := match[1]:
            closer = "-->" if opener == "<!--" else rf"\n[ \t]*{opener}+[ \t]*(?=\n|\Z)"
            closing = None if opener in unclosed else re.compile(closer).search(text, end)
            if not closing:
                unclosed.add(opener)
                continue
            end = closing.end()
        kept += [text[done : match.start()], "\n".join(" " * len(row) for row in text[match.start() : end].split("\n"))]
        position = done = end
    return "".join(kept) + text[done:]
