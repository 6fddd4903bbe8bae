"""Read commit messages for the earlier commits that they name, and tell which of those they hold to blame."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from crossreview_hooks.change.past import Logged
from crossreview_hooks.evaluation.cases import Evidence
from crossreview_hooks.regex import Regex

_SHORTEST_ID = 7
_NEARBY_CHARS = 200  # on each side of a name
_LONGEST_REASON = 2000
_NAME = Regex(rf"\b[0-9a-fA-F]{{{_SHORTEST_ID},64}}\b|(?:#|/pull/)\d+\b")
_REPOSITORY = Regex(r"[\w.-]/([\w.-]+)$")  # as it stands before a pull request's number
_PULL_REQUEST = Regex(r"^Merge pull request #(\d+)|\(#(\d+)\)$")

_FAULT = (
    r"(?:regress\w*|broke|broken|breaks?|breakage|bugs?|crash\w*|leak\w*|panic\w*|deadlock\w*|race|fallout|mistake"
    r"|oversight|segfault\w*)"
)
# What may stand between a phrase and the name that it is about, such as "this commit:" or an earlier name in a list.
_THEN_THE_NAME = (
    r"(?:[ :(\[<*`'\"]|\b(?:this|the|that|an?|my|our|earlier|previous|recent|commits?|changes?|patch|revision|pr"
    r"|pull request|part of)\b|https?://\S*|[0-9a-f]{7,}[,)]? ?(?:and)?)*(?:[\w.-]+/[\w.-]+@?)?$"
)
_REVERTS = Regex(rf"\b(?:revert(?:s|ing)?|back(?:s|ed)? out|roll(?:s|ed)? ?back){_THEN_THE_NAME}")
_BLAMES = Regex(
    rf"\b(?:{_FAULT}(?:,? [\w'-]+){{0,3}}[ -](?:in|from|by|since|with|via|at|after)|{_FAULT}|caused[ -]by"
    rf"|introduced-(?:by|in)|bisected to){_THEN_THE_NAME}"
)
_FIXES = Regex(rf"\b(?:(?:bug|hot)?fix(?:es|ed|ing)?|correct(?:s|ing))(?: for| to| of)?{_THEN_THE_NAME}")
_BLAMES_AFTERWARDS = Regex(
    r"[^ ]* (?:\([^)]*\) |\"[^\"]*\" )?(?:which |that )?(?:\w+ly )?"
    rf"(?:broke|breaks|regressed|(?:introduced|caused) an? (?:[\w-]+ ){{0,2}}{_FAULT})\b"
)
# These name a cause only in a message that is about a fix.
_POINTS_AT = Regex(rf"(?:\bintroduced (?:in|by|with|at)|\bbecause of|\bin this commit){_THEN_THE_NAME}")
_LINK = Regex(r"https?://\S*/commits?/$")
# The name is that of a cure, a test or a model, and not of a cause.
_INNOCENT = Regex(
    r"\b(?:(?:fixed|solved|resolved|addressed|reverted|tests?|tested|described|discussed|mentioned)(?: added)? "
    rf"(?:in|by|with|from|at)|follow[ -]?up(?: to| for)?|picked from|ported from|similar to|based on"
    rf"|(?:original|proper|real|similar) fix(?: to| [\w ]{{0,40}} in)?|the fix"
    rf"|(?:no|not|isn't|wasn't) (?:an? )?(?:{_FAULT}|caused) (?:in|from|by)){_THEN_THE_NAME}"
)
# The name is in another commit's subject, which the message repeats, or in a link to a file as it once stood.
_IN_PASSING = Regex(r'(?:\b(?:revert|back out) |[0-9a-f]{7} \()"[^"]+$|/(?:blob|tree|blame|raw)/$')
_REPEATED_SUBJECT = Regex(r'(?i)\b(?:revert|back out) ".*"')

_ABOUT_A_FIX = Regex(rf"(?i)\b(?:(?:bug|hot)?fix(?:es|ed)?|{_FAULT})\b")
_ABOUT_TROUBLE = Regex(rf"(?i)\b(?:fix(?:es)?|{_FAULT}|fail\w*|caus\w+|errors?|wrong\w*|incorrect\w*|problems?)\b")
_ABOUT_TIDYING = Regex(
    r"(?i)\b(?:typos?|spelling|docs?|documentation|comments?|lint\w*|style|format(?:ting)?|whitespace|indentation"
    r"|warnings?|tests?|ci|changelog|readme|deps|dependenc\w+|refactor\w*|unused|clean ?up"
    r"|typing|typ(?:e|ed) ?(?:hints?|check\w*|errors?)|annotations?|mypy|pyright|codespell|pre-commit|flak\w+"
    r"|docstrings?|moderni[sz]e)\b"
)


class Mention(NamedTuple):
    by: int  # positions in the log, which is newest first
    of: int
    evidence: Evidence | None  # None: it is named, but not as a cause


def find_mentions(log: Sequence[Logged], own_names: Collection[str]) -> list[Mention]:
    """`own_names`, in lower case, tell this repository's pull requests from another's with the same numbers."""
    positions = _positions_by_name(log)
    mentions = []
    for by, commit in enumerate(log):
        for of, start, end in _names_in(commit.message, log, positions):
            if of > by and not _is_foreign(commit.message, start, own_names):
                mentions.append(Mention(by, of, _evidence(commit, start, end)))
    return mentions


def fixes_behaviour(subject: str) -> bool:
    """Going by a commit's subject alone."""
    return bool(_ABOUT_A_FIX.search(subject)) and not _ABOUT_TIDYING.search(subject)


