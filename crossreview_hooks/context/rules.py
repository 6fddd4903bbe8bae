"""The team's rules: find them in a trusted tree, choose those for some paths, and quote them within a limit."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from crossreview_hooks.change.listing import TreeFile, files_at
from crossreview_hooks.change.objects import read_blobs
from crossreview_hooks.change.records import SUBMODULE, SYMLINK
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.context.rule_markdown import imports_in, is_import, shortened
from crossreview_hooks.context.rule_scope import folder_governed_by, globs_of, parse_rule
from crossreview_hooks.files import MAX_TEXT_BYTES, write_atomic
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.withheld import Withheld
from crossreview_hooks.text import digest, visible
from crossreview_hooks.view.blobs import FileVersion
from crossreview_hooks.view.readable import readable
from crossreview_hooks.view.view import View

RULES_BUDGET = 12_000  # bytes of rule files in one call
GUIDANCE = "guidance"  # the name of the rule that the setting makes
_MOST_FILES = 24  # in one call. More would leave each too little to say anything.


class TeamRule(Struct, frozen=True, kw_only=True):
    """A rule file, or the `guidance` setting."""

    id: int  # changes with its words or its reach, and not with its name or spacing
    name: str  # a file's path
    blob: str | None = None
    size: int = 0
    folder: str = ""
    globs: tuple[str, ...] = ()

    def governs(self, path: str) -> bool:
        if not path.startswith(self.folder):
            return False
        # Those in a subfolder are written both ways: from that folder, and from the root.
        return not self.globs or matches(self.globs, path.removeprefix(self.folder)) or matches(self.globs, path)


class _Remembered(Struct, frozen=True):
    question: str
    rules: tuple[TeamRule, ...]


def team_rules(repo: Repo, commit: str | None, settings: Settings, withheld: Withheld) -> tuple[TeamRule, ...]:
    """All that are in force, whatever they govern."""
    rules: dict[int, TeamRule] = {}
    if settings.guidance.strip():
        guidance = TeamRule(id=_identity(GUIDANCE, *settings.guidance.split()), name=GUIDANCE)
        rules[guidance.id] = guidance
    if commit and settings.rules:
        for rule in _remembered_or_found(repo, commit, settings.rules):
            if rule.name not in withheld:
                rules.setdefault(rule.id, rule)  # CLAUDE.md is often a copy of AGENTS.md
    return tuple(rules.values())


def governing(rules: Iterable[TeamRule], paths: Collection[str]) -> list[TeamRule]:
    return [rule for rule in rules if any(map(rule.governs, paths))]


def room_for(rules: Sequence[TeamRule]) -> dict[TeamRule, int]:
    """How many bytes each may have. Short files stay whole, and the long ones share what is left."""
    room = dict.fromkeys(rules, 0)
    files = [rule for rule in rules if rule.blob]
    narrowest_first = sorted(files, key=lambda rule: (-len(rule.folder), not rule.globs))
    waiting = sorted(narrowest_first[:_MOST_FILES], key=lambda rule: rule.size)
    left = RULES_BUDGET
    for position, rule in enumerate(waiting):
        room[rule] = min(rule.size, left // (len(waiting) - position))
        left -= room[rule]
    return room


def quote_rules(view: View, settings: Settings, rules: Sequence[TeamRule]) -> dict[TeamRule, str]:
    """The masked text of each that has room."""
    texts = {}
    for rule, room in room_for(rules).items():
        if not rule.blob:
            texts[rule] = visible(mask_text(settings.guidance.strip()))
        elif room:
            text = visible(parse_rule(view.text_of(FileVersion(rule.name, rule.blob)) or "").body)
            if room < rule.size:
                text = shortened(text, room)
            texts[rule] = text
    return texts


def _remembered_or_found(repo: Repo, commit: str, patterns: tuple[str, ...]) -> tuple[TeamRule, ...]:
    """A replay needs the rules too, and cannot afford to list a large tree. The trunk seldom moves between runs."""
    file = repo.state_dir / "rules.json"
    question = digest(commit, *patterns)
    with suppress(OSError, ValueError):
        remembered = msgspec.json.decode(file.read_bytes(), type=_Remembered)
        if remembered.question == question:
            return remembered.rules
    rules = tuple(_find(repo, commit, patterns))
    with suppress(OSError):
        write_atomic(file, msgspec.json.encode(_Remembered(question, rules)))
    return rules


def _find(repo: Repo, commit: str, patterns: tuple[str, ...]) -> Iterator[TeamRule]:
    tree = {file.path: file for file in files_at(repo, commit) if file.mode != SUBMODULE}
    named = [file for file in tree.values() if matches(patterns, file.path)]
    texts = _texts(repo, named)
    for file in named:
        if file.mode != SYMLINK:
            yield from _rules_in(repo, tree, file.path, file, texts[file])
            continue
        for target, text in _texts(repo, _pointed_at(tree, file, [texts[file]])).items():
            yield from _rules_in(repo, tree, file.path, target, text)


def _rules_in(repo: Repo, tree: dict[str, TreeFile], found_at: str, file: TreeFile, text: str) -> Iterator[TeamRule]:
    """The file's own rules, and those that it takes in with `@docs/style.md`, as Claude Code does."""
    keys, body = parse_rule(text)
    folder, globs = folder_governed_by(found_at), globs_of(found_at, keys)
    if globs is None:
        return
    lines = [line.strip() for line in body.split("\n") if line.strip()]
    if not all(map(is_import, lines)):
        yield _rule(file, body, folder, globs)
    for imported, its_text in _texts(repo, _pointed_at(tree, file, imports_in(body))).items():
        yield _rule(imported, parse_rule(its_text).body, folder, globs)


def _pointed_at(tree: dict[str, TreeFile], file: TreeFile, references: Iterable[str]) -> list[TreeFile]:
    """Only plain files of the same tree, so nothing outside the repository can be reached."""
    paths = [posixpath.normpath(posixpath.join(posixpath.dirname(file.path), name)) for name in references]
    return [tree[path] for path in paths if path in tree and tree[path].mode != SYMLINK]


def _texts(repo: Repo, files: Sequence[TreeFile]) -> dict[TreeFile, str]:
    """Not masked, so they serve only to tell what a rule governs and whether it has changed."""
    contents = dict(read_blobs(repo, [file.blob for file in files], limit=MAX_TEXT_BYTES))
    return {file: readable(file.path, contents[file.blob]).decode(errors="replace") for file in files}


def _rule(file: TreeFile, body: str, folder: str, globs: tuple[str, ...]) -> TeamRule:
    identity = _identity(folder, ",".join(globs), *body.split())
    size = len(visible(body).encode())
    return TeamRule(id=identity, name=file.path, blob=file.blob, size=size, folder=folder, globs=globs)


def _identity(*words: str) -> int:
    return int(digest(*words)[:12], 16)  # a number, which is never taken for a secret in the ledger
