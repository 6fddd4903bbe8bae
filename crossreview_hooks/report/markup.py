"""Put anyone's text into Markdown so that it stays text, with few enough escapes to be read raw."""

from itertools import pairwise

from crossreview_hooks.regex import SPACE, WORD, Regex
from crossreview_hooks.text import one_line, visible

# A bar is never left inside a code span, where it needs a backslash in a table and shows one elsewhere.
_SPAN = rf"`[^`|{SPACE}](?:[^`|]*[^`|{SPACE}])?`"
_MAYBE_MARKUP = r"[`@:#!\\*\[\]<~$&_]|(?i:www\.|gh-)"
# A bar, or a whole word that may hold markup. The spaces in a code span do not end a word.
_RISKY_WORD = Regex(rf"\||[^`|{SPACE}]*(?:{_SPAN}|{_MAYBE_MARKUP})(?:{_SPAN}|[^|{SPACE}])*")
# Forges make links, mentions and emoji of these after the escapes are gone. Only a code span stops them.
_LINKED = Regex(rf"@|://|(?i:www\.)|(?:#|!|(?i:gh-))\p{{Nd}}|:[{WORD}+-]+:")
_ENTITY = Regex(rf"&#?[{WORD}]+;")
_LIST_NUMBER = Regex(rf"(\p{{Nd}}+)[.)](?:[{SPACE}]|$)")
_LAID_OUT = Regex(rf"(?m)^(?:[ \t]+[^{SPACE}]|```|~~~)")
_BACKTICKS = Regex("`+")


def escaped(text: str) -> str:
    """One line that is safe in a paragraph, a heading or a table cell. Simple `code spans` are kept."""
    line = _RISKY_WORD.sub(lambda word: _escaped_word(word.group()), one_line(text).strip())
    if line.startswith(("-", "+", "=", ">", ":-")):
        return f"\\{line}"
    if line[:1].isdecimal():
        number = _LIST_NUMBER.match(line)
        if number:
            return f"{number[1]}\\{line[number.end(1) :]}"
    return line


def code(text: str) -> str:
    """A code span, for a name. Not for table cells."""
    text = one_line(text)
    fence = _fence(text, shortest=1)
    if not text or text.strip(" `") != text:
        return f"{fence} {text} {fence}"
    return f"{fence}{text}{fence}"


def quoted(text: str) -> str:
    """A block quote. Even read raw, none of the text starts a line."""
    text = _visible_lines(text)
    if _LAID_OUT.search(text):
        return code_block(text)
    return _in_quote([escaped(line) for line in text.split("\n")])


def code_block(text: str) -> str:
    text = _visible_lines(text)
    fence = _fence(text, shortest=3)
    return _in_quote([fence, *text.split("\n"), fence])


def _escaped_word(word: str) -> str:
    """Use backslashes where they are enough, and otherwise make a code span of the whole word."""
    before, span, after = word, "", ""
    if "`" in word:
        pieces = word.split("`")
        is_one_span = len(pieces) == 3 and pieces[1] != ""
        if not is_one_span:
            return code(word)
        before, span, after = pieces[0], f"`{pieces[1]}`", pieces[2]
    if _LINKED.search(f"{before} {after}"):
        return code(word)
    return _with_backslashes(before) + span + _with_backslashes(after)


def _with_backslashes(text: str) -> str:
    for character in "\\*[]<~$|":
        text = text.replace(character, f"\\{character}")
    if "&" in text:
        text = _ENTITY.sub(lambda entity: f"\\{entity.group()}", text)
    if text.startswith("#"):
        text = f"\\{text}"
    pieces = text.split("_")
    written = [pieces[0]]
    for left, right in pairwise(pieces):
        if left[-1:].isalnum() and right[:1].isalnum():  # inside a word, an underscore is no emphasis
            written.append(f"_{right}")
        else:
            written.append(f"\\_{right}")
    return "".join(written)


def _visible_lines(text: str) -> str:
    return visible(text.replace("\r\n", "\n")).strip("\n")


def _in_quote(lines: list[str]) -> str:
    return "\n".join(f"> {line}".rstrip(" ") for line in lines)


def _fence(text: str, *, shortest: int) -> str:
    """More backticks than the text has in a row."""
    fence = "`" * shortest
    if fence in text:
        longest = max(map(len, _BACKTICKS.findall(text)))
        return "`" * (longest + 1)
    return fence
