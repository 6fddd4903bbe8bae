"""How text is laid out for a terminal, or for none: colour, and wrapping and clipping by columns."""

import textwrap
from types import ModuleType

from click import style
from msgspec import Struct

from crossreview_hooks.text import visible

_COLOURS = {
    "APPROVED": "green",
    "clean": "green",
    "added": "green",
    "REVISE": "red",
    "DEADLOCK": "red",
    "critical": "red",
    "high": "red",
    "removed": "red",
    "UNREVIEWED": "yellow",
    "unreviewed": "yellow",
    "findings": "yellow",
    "medium": "yellow",
    "gutter": "blue",
}
_DEEPEST_INDENT = 80  # or a very long label would be paid for again on every line
_OUR_PUNCTUATION = str.maketrans("", "", "—…’")
_FIRST_COMBINING_MARK = "\u0300"
_LEAST_ROOM = 10  # columns beside a margin; in less, wrapping helps nobody


class Look(Struct, frozen=True):
    colour: bool = False
    width: int | None = None  # None: do not wrap
    height: int | None = None
    all_files: bool = False

    def paint(self, text: str, meaning: str = "", *, bold: bool = False) -> str:
        colour = _COLOURS.get(meaning)
        dim = meaning == "skipped"
        if not self.colour or not (colour or bold or dim):
            return text
        return style(text, fg=colour, bold=bold or None, dim=dim or None)  # False would write a code too

    def hang(self, label: str, text: str, indent: int | None = None) -> list[str]:
        """The text after its label, with further lines indented beneath it."""
        if indent is None:
            indent = min(columns(label), _DEEPEST_INDENT)
        margin = " " * indent
        lines: list[str] = []
        for paragraph in visible(text).strip("\n").split("\n"):
            lines += self._wrap(paragraph, label, margin)
            label = margin
        return lines

    def _wrap(self, paragraph: str, opening: str, margin: str) -> list[str]:
        whole = [(opening + paragraph).rstrip()]
        if not self.width or len(whole[0].expandtabs().encode()) <= self.width:  # no character is wider than its bytes
            return whole
        has_room = max(columns(opening), len(margin)) + _LEAST_ROOM <= self.width
        if has_room and not _is_narrow(whole[0]):
            # Wide characters take two columns, and their languages put no spaces between words.
            options = {"initial_indent": opening, "subsequent_indent": margin, "break_on_hyphens": False}
            return _wcwidth().wrap(paragraph, self.width, **options) or whole
        wrapper = textwrap.TextWrapper(self.width, opening, margin, break_long_words=False, break_on_hyphens=False)
        return wrapper.wrap(paragraph) or whole


PLAIN = Look()


def columns(text: str) -> int:
    if _is_narrow(text) and text.isprintable():
        return len(text)
    return int(_wcwidth().width(text))


def clipped(text: str, width: int) -> str:
    """Its start. Colours are kept, and take no room."""
    if columns(text) <= width:
        return text
    return f"{_wcwidth().clip(text, 0, max(width - 1, 0), fillchar='')}…"


def clipped_at_start(text: str, width: int) -> str:
    total = columns(text)
    if total <= width:
        return text
    return f"…{_wcwidth().clip(text, total - width + 1, total, fillchar='')}"


def folded(text: str, width: int) -> list[str]:
    """A line of code in rows, with every space and colour kept."""
    if columns(text) <= width or width < _LEAST_ROOM:
        return [text]
    return list(_wcwidth().wrap(text, width, drop_whitespace=False, break_on_hyphens=False))


def _is_narrow(text: str) -> bool:
    """Whether it has only Latin letters and our own punctuation, which take a column each."""
    return text.isascii() or max(text.translate(_OUR_PUNCTUATION), default="") < _FIRST_COMBINING_MARK


def _wcwidth() -> ModuleType:
    import wcwidth  # 10 ms, which a report in Latin letters seldom needs

    return wcwidth