def is_revert(commit: Logged) -> bool:
    return commit.subject.lower().startswith(("revert", "back out", "reapply"))


def _positions_by_name(log: Sequence[Logged]) -> dict[str, list[int]]:
    """By the start of a commit's id, and by "#123" for the commit that merged that pull request."""
    positions: dict[str, list[int]] = {}
    for position, commit in enumerate(log):
        positions.setdefault(commit.id[:_SHORTEST_ID], []).append(position)
        merged = "#" in commit.message and _PULL_REQUEST.search(commit.subject)
        if merged:
            positions.setdefault(f"#{merged[1] or merged[2]}", []).append(position)
    return positions


def _names_in(message: str, log: Sequence[Logged], positions: dict[str, list[int]]) -> Iterator[tuple[int, int, int]]:
    """Each commit that the message names beyond doubt: its position in the log, and where its name starts and ends."""
    for match in _NAME.finditer(message):
        name = match.group().lower().replace("/pull/", "#")
        if name.startswith("#"):
            found = positions.get(name, [])
        else:
            found = [one for one in positions.get(name[:_SHORTEST_ID], []) if log[one].id.startswith(name)]
        if len(found) == 1:
            yield found[0], match.start(), match.end()


def _is_id(message: str, start: int) -> bool:
    return message[start] not in "#/"


def _is_foreign(message: str, start: int, own_names: Collection[str]) -> bool:
    if _is_id(message, start):
        return False
    repository = _REPOSITORY.search(message[max(start - _NEARBY_CHARS, 0) : start])
    return repository is not None and repository[1].lower() not in own_names


def _evidence(commit: Logged, start: int, end: int) -> Evidence | None:
    message = commit.message
    earlier = message[max(start - _NEARBY_CHARS, 0) : start]
    before = " ".join(earlier.lower().split())
    after = message[end : end + _NEARBY_CHARS].lower().replace("\n", " ")
    if _INNOCENT.search(before) or _IN_PASSING.search(before):
        return None
    if _REVERTS.search(before):
        return _kind_of_revert(commit)
    if _BLAMES.search(before) or _BLAMES_AFTERWARDS.match(after):
        return "named"

    if _is_id(message, start) and _FIXES.search(before):  # "Fixes #123" closes a report, and blames nothing
        return "named"
    if _POINTS_AT.search(before) and fixes_behaviour(commit.subject):
        return "named"
    if _LINK.search(before) and not _ABOUT_TIDYING.search(commit.subject):
        is_on_its_own_line = _LINK.match(earlier.rpartition("\n")[2].strip())
        if is_on_its_own_line or _ABOUT_A_FIX.search(f"{commit.subject} {before}"):
            return "named"
    return None


def _kind_of_revert(commit: Logged) -> Evidence:
    own_words = _REPEATED_SUBJECT.sub("", commit.message[:_LONGEST_REASON])
    if _ABOUT_TROUBLE.search(own_words):
        return "revert"
    return "bare-revert"
