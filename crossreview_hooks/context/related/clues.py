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
    is_distinctive,
    module_name,
)
from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.regex import WORD, Regex
from crossreview_hooks.text import word_set

_MOST_CLUES = 250  # for one part
_NAME_LENGTHS = range(3, 81)
_LONGEST_LINE = 500  # the rest is not read for names
_NEARBY_LINES = 12
_MOST_NEARBY_LINES = 60  # in one file
_TEST_WEIGHT = 0.3

_TOKEN = Regex(rf""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{WORD}]+(?:-[{WORD}]+)*""")
_WORDS = Regex(rf"[{WORD}]+(?:-[{WORD}]+)*")
_KEY = Regex(r"\w[\w.:/-]*\w")
_MASK = Regex(r"\[(?:MASKED|EMBEDDED DATA)[^\]]*\]")
# What follows a name that is being written to.
_WRITE = Regex(
    r"""["']?\]?(?:\[[^\]]*\])* *(?:(?:[-+*/|&]|\|\||\?\?)?=(?:[^=>~]|$)|\+\+|--|<< )"""
    r"|\.(?i:append|push|add|extend|update|insert|pop|remove|delete|clear|set|put|store)\("
)
_KEYWORDS = word_set("""
    and any assert async await bool boolean break byte case catch char class const continue def default defer define del
    dict double elif else elsif end endif enum err error except export extends false final finally float for from func
    function ifdef ifndef impl import include int interface len let long mut new nil none not null package pass private
    protected pub public raise range require return self size_t sizeof static str string struct super switch then this
    throw true try type typeof undefined unless unsigned use var void when while with yield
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


class Edit(NamedTuple):
    """A changed line of code. A removed one has the number of the line above the gap that it leaves."""

    number: int
    code: str
    is_added: bool


class _Mention(NamedTuple):
    name: str
    owner: str
    is_key: bool  # quoted, or in a file that is not code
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
        if _code_on_side(hunk, "- ") == _code_on_side(hunk, "+ "):
            continue
        above = hunk.new_start - 1
        for line in hunk.lines:
            if line.kind in "+ ":
                above = line.number
            code = code_of(line.text)[:_LONGEST_LINE]
            if line.kind in "+-" and code:
                edits.append(Edit(above, code, is_added=line.kind == "+"))
    return edits


def _code_on_side(hunk: Hunk, kinds: str) -> list[str]:
    codes = [code_of(line.text) for line in hunk.lines if line.kind in kinds]
    return list(filter(None, codes))


def functions_edited(source: Source, edit: Edit) -> list[Block]:
    """The innermost first."""
    if not 1 <= edit.number <= len(source.lines):
        return []
    blocks = source.functions_around(edit.number)
    if edit.is_added:
        return blocks
    # What was removed just below a function was its tail only if it was indented further.
    depth = indent_of(edit.code)
    return [block for block in blocks if edit.number < block.last or depth > indent_of(source.line(block.first))]


def clues_in(patches: Sequence[Patch], sources: dict[str, Source]) -> list[Clue]:
    """The weightiest first, and one for each name and question."""
    clues = []
    for patch in patches:
        source = sources.get(patch.file.path) or Source(patch.file.path, "")
        weight = _TEST_WEIGHT if "test" in kinds_of(source.path) else 1
        for clue in _clues_in_file(patch, source):
            if len(clue.name) in _NAME_LENGTHS and clue.name.lower() not in _KEYWORDS and not clue.name[0].isdigit():
                clues.append(clue._replace(weight=clue.weight * weight))
    best: dict[tuple[str, Question], Clue] = {}
    for clue in sorted(clues, key=lambda clue: -clue.weight):
        best.setdefault((clue.name, clue.question), clue)
    return list(best.values())[:_MOST_CLUES]


def _clues_in_file(patch: Patch, source: Source) -> Iterator[Clue]:
    edits = edits_of(patch)
    if patch.file.status in "DR":
        yield Clue(module_name(patch.file.old_path), Question.LEFTOVERS, 6, source.path)
    yield from _names_on_changed_lines(edits, source)
    yield from _changed_definitions(edits, source)
    yield from _names_nearby(edits, source)


def _names_on_changed_lines(edits: Sequence[Edit], source: Source) -> Iterator[Clue]:
    path = source.path
    is_code = not kinds_of(path.rpartition("/")[2]).isdisjoint({"code", "test"})
    mentions = []
    added: Counter[str] = Counter()
    removed: Counter[str] = Counter()
    for edit in edits:
        on_line = list(_mentions(edit.code, is_code))
        mentions += on_line
        counts = added if edit.is_added else removed
        counts.update(mention.name for mention in on_line)
    at_top_level = {defined_name(edit.code) for edit in edits if not indent_of(edit.code)}

    for mention in dict.fromkeys(mentions):
        name = mention.name
        if name in at_top_level and not removed[name]:  # it is new, so little else can know of it
            yield Clue(name, Question.OTHER_USES, 1.5, path)
            continue
        weight = 3.0 if added[name] == removed[name] else 6.0  # what is newly used or dropped matters most
        if mention.is_written and (mention.is_member or mention.is_key or source.definitions_of(name)):
            yield Clue(name, Question.READERS, 6, path)
        if not mention.reaches_far:
            yield Clue(name, Question.DEFINITION, weight / 3, path)
            continue
        if mention.is_key:
            yield Clue(name, Question.DEFINITION, weight / 3, path)
        else:
            yield Clue(name, Question.DEFINITION, weight, path, mention.owner)
        if added[name] >= removed[name] or mention.is_called:
            yield Clue(name, Question.OTHER_USES, weight / 3, path)
        elif source.lines_with(name):
            yield Clue(name, Question.LEFTOVERS, 3, path)
        else:  # this file may have been the one that supplied it
            yield Clue(name, Question.LEFTOVERS, 8, path)


def _changed_definitions(edits: Sequence[Edit], source: Source) -> Iterator[Clue]:
    path = source.path
    for edit in edits:
        functions = functions_edited(source, edit)
        named = [block for block in functions if block.name]
        if named:
            yield Clue(named[0].name, Question.CALLERS, 5, path)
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


def _names_nearby(edits: Sequence[Edit], source: Source) -> Iterator[Clue]:
    """What the lines around an edit call, since the edit changes what those calls are given, or when they run."""
    numbers: set[int] = set()
    for edit in edits:
        for block in functions_edited(source, edit)[:1]:
            numbers.update(block.within(source.around(edit.number, _NEARBY_LINES)))
    numbers -= {edit.number for edit in edits if edit.is_added}
    lines = [source.line(number)[:_LONGEST_LINE] for number in sorted(numbers)]
    for line in [line for line in lines if "(" in line][:_MOST_NEARBY_LINES]:
        for mention in _mentions(code_of(line), is_code=True):
            if mention.is_called:
                yield Clue(mention.name, Question.DEFINITION, 1.5, source.path, mention.owner)


def _mentions(line: str, is_code: bool) -> Iterator[_Mention]:
    line = _MASK.sub("", line)
    previous = ""
    for token in _TOKEN.finditer(line):
        word, before, after = token.group(), line[: token.start()], line[token.end() :]
        if len(word) < _NAME_LENGTHS.start or word in _KEYWORDS:
            previous = word
            continue
        is_quoted = word[0] in "\"'"
        is_member = before.endswith((".", "->", "::", "@"))
        # `f(size=1)` names an argument, and writes nothing.
        is_written = before.count("(") <= before.count(")") and bool(_WRITE.match(after))
        for name in _names_in(word, is_quoted):
            yield _Mention(
                name=name,
                owner=previous if is_member else "",
                is_key=is_quoted or not is_code or (after.startswith(":") and not before.strip()),
                is_member=is_member,
                is_called=after.startswith("("),
                is_written=is_written and is_code,
            )
        previous = word


def _names_in(token: str, is_quoted: bool) -> list[str]:
    if not is_quoted:
        if "-" in token:  # an attribute, or else a subtraction
            return [token, *filter(is_distinctive, token.split("-"))]
        return [token]
    content = token[1:-1]
    names = list(filter(is_distinctive, _WORDS.findall(content)))
    if _KEY.fullmatch(content) and content not in names:
        names.append(content)
    return names


def is_qualified_use(line: str, name: str) -> bool:
    """Whether a plain word stands in the line as a member, a call or a key, and so not as someone's local variable."""
    position = find_name(line, name)
    while position >= 0:
        end = position + len(name)
        before, after = line[:position], line[end:]
        if before.endswith((".", "->", ":", "@", "'", '"')) or after.startswith(("(", ":", "=")):
            return True
        position = find_name(line, name, end)
    return False
