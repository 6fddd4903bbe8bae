"""Read a diff for the names that are worth looking up, and for what a reviewer would want to know of each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from crossreview_hooks.change.records import Hunk, Patch
from crossreview_hooks.context.related.outline import Block, Source
from crossreview_hooks.context.related.syntax import (
    code_of,
    defined_name,
    find_name,
    indent_of,
    is_decorator,
    is_distinctive,
    module_name,
)
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.regex import WORD, Regex
from crossreview_hooks.text import word_set

_MOST_CLUES = 250  # for one part
_NAME_LENGTHS = range(2, 81)
_LONGEST_LINE = 500  # the rest is not read for names
_NEARBY_LINES = 12
_MOST_NEARBY_LINES = 60  # in one file
_TEST_WEIGHT = 0.3

_WORD = rf"[{WORD}]+(?:-[{WORD}]+)*"
_LIFETIME = r"[&<]'[a-z]\b"  # Rust's opens no string
_TOKEN = Regex(rf"""{_LIFETIME}|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|{_WORD}""")
_WORDS = Regex(_WORD)
_KEY = Regex(r"[./#-]*(\w[\w.:/-]*\w)/?")  # also a route, a flag or a selector
_INTERPOLATION = Regex(r"\{([^{}]+)\}")
_MASK = Regex(r"\[(?:MASKED|EMBEDDED DATA)[^\]]*\]")
# What follows a name that is being written to.
_WRITE = Regex(
    r"""["']?\]?(?:\[[^\]]*\])* *(?:(?:[-+*/|&]|\|\||\?\?)?=(?:[^=>~]|$)|\+\+|--|<< )"""
    r"|\.(?i:append|push|add|extend|update|insert|pop|remove|delete|clear|set|put|store)\("
)
# Functions that callers reach by the name of their type.
_CONSTRUCTORS = word_set("__init__ __new__ __post_init__ __construct constructor initialize init new")
_IMPLEMENTATION = Regex(r"\s*impl\b(?:<[^>]*>)? +(\w+)")
_DEFAULT_EXPORT = Regex(r"export default |module\.exports *=")
_KEYWORDS = word_set("""
    and any assert async await bool boolean break byte case catch char class const continue def default defer define del
    dict double elif else elsif end endif enum err error except export extends false final finally float for from func
    function ifdef ifndef impl import include int interface len let long mut new nil none not null package pass private
    protected pub public raise range require return self size_t sizeof static str string struct super switch then this
    throw true try type typeof undefined unless unsigned use var void when while with yield
    as do fi fn go if in is of ok on or to
""")


class Question(Enum):
    """What to find. Each value is how a prompt labels an answer."""

    DEFINITION = "defines"
    CALLERS = "uses the changed"
    LEFTOVERS = "still uses"
    READERS = "reads or writes"
    OTHER_USES = "also uses"


class Clue(NamedTuple):
    name: str
    question: Question
    weight: float
    path: str  # of the changed file
    owner: str = ""  # the `user` of `user.save`
    is_key: bool = False  # quoted, or in a file that is not code


class Edit(NamedTuple):
    """A changed line of code. A removed one has the number of the line above the gap that it leaves."""

    number: int
    code: str
    is_added: bool


class _Mention(NamedTuple):
    name: str
    owner: str
    is_key: bool
    is_member: bool
    is_called: bool
    is_written: bool

    @property
    def reaches_far(self) -> bool:
        """A plain word on its own is probably a local variable."""
        return self.is_key or self.is_member or self.is_called or is_distinctive(self.name)


def edits_of(patch: Patch) -> list[Edit]:
    """Comments and blank lines are no edits."""
    edits = []
    for hunk in patch.hunks:
        lines = list(zip(hunk.lines, _code_in(hunk, patch.file.path), strict=True))
        before = [code for line, code in lines if code and line.kind in "- "]
        after = [code for line, code in lines if code and line.kind in "+ "]
        if before == after:
            continue
        above = hunk.new_start - 1
        for line, code in lines:
            if line.kind in "+ ":
                above = line.number
            if line.kind in "+-" and code:
                edits.append(Edit(above, code[:_LONGEST_LINE], is_added=line.kind == "+"))
    return edits


def _code_in(hunk: Hunk, path: str) -> Iterator[str]:
    code = ""
    for line in hunk.lines:
        is_a_factor = code and line.text.lstrip().startswith("* ")  # below code, a star continues no comment
        code = line.text.rstrip() if is_a_factor else code_of(line.text, path)
        yield code


def functions_edited(source: Source, edit: Edit) -> list[Block]:
    """The innermost first. An edit to a decorator is one to its function."""
    is_in_file = 1 <= edit.number <= len(source.lines)
    if is_decorator(edit.code) or (is_in_file and source.is_in_decorator(edit.number)):
        decorated = source.function_decorated_at(edit.number + 1)
        if decorated:
            return source.functions_around(decorated.first)
    if not is_in_file:
        return []
    blocks = source.functions_around(edit.number)
    if edit.is_added:
        return blocks
    # What was removed just below a function was its tail only if it was indented further.
    depth = indent_of(edit.code)
    return [block for block in blocks if edit.number < block.last or depth > indent_of(source.line(block.first))]


