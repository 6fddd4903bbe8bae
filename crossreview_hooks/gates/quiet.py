"""Find the changed lines that do nothing by themselves: imports, comments, blank lines and new version numbers.

Their words must not select a gate, or `from __future__ import annotations` would be "work that can fail later".
The reviewer is still sent them. Each pattern has to match a whole line, so no code can hide behind one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from crossreview_hooks.change.records import Hunk, Line, Patch
from crossreview_hooks.gates.matching import encode, identifiers
from crossreview_hooks.regex import Regex

_REST = r"[^\r\x{2028}\x{2029}]*"  # some languages end a line at these too
_END = rf";?\s*((#|//){_REST})?"
_NAMES = r"[\w$.*,{} ]+"
_MODULE = r"""["'][\w@#~$:./-]+["']"""

_IMPORT_OPENINGS = ("import", "from ", "} from ", "use ", "pub use ", "using ", "#include", "require")
_REQUIRE_OPENINGS = ("const ", "let ", "var ")
_IMPORT = Regex(
    rf"(import {_NAMES}|import ({_NAMES} from |\w+ )?{_MODULE}|\}} from {_MODULE}|import \("
    rf"|from [\w.]+ import [\w*,() ]+"
    rf"|(pub )?use ([\w:\\{{}}*, ]+;|[\w:]+\{{)|using [\w.= ]+;"
    rf"""|#include ?[<"][\w./+-]+[>"]"""
    rf"|require(_relative)? {_MODULE}|(const|let|var) [\w${{}},: ]+ = require\({_MODULE}\)(\.\w+)?){_END}"
)
_IMPORTED_ITEM = Regex(rf"([\w$:*{{}}, ]+|([\w.]+ )?{_MODULE}){_END}")  # one line of a list of imports
_IMPORT_WORDS = identifiers(b"import from as use pub using static include require const let var type self annotations")

_COMMENT_OPENINGS = ("#", "//", "/*", "*")
# A `/*` that stays open may be switching code off, and a line such as `* @Route(…)` is run by a framework.
_COMMENT = Regex(rf"#( {_REST})?|//{_REST}|/\*\*|\*/|(/\*|\*\s)([^*\r]|\*+[^*/\r])*\*+/|\*( ([^*\r]|\*+[^*/\r])*)?")
_DIRECTIVE = Regex(r"^[#/*\s]+@[A-Z]|^# *(define|undef|if|ifdef|ifndef|elif|else|endif) ?[A-Z_!(]|^//go:")
_CALL = Regex(r"\w\(")
_LICENCE = Regex(r"Copyright|Licensed (to|under) ")
_SETTINGS_COMMENT = Regex(rf"#( {_REST})?")

# Three numbers, or a pin after `@`. Two may be a fraction or a protocol, and four an address.
_VERSION = Regex(
    r"\d+\.\d+\.\d+([-.]?(a|b|rc|alpha|beta|dev|pre|SNAPSHOT)[-.]?\d*)?"
    r"|@(v\d+(\.\d+)*|(sha256:)?[0-9a-f]{40,64})\b( +# *v?\d[\d.]*)?"
)
# The program's own, as in `VERSION = (1, 2, 0, "final")`. A `MIN_VERSION` is a setting.
_OWN_VERSION = Regex(
    r"""(?i)((export|pub|const|var) )*_*version(_info)?_*(: [\w&]+)? = """
    r"""(["']v?\d+\.\d+\.\d+[\w.+-]*["']|\(\d+, \d+, \d+(, (\d+|["']\w*["']))*\));?"""
)
_ADDRESS = Regex(r"\d+\.\d+\.\d+\.\d+")
_SETTINGS = frozenset({"config", "deploy", "dependencies"})


def quiet_lines(patch: Patch, kinds: frozenset[str]) -> set[Line]:
    """In a template, a prompt or an unknown kind of file, nobody can say what does nothing."""
    is_code = "code" in kinds
    if "instructions" in kinds or not (is_code or kinds & _SETTINGS):
        return set()
    quiet = set()
    if is_code and "sql" not in kinds:
        quiet = _idle_imports(patch) | _licence(patch)
    for hunk in patch.hunks:
        rest = [line for line in hunk.lines if line.kind in "+-" and line not in quiet]
        # A comment beside changed code says what that is for, so it is only faint.
        is_all_comment = all(_is_blank_or_comment(_bare(line), is_code) for line in rest)
        is_all_version = _is_version_bump(rest) or all(map(_is_own_version, rest))
        if is_all_comment or is_all_version:
            quiet.update(rest)
    return quiet


def faint_lines(patch: Patch, kinds: frozenset[str]) -> set[Line]:
    """The changed lines that say as little as distant ones do.

    A comment uses words such as "path" loosely. A test that loses an import, or moves a line, loses no assertion.
    """
    if "instructions" in kinds or kinds.isdisjoint({"code", "test"}):
        return set()
    faint = {line for line in patch.lines("+-") if _is_prose(line)}
    if "test" in kinds:
        faint.update(line for line in patch.lines("-") if _is_import(_bare(line)))
        faint.update(_moved_away(patch))
    return faint


def holds_logic(patch: Patch) -> bool:
    """Comments hold none, nor does the program's own version. An import, or a version that is compared, may."""
    return not all(_is_prose(line) or _is_own_version(line) for line in patch.lines("+-"))


def _is_own_version(line: Line) -> bool:
    return bool(_OWN_VERSION.fullmatch(_bare(line)))


def _moved_away(patch: Patch) -> list[Line]:
    """The removed lines that are added again as often, in another place or at another depth."""
    removed = Counter(map(_bare, patch.lines("-")))
    added = Counter(map(_bare, patch.lines("+")))
    lost = removed - added
    return [line for line in patch.lines("-") if _bare(line) not in lost]


def _licence(patch: Patch) -> set[Line]:
    """The notice that opens a new or deleted file. It speaks of "permissions" whatever the file does."""
    if patch.file.status not in ("A", "D"):
        return set()
    opening = set(takewhile(_is_prose, patch.lines("+-")))
    if any(_LICENCE.search(line.text) for line in opening):
        return opening
    return set()


def _is_prose(line: Line) -> bool:
    text = _bare(line)
    if text.startswith(("*", "//")) and _CALL.search(text):
        return False  # it may be the rest of a product or a quotient
    opens_a_comment = text.startswith("/*") and "*/" not in text
    return opens_a_comment or _is_blank_or_comment(text, is_code=True)


def _idle_imports(patch: Patch) -> set[Line]:
    """Those that no changed code uses. `from pickle import loads` does tell what a changed `loads(data)` does."""
    imports = {line for hunk in patch.hunks for line in _imports(hunk) if line.kind != " "}
    if not imports:
        return imports
    code = "\n".join(line.text for line in patch.lines("+-") if line not in imports)
    in_use = identifiers(encode(code)) - _IMPORT_WORDS
    return {line for line in imports if in_use.isdisjoint(identifiers(encode(line.text)))}


def _bare(line: Line) -> str:
    return line.text.removeprefix("\ufeff").strip()


def _is_blank_or_comment(text: str, is_code: bool) -> bool:
    if not text:
        return True
    if not text.startswith(_COMMENT_OPENINGS):
        return False
    if is_code:
        return bool(_COMMENT.fullmatch(text)) and not _DIRECTIVE.search(text)
    return bool(_SETTINGS_COMMENT.fullmatch(text))


def _imports(hunk: Hunk) -> Iterator[Line]:
    is_in_list = _opens_import_list(hunk.heading)
    for line in hunk.lines:
        text = _bare(line)
        if _is_import(text):
            is_in_list = _opens_import_list(text)
            yield line
        elif text.startswith((")", "}")):
            if is_in_list and text in (")", "};"):
                yield line
            is_in_list = False
        elif is_in_list and _IMPORTED_ITEM.fullmatch(text):
            yield line
        elif text:
            is_in_list = False


def _is_import(text: str) -> bool:
    may_be = text.startswith(_IMPORT_OPENINGS) or (text.startswith(_REQUIRE_OPENINGS) and "require(" in text)
    return may_be and bool(_IMPORT.fullmatch(text))


def _opens_import_list(text: str) -> bool:
    return text.endswith(("(", "{")) and _is_import(text)


def _is_version_bump(changed: Sequence[Line]) -> bool:
    removed = [line.text for line in changed if line.kind == "-"]
    added = [line.text for line in changed if line.kind == "+"]
    if len(removed) != len(added):
        return False
    for old, new in zip(removed, added, strict=True):
        is_moved = old == new
        if is_moved or _without_versions(old) != _without_versions(new):
            return False
    return True


def _without_versions(text: str) -> str:
    if _ADDRESS.search(text):
        return text
    return _VERSION.sub("\n", text)
