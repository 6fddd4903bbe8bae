"""Whatever may be a file's name in a tool's call or output, as shells, git and grep spell one."""

import codecs
import os
import re
from contextlib import suppress

_WORD = re.compile(r"""[^\s"'`=:;,|&<>(){}\[\]\\]+""")
_SHELL_WORD = re.compile(r"""(?:\\.|[^\s"'`;|&<>()\\])+""")
# Quotes nest and abut, so the text between any two of a kind is tried.
_QUOTED = re.compile(r"""(?=(["'])((?:(?!\1).){1,1000}+)\1)""")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_FIELD = re.compile(r'^"\w+": "', re.MULTILINE)  # begins the first line of a result's field
_GIT_QUOTED = r'"(?:\\.|[^"\\\n])*+"'
_DIFF_HEADER = re.compile(rf"^(?:\+\+\+|---) ({_GIT_QUOTED}|[^\t\r\n]+)", re.MULTILINE)
_SEARCH_HIT = re.compile(rf"^({_GIT_QUOTED}|[^\s:][^:\n]*+):", re.MULTILINE)
_HEADING = re.compile(r"^(?:==> (.+) <==$|(\S.*)\n\d+[:-])", re.MULTILINE)  # of `head`, or of a search by file


def named_in_call(text: str) -> set[str]:
    spelt = {*_SHELL_WORD.findall(text), *(quoted for _, quoted in _QUOTED.findall(text))}
    whole = {name for word in spelt for name in (word, re.sub(r"\\+(.)", r"\1", word).rstrip("\\"))}
    # As in `HEAD:name` and `--file=name`.
    return {*_WORD.findall(text), *whole, *(re.split("[:=]", word, maxsplit=1)[-1] for word in whole)} - {""}


def shown_in_output(text: str) -> set[str]:
    """A listing only names a file. A search hit or a diff shows what is in it."""
    text = _FIELD.sub("", _COLOUR.sub("", text))
    in_diffs = set(map(_unquoted, _DIFF_HEADER.findall(text)))
    unprefixed = (name.partition("/")[2] for name in in_diffs)  # `a/` and `b/` depend on git's settings
    hits = map(_unquoted, [*_SEARCH_HIT.findall(text), *map("".join, _HEADING.findall(text))])
    return {*in_diffs, *unprefixed, *hits} - {""}


def _unquoted(name: str) -> str:
    """Git quotes an unusual name as C does, with each byte beyond ASCII in octal."""
    if re.fullmatch(_GIT_QUOTED, name):
        with suppress(ValueError):
            return os.fsdecode(codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1"))
    return name