def _lines_enclosing(source: Source, edit: Edit) -> list[str]:
    """Those that it is indented under, the nearest first."""
    if not 1 <= edit.number <= len(source.lines):
        return []
    lines = [source.line(number)[:_LONGEST_LINE] for number in source.openers(edit.number)]
    return [line for line in lines if indent_of(line) < indent_of(edit.code)]


def clues_in(patches: Sequence[Patch], sources: dict[str, Source]) -> list[Clue]:
    """The weightiest first, and one for each name and question."""
    clues = []
    for patch in patches:
        source = sources.get(patch.file.path) or Source(patch.file.path, "")
        weight = _TEST_WEIGHT if "test" in kinds_of(source.path) else 1
        for clue in _clues_in_file(patch, source):
            if _is_worth_a_search(clue):
                clues.append(clue._replace(weight=clue.weight * weight))
    best: dict[tuple[str, Question], Clue] = {}
    for clue in sorted(clues, key=lambda clue: -clue.weight):
        best.setdefault((clue.name, clue.question), clue)
    return list(best.values())[:_MOST_CLUES]


def _is_worth_a_search(clue: Clue) -> bool:
    name = clue.name
    if len(name) not in _NAME_LENGTHS or name.lower() in _KEYWORDS or name[0].isdigit():
        return False
    return len(name) > _NAME_LENGTHS.start or clue.question == Question.LEFTOVERS


def _clues_in_file(patch: Patch, source: Source) -> Iterator[Clue]:
    edits = edits_of(patch)
    if patch.file.status in "DR":
        yield Clue(module_name(patch.file.old_path), Question.LEFTOVERS, 6, source.path)
    yield from _names_on_changed_lines(edits, source)
    yield from _changed_definitions(edits, source)
    yield from _enclosing_names(edits, source)
    yield from _names_nearby(edits, source)


def _names_on_changed_lines(edits: Sequence[Edit], source: Source) -> Iterator[Clue]:
    path = source.path
    is_code = not kinds_of(path.rpartition("/")[2]).isdisjoint({"code", "test"})
    mentions = []
    added: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    outside_functions = set()
    for edit in edits:
        on_line = list(_mentions(edit.code, is_code))
        mentions += on_line
        names = [mention.name for mention in on_line]
        counts = added if edit.is_added else removed
        counts.update(names)
        if not functions_edited(source, edit):
            outside_functions.update(names)
    at_top_level = {defined_name(edit.code) for edit in edits if not indent_of(edit.code)}

    for mention in dict.fromkeys(mentions):
        name = mention.name
        if name in at_top_level and not removed[name]:  # it is new, so little else can know of it
            yield Clue(name, Question.OTHER_USES, 1.5, path)
            continue
        weight = 3.0 if added[name] == removed[name] else 6.0  # what is newly used or dropped matters most
        is_dropped = removed[name] > added[name]
        if _writes_state(mention, source):
            yield Clue(name, Question.READERS, 6, path)
        if mention.is_key or not mention.reaches_far:
            yield Clue(name, Question.DEFINITION, weight / 3, path)
        else:
            yield Clue(name, Question.DEFINITION, weight, path, mention.owner)

        if not mention.reaches_far:
            if is_dropped and name in outside_functions:  # such as an import
                yield Clue(name, Question.LEFTOVERS, 3, path)
        elif mention.is_called or not is_dropped:
            yield Clue(name, Question.OTHER_USES, weight / 3, path)
        else:
            yield from _leftovers(mention, source)


def _leftovers(mention: _Mention, source: Source) -> Iterator[Clue]:
    # If this file no longer has the name, it may have been the one that supplied it.
    weight = 3 if source.lines_with(mention.name) and not mention.is_key else 8
    yield Clue(mention.name, Question.LEFTOVERS, weight, source.path, is_key=mention.is_key)
    first, *rest = mention.name.removeprefix("data-").split("-")
    if rest:  # a script reads `data-max-age` as `maxAge`
        yield Clue(first + "".join(map(str.capitalize, rest)), Question.LEFTOVERS, weight / 2, source.path)


def _writes_state(mention: _Mention, source: Source) -> bool:
    """As against a local variable, which a shell script has only where it says so."""
    if not mention.is_written:
        return False
    return bool(mention.is_member or mention.is_key or source.definitions_of(mention.name)) or _is_shell(source)


def _is_shell(source: Source) -> bool:
    return "shell" in kinds_of(source.path)


