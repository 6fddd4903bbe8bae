"""Find the keys and sections of a hand-written Markdown file, and edit them without touching anything else.

No Markdown library is used. People write `##Notes`, bullets with `・` and fences that they never close, all of which
CommonMark reads otherwise than they mean.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from msgspec import Struct

from crossreview_hooks.regex import Regex

TIMELINE = ("timeline", "タイムライン")
DEEPEST_INDENT = 8  # of a fence, a table, or a comment of several lines
_LONGEST_COMMENT = 300  # within a line; a `<!--` that is not closed by then is text
_HEADER_KEYS = ("base", "status", "phase", "depends_on", "blocks", "Last updated")

_BLANK = r"[\t\x0b-\r\x1c-\x1f\x85\pZ]"  # any space that is not a newline
_BULLET = r"(?:[-*+・]|\p{Nd}{1,3}[.)])"
_NAMES = "branch|base|paths?|status|plan|goal|parent[ _-]?ctx|last[ _-]?updated|phase|depends[ _-]?on|blocks"
_NAME = rf"(?i:{_NAMES}){_BLANK}?"
# `**Key**:` as people type it: with the colon inside the stars, in full width, with underscores, or with no stars.
_LABEL = "|".join(
    [
        rf"\*\*{_NAME}(?:\*\*{_BLANK}?[:：]|[:：] ?\*\*)",
        rf"__{_NAME}(?:__{_BLANK}?[:：]|[:：] ?__)",
        rf"{_NAME}[:：]",
    ]
)
# It has no groups, which would double the time that RE2 takes over a folder.
_KEY = Regex(rf"(?m)^{_BLANK}{{0,12}}(?:> ?)?(?:{_BULLET}{_BLANK}{{0,4}})?(?:{_LABEL})")
_OTHER_KEY = Regex(rf"(?:{_BULLET} +)?\*\*[^*]+(?:\*\*[:：]|[:：]\*\*)")  # a bold one that we do not read
_ITEM = Regex(rf"{_BLANK}*{_BULLET}{_BLANK}+(.*)")
_OPENER = Regex(rf"(?m)^[ \t]{{0,{DEEPEST_INDENT}}}(?:```|~~~|<!--)")
_FRONT_MATTER = Regex(r"(?s) ?--- ?\n.*?\n--- ?\n")
_LINE_ENDING = Regex(r"\r\n|\r|\n")

Span = tuple[int, int]  # offsets into the text


class DocumentLine(Struct, frozen=True):
    start: int
    end: int  # before its newline
    text: str


class Section(Struct, frozen=True):
    level: int
    title: str  # its words alone, in lower case
    heading: int  # offsets into the text
    start: int
    end: int


class _Key(Struct, frozen=True):
    line: DocumentLine
    label: str  # the line up to its value, such as `- **Branch**:`

    @property
    def name(self) -> str:
        return _spelling(self.label)

    @property
    def bold(self) -> bool:
        return "**" in self.label or "__" in self.label

    @property
    def bullet(self) -> str:
        """What stands before a bold key."""
        marks = "**" if "**" in self.label else "__"
        return self.label.rsplit(marks, 2)[0].lstrip()

    @property
    def value(self) -> str:
        return self.line.text[len(self.label) :].strip()

    @property
    def value_span(self) -> Span:
        end = self.line.start + len(self.line.text.rstrip())
        return end - len(self.value), end


class Document:
    """Immutable: each edit returns a new one. `text` is verbatim, with its BOM and line endings."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def plain(self) -> str:
        """The copy that is searched, with newlines alone and no code blocks or comments. Every offset is the same."""
        text = self.text.replace("\r\n", " \n").replace("\r", "\n").replace("\ufeff", " ")
        return blanked(text, _examples(text))

    @cached_property
    def newline(self) -> str:
        first = _LINE_ENDING.search(self.text)
        if first:
            return first[0]
        return "\n"

    def has(self, name: str) -> bool:
        return _spelling(name) in self._keys

    def value(self, name: str) -> str:
        key = self._keys.get(_spelling(name))
        if not key:
            return ""
        return key.value

    def written(self, name: str) -> str:
        """The value with the comments that stand within it."""
        key = self._keys.get(_spelling(name))
        if not key:
            return ""
        start, end = key.value_span
        return self.text[start:end]

    def values(self, name: str) -> list[str]:
        """The key's own value, then those of a list that hangs from it."""
        key = self._keys.get(_spelling(name))
        if not key:
            return []
        return [key.value, *(item.text.strip() for item in self._items(key))]

    def text_below(self, name: str) -> str:
        """The paragraph or list that follows a key, as far as the next key, heading, rule or table."""
        key = self._keys.get(_spelling(name))
        if not key:
            return ""
        found = [item.text.strip() for item in self._items(key)]
        if found:
            return "\n".join(found)
        for line in lines_of(self.plain, key.line.end + 1):
            text = line.text.strip()
            if _KEY.match(line.text) or _OTHER_KEY.match(text) or _heading_level(line.text):
                break
            if text.startswith(("---", "|")) or (found and not text):
                break
            if text:
                found.append(text)
        return " ".join(found)

    def section(self, *titles: str) -> Section | None:
        """The first section below the title whose heading begins with one of these."""
        for section in self._sections:
            if section is not self._title and section.title.startswith(titles):
                return section
        return None

    def body(self, *titles: str) -> str:
        section = self.section(*titles)
        if not section:
            return ""
        lines = self.plain[section.start : section.end].split("\n")
        return "\n".join(line.rstrip() for line in lines).strip()

    def sections_other_than(self, *titles: str) -> str:
        texts = []
        for section in self._sections:
            if section.level == 2 and not section.title.startswith(titles):
                text = self.text[section.heading : section.end].strip().lstrip("\ufeff")
                texts.append(text.replace("\r\n", "\n").replace("\r", "\n") + "\n\n")
        return "".join(texts)

    def key_spans(self, *names: str) -> list[Span]:
        """Every line with one of these keys, wherever it stands, with the list that hangs from it."""
        wanted = set(map(_spelling, names))
        return [(key.line.start, self._end_of(key)) for key in self._every_key if key.name in wanted]

    @property
    def title_span(self) -> Span:
        if not self._title:
            return 0, 0
        return self._title.heading, self._title.start

    def without(self, *names: str) -> "Document":
        kept = []
        position = 0
        for start, end in self.key_spans(*names):
            kept.append(self.text[position:start])
            position = end + 1
        return Document("".join(kept) + self.text[position:])

    def with_value(self, name: str, value: str) -> "Document":
        """Set a key where it stands, or add it beside the others."""
        key = self._keys.get(_spelling(name))
        if not key:
            return self._with_new_key(f"**{name}**: {value}".rstrip())
        if value and not key.value:
            value = f" {value}"
        return self.spliced(*key.value_span, value)

    def with_lines(self, heading: str, lines: list[str], *titles: str) -> "Document":
        """Add lines at the end of a section, which is made if need be. `titles` are its other names."""
        section = self.section(heading.lower(), *titles)
        if not section:
            return self._with_new_section([f"## {heading}", *lines])
        written = self.text[: section.end].rstrip()
        last_line = self.plain[: len(written)].rpartition("\n")[2].strip()
        if last_line == "---":  # the rule belongs between the sections
            written = written.removesuffix(last_line).rstrip()
        if last_line.startswith("|"):  # or they would join the table
            lines = ["", *lines]
        return self.inserted(len(written), lines)

    def inserted(self, offset: int, lines: list[str]) -> "Document":
        """Add lines after the one that holds this offset."""
        added = "".join(line + self.newline for line in lines)
        newline = self.plain.find("\n", offset)
        if newline == -1:
            return Document(self.text + self.newline + added)
        if self.text[newline] == "\r" and added.startswith("\n"):
            added = "\n" + added  # or the two would read as one line ending
        return self.spliced(newline + 1, newline + 1, added)

    def spliced(self, start: int, end: int, text: str) -> "Document":
        return Document(self.text[:start] + text + self.text[end:])

    def _with_new_key(self, line: str) -> "Document":
        neighbours = [key for key in self._keys.values() if key.bold and key.line.start < self._keys_end]
        if neighbours:
            last = neighbours[-1]
            return self.inserted(self._end_of(last), [last.bullet + line])
        if self._title:
            return self.inserted(self._title.start, [line])
        front_matter = _FRONT_MATTER.match(self.plain)
        if front_matter:
            return self.inserted(front_matter.end() - 1, [line])
        start = 1 if self.text.startswith("\ufeff") else 0
        return self.spliced(start, start, line + self.newline)

    def _with_new_section(self, lines: list[str]) -> "Document":
        if not self.text.lstrip("\ufeff"):
            return Document(self.text + "\n".join(lines) + "\n")
        ends_with_blank_line = self.plain.rstrip(" ").endswith(("\n\n", "\n \n"))
        if not ends_with_blank_line:
            lines = ["", *lines]
        return self.inserted(len(self.text) - 1, lines)

    @cached_property
    def _sections(self) -> list[Section]:
        sections = []
        ends = dict.fromkeys(range(1, 7), len(self.text))  # where the next heading of each level, or higher, begins
        for line in reversed(list(lines_with(self.plain, "#"))):
            level = _heading_level(line.text)
            if level:
                sections.append(Section(level, _words(line.text), line.start, line.end, ends[level]))
                for deeper in range(level, 7):
                    ends[deeper] = line.start
        return sections[::-1]

    @cached_property
    def _title(self) -> Section | None:
        if self._sections and self._sections[0].level == 1:
            return self._sections[0]
        return None

    def _next_subheading(self, offset: int) -> int:
        for section in self._sections:
            if section.level > 1 and section.heading >= offset:
                return section.heading
        return len(self.text)

    @cached_property
    def _every_key(self) -> list[_Key]:
        keys = []
        for match in _KEY.finditer(self.plain):
            start, value_start = match.span()
            line = _line_at(self.plain, start)
            keys.append(_Key(line, self.plain[start:value_start]))
        return keys

    @cached_property
    def _first_keys(self) -> dict[str, _Key]:
        """The first of each key. Below the header only a bold one counts, and the Timeline holds history, not keys."""
        timeline = self.section(*TIMELINE)
        header_end = self._next_subheading(0)
        keys: dict[str, _Key] = {}
        for key in self._every_key:
            if timeline and timeline.heading <= key.line.start < timeline.end:
                continue
            if key.bold or key.line.start < header_end:
                keys.setdefault(key.name, key)
        return keys

    @cached_property
    def _keys_end(self) -> int:
        """Where the file's own keys end: with the header or, if that has none, the first section that has."""
        first = min((key.line.start for key in self._first_keys.values()), default=0)
        return self._next_subheading(first + 1)

    @cached_property
    def _keys(self) -> dict[str, _Key]:
        """Further down, a `**Status**` is that of whatever the notes are about."""
        keys = dict(self._first_keys)
        for name in map(_spelling, _HEADER_KEYS):
            if name in keys and keys[name].line.start >= self._keys_end:
                del keys[name]
        return keys

    def _items(self, key: _Key) -> Iterator[DocumentLine]:
        """The lines of the list that hangs from a key, without their bullets."""
        for number, line in enumerate(lines_of(self.plain, key.line.end + 1)):
            if number == 0 and not key.value and not line.text.strip():
                continue  # formatters put a blank line before a list
            item = _ITEM.match(line.text)
            if not item or _KEY.match(line.text):
                return
            if _indent(line.text) <= _indent(key.line.text) and (key.value or _ITEM.match(key.line.text)):
                return  # a neighbour in the same list
            yield DocumentLine(line.start, line.end, item[1])

    def _end_of(self, key: _Key) -> int:
        return max((item.end for item in self._items(key)), default=key.line.end)


