"""Work out what a finding's replacement does to the lines that were reviewed. Nothing here reads a file."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from crossreview_hooks.errors import UsageError
from crossreview_hooks.records import Finding
from crossreview_hooks.text import digest, visible

_LEFT_OUT = ("[MASKED", "[EMBEDDED DATA")


class CannotFixError(UsageError):
    """The message is a clause that says why."""


class Edit(Struct, frozen=True, kw_only=True):
    """Its texts have plain line feeds, whatever the file has."""

    old: str  # the whole lines that the quote is on
    start: int  # the part of them that is replaced
    end: int
    text: str

    @property
    def old_lines(self) -> list[str]:
        return self.old.split("\n")

    @property
    def new_lines(self) -> list[str]:
        return (self.old[: self.start] + self.text + self.old[self.end :]).split("\n")


def edit_for(finding: Finding) -> Edit:
    """Raises CannotFixError."""
    if finding.state == "resolved":
        raise CannotFixError("it is resolved already")
    if not finding.replacement:
        raise CannotFixError("it comes with no replacement")
    if finding.anchor != "found" or not finding.excerpt:
        raise CannotFixError("its quote could not be placed in the reviewed file")
    if finding.ambiguous:
        raise CannotFixError("its place is ambiguous, as the quote is in the file more than once")

    old = "\n".join(without_returns(finding.excerpt.flagged))
    quote = _tidied(finding.quote)
    replacement = _tidied(finding.replacement)
    for text in (old, quote, replacement):
        if any(marker in text for marker in _LEFT_OUT):
            raise CannotFixError("its lines or its replacement hold a mask, and the value behind that could be lost")
    if visible(replacement) != replacement:
        raise CannotFixError("its replacement holds control characters")

    edit = _fitted(old, quote, replacement)
    if edit.new_lines == edit.old_lines:
        raise CannotFixError("its replacement changes nothing")
    return edit


def possible_edit(finding: Finding) -> Edit | None:
    try:
        return edit_for(finding)
    except CannotFixError:
        return None


def fixable_together(findings: Iterable[Finding]) -> list[Finding]:
    """Those that have an edit. Of several on the same lines, the first."""
    chosen = []
    taken: set[tuple[str, int]] = set()
    for finding in findings:
        edit = possible_edit(finding)
        if not edit:
            continue
        places = {(finding.path, finding.line + offset) for offset in range(len(edit.old_lines))}
        if taken.isdisjoint(places):
            chosen.append(finding)
            taken |= places
    return chosen


def without_returns(lines: Iterable[str]) -> list[str]:
    return [line.removesuffix("\r") for line in lines]


def places_of(wanted: Sequence[str], lines: Sequence[str]) -> list[int]:
    """The indexes of the first two places that have these whole lines, which is enough to tell one from several."""
    text = _between_line_feeds(lines)
    needle = _between_line_feeds(wanted)
    places: list[int] = []
    start = text.find(needle)
    while start >= 0 and len(places) < 2:
        places.append(text.count("\n", 0, start))
        start = text.find(needle, start + 1)
    return places


def digest_of(lines: Sequence[str]) -> str:
    """The same for a file and for its checkout with other line ends."""
    return digest(_between_line_feeds(lines))[:10]


def _between_line_feeds(lines: Sequence[str]) -> str:
    return "\n".join(["", *without_returns(lines), ""])


def _tidied(text: str) -> str:
    return text.replace("\r\n", "\n").removeprefix("\ufeff").strip("\n")


def _fitted(old: str, quote: str, replacement: str) -> Edit:
    """Models often leave the indentation out of a quote, and then out of its replacement too."""
    start, end = _span_of(quote, old)
    quoted_lines = old[start:end]
    trailing = quote[len(quote.rstrip()) :]
    if old.startswith(trailing, end):
        end += len(trailing)

    indent = _indent_of(old)
    lead = _indent_of(quote)
    starts_its_line = start == len(indent)
    if starts_its_line and not lead and _indent_of(replacement):
        return Edit(old=old, start=0, end=end, text=replacement)

    first, *others = replacement.split("\n")
    if others:
        missing = _missing_indent(indent.removesuffix(lead), quoted_lines, quote, replacement)
        others = [missing + line if line.strip() else line for line in others]
    if old.endswith(lead, 0, start):
        start -= len(lead)
    else:
        first = first.removeprefix(lead)
    return Edit(old=old, start=start, end=end, text="\n".join([first, *others]))


def _span_of(quote: str, old: str) -> tuple[int, int]:
    """From the quote's first printing character to its last, whatever the spacing between them."""
    positions = [position for position, character in enumerate(old) if not character.isspace()]
    printing = "".join(old.split())
    needle = "".join(quote.split())
    first = printing.find(needle)
    if not needle or first < 0:
        raise CannotFixError("its quote is not exactly what the file holds")
    if printing.find(needle, first + 1) >= 0:
        raise CannotFixError("its place is ambiguous, as the quote is in its line more than once")
    return positions[first], positions[first + len(needle) - 1] + 1


def _missing_indent(left_out: str, quoted_lines: str, quote: str, replacement: str) -> str:
    """What the replacement's later lines lack. `left_out` is what the quote's first line lacks."""
    in_file = _later_indents(quoted_lines)
    in_quote = _later_indents(quote)
    if not in_file and not in_quote:
        is_level_with_quote = _indent_of(quote) in _later_indents(replacement)
        return left_out if is_level_with_quote else ""
    if in_file == in_quote:
        return ""
    if in_file == [left_out + indent for indent in in_quote]:
        return left_out
    raise CannotFixError("its quote is not indented as the file is")


def _later_indents(text: str) -> list[str]:
    return [_indent_of(line) for line in text.split("\n")[1:] if line.strip()]


def _indent_of(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]
