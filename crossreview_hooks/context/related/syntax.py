"""What lines of code look like in most languages, as far as patterns can tell."""

import posixpath
from functools import lru_cache

from crossreview_hooks.regex import Regex
from crossreview_hooks.text import word_set

# What opens a comment in one language is code in another: `a // b`, `# define`, `git log -- path`. These are suffixes.
_WITHOUT_SLASH_COMMENTS = word_set("py pyi ipynb rb rake sh bash zsh pl pm lua yaml yml toml")
_WITHOUT_HASH_COMMENTS = word_set("c h cc cpp cxx hh hpp m mm cs lua")
_WITH_DASH_COMMENTS = word_set("sql psql pgsql lua hs elm")
_NAMELESS_MODULES = ("index", "__init__", "mod", "main", "lib")
_DECORATOR = Regex(r"\s*(?:@[\w.:]+(?:\(|\s*$)|#\[|\[[A-Z].*\]\s*$)")

_KEYWORDS = (
    "def|defp|defmacro|defmodule|defn|fn|fun|func|function|sub|proc|procedure|macro|class|module|interface|trait|type"
    "|object|record|message|rpc|scope|attr_reader|attr_accessor"
)
_MODIFIER = (
    r"(?:export|default|pub|pub\(\w+\)|public|private|protected|internal|static|final|readonly|abstract|override|async"
    r"|local|open|sealed|data|suspend|inline|operator|unsafe|const|partial|virtual|declare|@[\w:]+|\[\w[^\]\n]*\]) +"
)
_ASSIGNMENT = rf"(?:{_MODIFIER}|(?:let|var|val) +)*(?:[\w.]+\.)?NAME *(?::[^=\n]*)?= *"
_RECEIVER = r"(?:\([^)\n]*\) *|(?:<[^>\n]*> *)?(?:[\w<>?]+\.)?|[:&])"  # between a keyword and the name
# Each form starts a line, and has NAME once.
_DEFINITIONS = (
    rf"[ \t]*(?:{_MODIFIER})*(?:{_KEYWORDS})\*? +{_RECEIVER}NAME\b",  # def f, func (s *S) f
    r"\w[\w:<>, ]*[ *&:]+NAME *\([^;\n]*(?:[,({]|\) *\{?)\r?$",  # static int f(void)
    r"\w[\w:<>, ]*[ *]\**NAME(?:\[\w*\])* *= ",  # int limits[] =
    r"NAME *\((?:void\)|\w+ +[*\w]|\) *\{)",  # with its type on the line above, or in a shell script
    r"(?:[ \t]*# *define|const|var) +NAME\b",
    rf"(?:{_MODIFIER}|\w+ +)*(?:struct|enum|union) +NAME *(?:[{{<:(]|\r?$)",
    r"[ \t]+(?:[\w<>\[\],.?]+ +)*#?NAME\([^;\n]*\)[\w :<>,.\[\]|]*\{(?: *//.*)?\r?$",  # a method with no keyword
    rf"[ \t]*(?:{_MODIFIER})+(?:[\w<>\[\],.?]+ +)*\$?NAME *[(=;{{]",  # private final int f =
    rf"{_ASSIGNMENT}[^=>~\n]",
    rf"[ \t]+{_ASSIGNMENT}(?:async\b|function\b|\([^)\n]*\) *=>)",
)
# These define a field or a constant, unless they are in a function.
_MEMBERS = (
    rf"[ \t]+{_ASSIGNMENT}[^=>~\n]",
    r"\t+NAME +[\w.*\[\]]+ *(?:[=`]|//|\r?$)",  # as in Go
    rf"[ \t]+(?:{_MODIFIER}|va[lr] +)*NAME\??: [\w.<>\[\]|:? ]+[;,]?\r?$",
    r"[ \t]+(?:(?:unsigned|struct) +)?(?:int|long|char|bool|boolean|float|double|\w+_t|[A-Z][\w<>]*) +\**NAME *[=;]",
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


@lru_cache(maxsize=1000)
def _comment_marks(path: str) -> tuple[str, ...]:
    suffix = suffix_of(path)
    marks = ["<!--"]
    if suffix not in _WITHOUT_SLASH_COMMENTS:
        marks += ["//", "/*", "*/", "* "]
    if suffix not in _WITHOUT_HASH_COMMENTS:
        marks += ["# ", "## "]
    if suffix in _WITH_DASH_COMMENTS:
        marks.append("-- ")
    return tuple(marks)


def is_comment(line: str, path: str) -> bool:
    return f"{line.strip()} ".startswith(_comment_marks(path))


def code_of(line: str, path: str) -> str:
    """The line without its comment, if that is plain to see."""
    if is_comment(line, path):
        return ""
    for mark in ("//", "/*", "# ", "-- "):
        code = line.partition(f" {mark}")[0]
        is_in_a_string = code.count('"') % 2 or code.count("'") % 2
        if mark in _comment_marks(path) and not is_in_a_string:
            line = code
    return line.rstrip()


def is_decorator(line: str) -> bool:
    """Or an annotation, or an attribute."""
    could_be = line.lstrip().startswith(("@", "#", "["))  # few lines do, and a match costs far more
    return could_be and bool(_DECORATOR.match(line))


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