def _line_at(text: str, start: int) -> DocumentLine:
    end = text.find("\n", start)
    if end == -1:
        end = len(text)
    return DocumentLine(start, end, text[start:end])


def lines_of(text: str, start: int = 0, end: int | None = None) -> Iterator[DocumentLine]:
    """The lines that begin in this stretch."""
    if end is None:
        end = len(text)
    while start < end:
        line = _line_at(text, start)
        yield line
        start = line.end + 1


def lines_with(text: str, wanted: str) -> Iterator[DocumentLine]:
    found = text.find(wanted)
    while found != -1:
        line = _line_at(text, text.rfind("\n", 0, found) + 1)
        yield line
        found = text.find(wanted, line.end)


def comments_in(text: str, start: int, end: int) -> Iterator[Span]:
    """The comments in this stretch that close on the line where they open."""
    opening = text.find("<!--", start, end)
    while opening != -1:
        position = opening + len("<!--")
        closing = text.find("-->", position, min(position + _LONGEST_COMMENT + len("-->"), end))
        if closing != -1 and "\n" not in text[position:closing]:
            position = closing + len("-->")
            yield opening, position
        opening = text.find("<!--", position, end)


def blanked(text: str, spans: Iterable[Span], filler: str = " ") -> str:
    """The text with these stretches filled in, but for their newlines."""
    pieces = []
    position = 0
    for start, end in spans:
        pieces.append(text[position:start])
        pieces.append("\n".join([filler * len(row) for row in text[start:end].split("\n")]))
        position = end
    return "".join(pieces) + text[position:]


