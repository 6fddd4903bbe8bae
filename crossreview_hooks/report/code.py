"""A finding's code for a terminal, laid out as a compiler's diagnostic is."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress

from crossreview_hooks.errors import OutOfTimeError
from crossreview_hooks.fix.edit import possible_edit, without_returns
from crossreview_hooks.records import Finding
from crossreview_hooks.report import wording
from crossreview_hooks.report.look import Look, clipped, columns, folded
from crossreview_hooks.system.process import time_limit
from crossreview_hooks.text import visible

_TAB = "    "
_COLOURING_SECONDS = 1  # Pygments' patterns can backtrack


def code_lines(finding: Finding, look: Look) -> Iterator[str]:
    """With no excerpt, as for a secret or a removed line, the quote stands alone."""
    if finding.excerpt:
        before, flagged, after = finding.excerpt.before, finding.excerpt.flagged, finding.excerpt.after
    elif finding.quote.strip():
        before, flagged, after = (), tuple(wording.quote(finding).strip("\n").split("\n")), ()
    else:
        return
    lines = _printable([*before, *flagged, *after])
    coloured = lines
    if look.colour and finding.blocking:  # a note stays quiet, and an approved replay is spared the import
        coloured = _with_syntax_colours(finding.path, lines)

    first = finding.line - len(before)
    digits = len(str(first + len(lines) - 1))
    has_numbers = bool(finding.line) and finding.anchor != "missing"
    margin = " " * (len("    > ") + digits)
    empty_gutter = margin + look.paint(" | ", "gutter")
    room = look.width - len(margin) - len(" | ") if look.width else None

    for index, line in enumerate(coloured):
        number = str(first + index) if has_numbers else ""
        gutter = look.paint(f"{number:>{digits}} | ", "gutter")
        if not len(before) <= index < len(before) + len(flagged):
            yield f"      {gutter}{clipped(line, room) if room else line}".rstrip()
            continue
        head, *rest = folded(line, room) if room else [line]
        yield f"    {look.paint('>', finding.severity, bold=True)} {gutter}{head}".rstrip()
        for row in rest:
            yield (empty_gutter + row).rstrip()
        carets = _carets(lines[index], finding.quote)
        if carets and finding.excerpt and len(flagged) == 1 and not rest:
            yield empty_gutter + look.paint(carets, finding.severity, bold=True)


def replacement_lines(finding: Finding, look: Look, margin: str) -> Iterator[str]:
    """What `crossreview fix` would make of the flagged lines."""
    edit = possible_edit(finding)
    if not edit:
        return
    for line in _printable(edit.new_lines):
        sign = "+ "
        for row in folded(line, look.width - len(margin + sign)) if look.width else [line]:
            yield margin + look.paint(f"{sign}{row}".rstrip(), "added")
            sign = "  "


def _printable(lines: Sequence[str]) -> list[str]:
    text = visible("\n".join(without_returns(lines))).replace("\t", _TAB)
    return textwrap.dedent(text).split("\n")


def _carets(line: str, quote: str) -> str:
    quoted = visible(quote.strip()).replace("\t", _TAB)
    if not quoted or line.count(quoted) != 1:
        return ""
    return " " * columns(line.partition(quoted)[0]) + "^" * columns(quoted)


def _with_syntax_colours(path: str, lines: list[str]) -> list[str]:
    # 40 ms, which only a rejection on a terminal pays.
    from pygments import highlight
    from pygments.formatters.terminal import TERMINAL_COLORS, TerminalFormatter
    from pygments.lexers import find_lexer_class_for_filename
    from pygments.token import Error, Whitespace

    lexer = find_lexer_class_for_filename(path)
    if not lexer:
        return lines
    # A few lines from the middle of a file are often not valid by themselves, which is no error of the author's.
    formatter = TerminalFormatter(colorscheme=TERMINAL_COLORS | {Error: ("", ""), Whitespace: ("", "")})
    with suppress(OutOfTimeError), time_limit(_COLOURING_SECONDS):
        coloured: list[str] = highlight("\n".join(lines) + "\n", lexer(stripnl=False), formatter).split("\n")
        if len(coloured) == len(lines) + 1:
            return coloured[:-1]
    return lines
