"""What lines of code look like in most languages, as far as patterns can tell."""

import posixpath

from crossreview_hooks.regex import Regex

_COMMENT_OPENINGS = ("//", "/*", "*/", "* ", "# ", "## ", "-- ", "<!--")
_TRAILING_COMMENTS = (" // ", " /* ", " # ")
_NAMELESS_MODULES = ("index", "__init__", "mod", "main", "lib")

_KEYWORDS = (
    "def|defp|defmacro|defmodule|defn|fn|fun|func|function|sub|proc|procedure|macro|class|module|interface|trait|type"
    "|message|rpc|scope|attr_reader|attr_accessor"
)
_MODIFIERS = "export|default|pub|public|private|protected|internal|static|final|readonly|abstract|override|async|local"
_ASSIGNMENT = rf"(?:(?:{_MODIFIERS}|const|let|var|val) +)*(?:[\w.]+\.)?NAME *(?::[^=\n]*)?= *"
# Each form starts a line, and has NAME once.
_DEFINITIONS = (
    rf"[ \t]*(?:(?:{_MODIFIERS}) +)*(?:{_KEYWORDS}) +(?:\([^)\n]*\) *|\w+\.|:)?NAME\b",  # def f, func (s *S) f
    r"\w[\w:<>, ]*[ *&:]+NAME *\([^;\n]*(?:[,({]|\) *\{?)\r?$",  # static int f(void)
    r"NAME *\((?:void\)|\w+ +[*\w]|\) *\{)",  # with its type on the line above, or in a shell script
    r"(?:[ \t]*# *define|const|var) +NAME\b",
    r"(?:\w+ +)*(?:struct|enum|union) +NAME *(?:[{<:]|\r?$)",
    r"[ \t]+(?:[\w<>\[\],.?]+ +)*NAME\([^;\n]*\)[\w :<>,.\[\]|]*\{\r?$",  # a method with no keyword
    rf"[ \t]*(?:(?:{_MODIFIERS}) +)+(?:[\w<>\[\],.?]+ +)*\$?NAME *[(=;{{]",  # private final int f =
    rf"{_ASSIGNMENT}[^=>~\n]",
    rf"[ \t]+{_ASSIGNMENT}(?:async\b|function\b|\([^)\n]*\) *=>)",
)
# These define a field or a constant, unless they are in a function.
_MEMBERS = (
    rf"[ \t]+{_ASSIGNMENT}[^=>~\n]",
    r"\t+NAME +[\w.*\[\]]+ *(?:[=`]|//|\r?$)",  # as in Go
    r"[ \t]+NAME\??: [\w.<>\[\]| ]+;?\r?$",
)


def definition_pattern(names: str, members: str) -> str:
    """For the start of a line that defines a name.

    `names` and `members` are patterns. Only for `members` does what may be a local variable count as well.
    """
    forms = [form.replace("NAME", f"(?:{names})") for form in _DEFINITIONS]
    if members:
        forms += [form.replace("NAME", f"(?:{members})") for form in _MEMBERS]
    return f"(?m)^(?:{'|'.join(forms)})"


_ANY_NAME = r"((?:[A-Za-z_]|[^\x00-\x7f])(?:\w|[^\x00-\x7f])*)"
_ANY_DEFINITION = Regex(definition_pattern(_ANY_NAME, _ANY_NAME))


def defined_name(line: str) -> str | None:
    match = _ANY_DEFINITION.match(line)
    if not match:
        return None
    return match.group(match.lastindex or 0)


def is_comment(line: str) -> bool:
    return f"{line.strip()} ".startswith(_COMMENT_OPENINGS)


def code_of(line: str) -> str:
    """The line without its comment, if that is plain to see."""
    if is_comment(line):
        return ""
    for opening in _TRAILING_COMMENTS:
        code, _, comment = line.partition(opening)
        # `a // b` divides in Python, and an odd number of quotes means that a string is open.
        if " " in comment and not (code.count('"') % 2 or code.count("'") % 2):
            line = code
    return line.rstrip()


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def is_distinctive(name: str) -> bool:
    """Whether two uses of a name probably mean the same thing: true of `max_age` and `maxAge`, not of `age`."""
    return not (name.isalpha() and name[1:].islower())


def find_name(text: str, name: str, start: int = 0) -> int:
    """Where the name next stands whole, or -1."""
    position = text.find(name, start)
    while position >= 0:
        end = position + len(name)
        neighbours = text[max(position - 1, 0) : position] + text[end : end + 1]
        if not any(character.isalnum() or character == "_" for character in neighbours):
            break
        position = text.find(name, end)
    return position


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].removeprefix(".").lower()


def module_name(path: str) -> str:
    """What other files call this one when they import it."""
    folder, name = posixpath.split(path)
    stem = posixpath.splitext(name)[0]
    if folder and (stem in _NAMELESS_MODULES or name.endswith(".go")):
        return posixpath.basename(folder)
    return stem