def _changed_definitions(edits: Sequence[Edit], source: Source) -> Iterator[Clue]:
    path = source.path
    for edit in edits:
        functions = functions_edited(source, edit)
        named = [block for block in functions if block.name]
        if functions and _DEFAULT_EXPORT.match(source.line(functions[-1].first)):
            yield Clue(module_name(path), Question.CALLERS, 4, path)
        if named:
            yield Clue(_called_as(named[0], source), Question.CALLERS, 6, path)
            yield Clue(named[0].name, Question.DEFINITION, 2, path)  # what it overrides, and its siblings

        name = defined_name(edit.code)
        if not name or edit.is_added:
            continue
        is_local = bool(functions) and functions[0].name != name
        if source.definitions_of(name):
            if not is_local:  # a signature or a value has changed
                yield Clue(name, Question.CALLERS, 8, path)
        elif not is_local or is_distinctive(name):
            yield Clue(name, Question.LEFTOVERS, 12, path)


def _called_as(function: Block, source: Source) -> str:
    if function.name in _CONSTRUCTORS:
        for number in source.openers(function.first)[1:]:
            line = source.line(number)[:_LONGEST_LINE]
            implementation = _IMPLEMENTATION.match(line)
            name = implementation[1] if implementation else defined_name(line)
            if name:
                return name
    return function.name


def _enclosing_names(edits: Sequence[Edit], source: Source) -> Iterator[Clue]:
    """An edit may be an argument of a call that opens far above it, or a member of a type or a table."""
    enclosing = {}
    for edit in edits:
        for line in _lines_enclosing(source, edit)[:1]:
            enclosing[line] = bool(functions_edited(source, edit))
    for line, is_in_function in enclosing.items():
        name = defined_name(line)
        if name and not is_in_function:
            yield Clue(name, Question.CALLERS, 3, source.path)
        if line.count("(") > line.count(")"):
            for mention in _mentions(line, is_code=True):
                if mention.is_called:
                    yield Clue(mention.name, Question.DEFINITION, 4, source.path, mention.owner)


def _names_nearby(edits: Sequence[Edit], source: Source) -> Iterator[Clue]:
    """What the lines around an edit call and write, since the edit changes what they are given, or when they run."""
    numbers: set[int] = set()
    for edit in edits:
        for block in functions_edited(source, edit)[:1]:
            numbers.update(block.within(source.around(edit.number, _NEARBY_LINES)))
    numbers -= {edit.number for edit in edits if edit.is_added}
    lines = [source.line(number)[:_LONGEST_LINE] for number in sorted(numbers)]
    for line in [line for line in lines if "(" in line or "=" in line][:_MOST_NEARBY_LINES]:
        for mention in _mentions(code_of(line, source.path), is_code=True):
            if mention.is_called:
                yield Clue(mention.name, Question.DEFINITION, 1.5, source.path, mention.owner)
            if mention.is_written and mention.is_member:
                yield Clue(mention.name, Question.READERS, 2, source.path)


def _mentions(line: str, is_code: bool) -> Iterator[_Mention]:
    line = _MASK.sub("", line)
    previous = ""
    for token in _TOKEN.finditer(line):
        word, before, after = token.group(), line[: token.start()], line[token.end() :]
        if len(word) < _NAME_LENGTHS.start or word in _KEYWORDS or word[0] in "&<":
            previous = word
            continue
        is_quoted = word[0] in "\"'"
        is_member = before.endswith((".", "->", ":", "@"))
        # `f(size=1)` names an argument, and writes nothing.
        is_written = before.count("(") <= before.count(")") and bool(_WRITE.match(after))
        for name in _names_in(word, is_quoted, is_code):
            yield _Mention(
                name=name,
                owner=previous if is_member else "",
                is_key=is_quoted or not is_code or (after.startswith(":") and not before.strip()),
                is_member=is_member,
                is_called=after.startswith("("),
                is_written=is_written and is_code,
            )
        if is_quoted:
            for expression in _INTERPOLATION.findall(word):
                yield from _mentions(expression, is_code)
        previous = word


def _names_in(token: str, is_quoted: bool, is_code: bool) -> list[str]:
    if not is_quoted:
        if "-" in token:  # an attribute, or else a subtraction
            return [token, *filter(is_distinctive, token.split("-"))]
        return [token]
    content = token[1:-1]
    names = _WORDS.findall(content)
    if is_code:  # where a plain word in a string is prose. In markup it may be a class.
        names = list(filter(is_distinctive, names))
    key = _KEY.fullmatch(content)
    if key and key[1] not in names:
        names.append(key[1])
    return names


def is_qualified_use(line: str, name: str) -> bool:
    """Whether a plain word stands in the line as a type, member, call or key, and not as someone's local variable."""
    if name[0].isupper():
        return True
    position = find_name(line, name)
    while position >= 0:
        end = position + len(name)
        before, after = line[:position], line[end:]
        if before.endswith((".", "->", ":", "@", "'", '"', "#", "--", "/")) or after.startswith(("(", ":", "=")):
            return True
        position = find_name(line, name, end)
    return False
