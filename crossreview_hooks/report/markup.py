"""Put anyone's text into Markdown so that it stays text, with few enough escapes to be read raw."""

import re

from crossreview_hooks.text import one_line, visible

# A bar is never left inside a code span, where it needs a backslash in a table and shows one elsewhere.
_SPAN = r"`[^`|\s](?:[^`|]*[^`|\s])?`"
_WORD = re.compile(rf"(?:{_SPAN}|[^\s|])+|\|")
_ONE_SPAN = re.compile(rf"([^`]*+)({_SPAN})?([^`]*+)")
# Forges make links, mentions and emoji of these after the escapes are gone. Only a code span stops them.
_LINKED = re.compile(r"@|://|www\.|[#!]\d|gh-\d|:[\w+-]+:", re.IGNORECASE)
_SPECIAL = re.compile(r"[\\*\[\]<~$|]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|^#")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+=>]|:-))")
_LAID_OUT = re.compile(r"^(?:[ \t]+\S|```|~~~)", re.MULTILINE)


def escaped(text: str) -> str:
    """One line that is safe in a paragraph, a heading or a table cell. Simple `code spans` are kept."""
    return _BLOCK_START.sub(r"\1\\", _WORD.sub(lambda word: _word(word.group()), one_line(text).strip()))


def code(text: str) -> str:
    """A code span, for a name. Not for table cells."""
    text = one_line(text)
    fence = _fence(text, 1)
    padding = " " if text.strip(" `") != text or not text else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def quoted(text: str) -> str:
    """A block quote. Even read raw, none of the text starts a line."""
    text = _lines(text)
    return code_block(text) if _LAID_OUT.search(text) else _in_quote(list(map(escaped, text.split("\n"))))


def code_block(text: str) -> str:
    text = _lines(text)
    fence = _fence(text, 3)
    return _in_quote([fence, *text.split("\n"), fence])


def _word(word: str) -> str:
    if parts := _ONE_SPAN.fullmatch(word):
        before, span, after = parts.groups("")
        if not _LINKED.search(f"{before} {after}"):
            return _SPECIAL.sub(r"\\\g<0>", before) + span + _SPECIAL.sub(r"\\\g<0>", after)
    return code(word)


def _lines(text: str) -> str:
    return visible(text.replace("\r\n", "\n")).strip("\n")


def _in_quote(lines: list[str]) -> str:
    return "\n".join(f"> {line}".rstrip(" ") for line in lines)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
