"""Work out what a finding's replacement does to the lines that were reviewed. Nothing here reads a file."""

import unicodedata
from collections.abc import Iterable, Sequence

from msgspec import Struct

from crossreview_hooks.errors import UsageError
from crossreview_hooks.records import Finding
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import digest, visible

_LEFT_OUT = ("[MASKED", "[EMBEDDED DATA")
_MISQUOTED = "its quote is not exactly what the file holds"
_MISINDENTED = "its quote is not indented as the file is"
_WITHIN_A_NAME = Regex(r"\w\w")
_STRING = Regex(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`\n]*`""")
_COMMENT = Regex(r"(?:^|\s)(?:#|//)")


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
    if not finding.replacement.strip():
        raise CannotFixError("it comes with no replacement")
    if finding.anchor != "found" or not finding.excerpt:
        raise CannotFixError("its quote could not be placed in the reviewed file")
    if finding.ambiguous:
        raise CannotFixError("its place is ambiguous, as the quote is in more than one place")

    old = "\n".join(without_returns(finding.excerpt.flagged))
    quote = _tidied(finding.quote)
    replacement = _tidied(finding.replacement)
    for text in (old, quote, replacement):
        if any(marker in text for marker in _LEFT_OUT):
            raise CannotFixError("its lines or its replacement hold a mask, and the value behind that could be lost")
    if visible(replacement) != replacement or _unseen(replacement) - _unseen(old):
        raise CannotFixError("its replacement holds invisible or control characters")
    if _is_marked_up(replacement, quote, finding.path):
        raise CannotFixError("its replacement is written as a diff or in a code fence, and not as the new text")

    edit = _fitted(old, quote, replacement)
    if edit.new_lines == edit.old_lines:
        raise CannotFixError("its replacement changes nothing")
    if _mixes_indents(edit.new_lines) and not _mixes_indents(edit.old_lines):
        raise CannotFixError("its replacement would mix tabs and spaces in the indentation")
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


def _unseen(text: str) -> set[str]:
    """Characters that take no room, such as a zero-width space, and so would not show in the diff."""
    return {character for character in set(text) if unicodedata.category(character) == "Cf"}


def _is_marked_up(replacement: str, quote: str, path: str) -> bool:
    """Whether the model wrote it for a reader, where it was asked for the bare text."""
    if replacement.lstrip().startswith("```"):
        return "```" not in quote and not path.lower().endswith((".md", ".markdown", ".mdx"))
    lines = replacement.split("\n")
    removed = [line[1:].strip() for line in lines if line.startswith("-")]
    added = [line for line in lines if line.startswith("+")]
    quoted = [line.strip() for line in quote.split("\n")]
    is_all_added = len(added) == len(lines) and replacement.startswith(("+ ", "+\t")) and not quoted[0].startswith("+")
    return is_all_added or bool(added and set(removed) & set(quoted))


def _fitted(old: str, quote: str, replacement: str) -> Edit:
    """Models often leave the indentation out of a quote, or out of its replacement, or out of both."""
    start, end = _span_of(quote, old)
    quoted_lines = old[start:end]
    if _STRING.findall(quoted_lines) != _STRING.findall(quote):  # spacing counts there
        raise CannotFixError(_MISQUOTED)
    trailing = quote[len(quote.rstrip()) :]
    if old.startswith(trailing, end):
        end += len(trailing)

    indent = _indent_of(old)
    lead = _indent_of(quote)
    starts_its_line = start == len(indent)
    if starts_its_line and not lead and _indent_of(replacement):
        return Edit(old=old, start=0, end=end, text=replacement)

    first, *others = replacement.split("\n")
    if starts_its_line and _has_lost_its_indent(replacement, quote):
        if others or "\n" in quote:  # it may also be meant to end the block
            raise CannotFixError("its replacement is not indented as its quote is")
        return Edit(old=old, start=start, end=end, text=replacement)
    if others:
        missing = _missing_indent(indent, quoted_lines, quote, replacement)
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
    spans = []
    first = printing.find(needle)
    while needle and first >= 0:
        start, end = positions[first], positions[first + len(needle) - 1] + 1
        if not _splits_a_name(old, start) and not _splits_a_name(old, end):
            spans.append((start, end))
        first = printing.find(needle, first + 1)
    if not spans:
        raise CannotFixError(_MISQUOTED)
    if len(spans) > 1:
        raise CannotFixError("its place is ambiguous, as the quote is in its line more than once")
    return spans[0]


def _splits_a_name(text: str, position: int) -> bool:
    return position > 0 and bool(_WITHIN_A_NAME.fullmatch(text[position - 1 : position + 1]))


def _has_lost_its_indent(replacement: str, quote: str) -> bool:
    """Whether it starts at the margin, though it is for indented code. To move the same code there is a fix, too."""
    only_moves_it = replacement.split() == quote.split()
    return bool(_indent_of(quote)) and not _indent_of(replacement) and not only_moves_it


def _missing_indent(indent: str, quoted_lines: str, quote: str, replacement: str) -> str:
    """What the replacement's later lines lack. `indent` is that of the file's line."""
    lead = _indent_of(quote)
    left_out = indent.removesuffix(lead)
    in_file = _later_indents(quoted_lines)
    in_quote = _later_indents(quote)
    if not indent.endswith(lead):
        raise CannotFixError(_MISINDENTED)
    if not in_file and not in_quote:
        return left_out if _counts_from_the_margin(replacement, lead, indent) else ""
    if in_file == in_quote:
        return ""
    if in_file == [left_out + indent for indent in in_quote]:
        return left_out
    raise CannotFixError(_MISINDENTED)


def _counts_from_the_margin(replacement: str, lead: str, indent: str) -> bool:
    """Whether its later lines are indented as if its first had `lead`, where the file has `indent`."""
    later = _later_indents(replacement)
    if not later or lead in later:
        return True
    first_line = replacement.partition("\n")[0]
    opens_a_block = _COMMENT.split(first_line)[0].rstrip().endswith(":")
    return opens_a_block and len(later[0]) <= len(indent)  # as it stands, the block would have no body


def _mixes_indents(lines: Sequence[str]) -> bool:
    """One space may only align a comment's star."""
    return any(line.startswith("\t") for line in lines) and any(line.startswith("  ") for line in lines)


def _later_indents(text: str) -> list[str]:
    return [_indent_of(line) for line in text.split("\n")[1:] if line.strip()]


def _indent_of(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]