def is_word_character(character: str) -> bool:
    return character.isalnum() or character == "_"


def _examples(text: str) -> Iterator[Span]:
    """Code blocks and comments, in which a key does not count. An unclosed one is plain text."""
    position = 0
    for start, end in _blocks(text):
        yield from comments_in(text, position, start)
        yield start, end
        position = end
    yield from comments_in(text, position, len(text))


def _blocks(text: str) -> Iterator[Span]:
    """The examples that begin a line, and so may run over several."""
    position = 0
    unclosed = set()  # so that the rest of the text is searched only once for each kind
    for match in _OPENER.finditer(text):
        opener = match[0].lstrip(" \t")
        if match.start() < position or opener in unclosed:
            continue
        rest = _line_at(text, match.end())
        if opener == "```" and "`" in rest.text.lstrip("`"):
            continue  # a code span
        end = _end_of_block(text, opener, rest)
        if end is None:
            unclosed.add(opener)
        else:
            yield match.start(), end
            position = end


def _end_of_block(text: str, opener: str, rest: DocumentLine) -> int | None:
    """`rest` is what follows the opener on its line."""
    if opener == "<!--":
        closing = text.find("-->", rest.start)
        if closing == -1:
            return None
        return closing + len("-->")
    for line in lines_of(text, rest.end + 1):
        fence = line.text.strip(" \t")
        if fence.startswith(opener) and not fence.strip(opener):
            return line.end
    return None


def _heading_level(line: str) -> int:
    """0 if it is no heading. `##Notes` is one, and `#12` is not."""
    title = line.lstrip(" ").lstrip("#")
    level = len(line.lstrip(" ")) - len(title)
    if not 1 <= level <= 6 or line.startswith("    "):
        return 0
    if title[:1].isspace() or (level > 1 and is_word_character(title[:1])):
        return level
    return 0


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


@lru_cache(maxsize=256)  # files share their headings and keys
def _words(heading: str) -> str:
    """In lower case, without signs or numbers."""
    letters = [character if character.isalnum() and not character.isdecimal() else " " for character in heading.lower()]
    return " ".join("".join(letters).split())


@lru_cache(maxsize=256)
def _spelling(key: str) -> str:
    """The same for `depends_on` and `**Depends On**:`, and for `Path` and `Paths`."""
    return "".join(filter(str.isalpha, key)).lower().removesuffix("s")
