"""Whatever may be a file's name in a tool's call or output, as shells, git and grep spell one."""

import codecs
import os
from contextlib import suppress

from crossreview_hooks.regex import SPACE, Regex

_WORD = Regex(rf"""[^{SPACE}"'`=:;,|&<>(){{}}\[\]\\]+""")
_SHELL_WORD = Regex(rf"""(?:\\.|[^{SPACE}"'`;|&<>()\\])+""")
_ESCAPED = Regex(r"\\+(.)")
_PREFIX = Regex(r"^[^:=]*[:=]")  # as in `HEAD:name` and `--file=name`
_COLOUR = Regex(r"\x1b\[[\d;]*[mK]")
_FIELD = Regex(r'(?m)^"\w+": "')  # begins the first line of a result's field
_GIT_QUOTED = Regex(r'"(?:\\.|[^"\\\n])*"')
_DIFF_HEADER = Regex(rf"(?m)^(?:\+\+\+|---) ({_GIT_QUOTED.pattern}|[^\t\r\n]+)")
_SEARCH_HIT = Regex(rf"(?m)^({_GIT_QUOTED.pattern}|[^\s:][^:\n]*):")
_HEADING = Regex(r"(?m)^(?:==> (.+) <==$|(\S.*)\n\d+[:-])")  # of `head`, or of a search by file


def named_in_call(text: str) -> set[str]:
    spelt = set(_SHELL_WORD.findall(text))
    for quote in "\"'":  # quotes nest and abut, so the text between any two of a kind is tried
        spelt.update(piece for piece in text.split(quote)[1:-1] if "\n" not in piece)
    names = set(_WORD.findall(text))
    for word in spelt:
        unescaped = _ESCAPED.sub(lambda match: match[1], word).rstrip("\\") if "\\" in word else word
        for name in {word, unescaped}:
            names.update((name, _PREFIX.sub("", name)))
    return names - {""}


def shown_in_output(text: str) -> set[str]:
    """A listing only names a file. A search hit or a diff shows what is in it."""
    text = _FIELD.sub("", _COLOUR.sub("", text))
    names = {_unquoted(name) for name in _SEARCH_HIT.findall(text)}
    for of_head, of_search in _HEADING.findall(text):
        names.add(_unquoted(of_head or of_search))
    for name in map(_unquoted, _DIFF_HEADER.findall(text)):
        names.update((name, name.partition("/")[2]))  # `a/` and `b/` depend on git's settings
    return names - {""}


def _unquoted(name: str) -> str:
    """Git quotes an unusual name as C does, with each byte beyond ASCII in octal."""
    if name.startswith('"') and _GIT_QUOTED.fullmatch(name):
        with suppress(ValueError):
            return os.fsdecode(codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1"))
    return name
