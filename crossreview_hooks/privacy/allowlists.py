"""What a team has said is no secret: the `secrets_allow` setting, and the files of gitleaks and detect-secrets."""

import hashlib
import json
import tomllib
from collections.abc import Callable, Iterator
from typing import Protocol

import msgspec
from msgspec import Struct

from crossreview_hooks.change.objects import read_blobs
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.findings import Secret, read_secrets
from crossreview_hooks.privacy.values import PRIVATE_KEY
from crossreview_hooks.regex import Regex, compile_for_lines
from crossreview_hooks.text import one_line, plural

_FINGERPRINT = Regex(r"(?:([0-9a-f]{40,64}):)?([^#].*):[^:]+:(\d{1,9})")


class _AllowList(Protocol):
    def clears(self, secret: Secret) -> bool: ...


class _Setting(Struct):
    patterns: tuple[str, ...]

    def clears(self, secret: Secret) -> bool:
        return matches(self.patterns, secret.path)


class _GitleaksIgnore(Struct):
    """Lines of the form `path:rule:line` or `commit:path:rule:line`. Rules are not compared, since ours differ."""

    places: set[tuple[str, str, int]]  # a commit or nothing, a path, and a line

    def clears(self, secret: Secret) -> bool:
        for commit in ("", secret.leak.commit):
            if any((commit, secret.path, line) in self.places for line in secret.known_lines):
                return True
        return False


class _PathList(Struct):
    paths: list[Callable[[bytes], object]]  # each searches a path
    rules: list[str]  # none means all

    def clears(self, secret: Secret) -> bool:
        families = {rule.partition("-")[0] for rule in self.rules}
        if families and secret.hit.rule.partition("-")[0] not in families:
            return False
        return any(search(secret.path.encode()) for search in self.paths)


class _GitleaksList(Struct, rename="camel"):
    paths: list[str] = []
    condition: str = "or"
    target_rules: list[str] = []
    regexes: list[str] = []
    stopwords: list[str] = []
    commits: list[str] = []


class _GitleaksRule(Struct):
    id: str = ""
    allowlist: _GitleaksList = msgspec.field(default_factory=_GitleaksList)
    allowlists: list[_GitleaksList] = []


class _GitleaksConfig(Struct):
    allowlist: _GitleaksList = msgspec.field(default_factory=_GitleaksList)
    allowlists: list[_GitleaksList] = []
    rules: list[_GitleaksRule] = []


class _BaselineEntry(Struct):
    hashed_secret: str = ""
    type: str = ""
    line_number: int = 0
    is_secret: bool | None = None  # the answer of an audit


class _Baseline(Struct):
    results: dict[str, list[_BaselineEntry]]


class _BaselineList(Struct):
    digests: set[tuple[str, str]]  # a path, and a value's SHA-1
    on_line: dict[tuple[str, int], list[_BaselineEntry]]

    def clears(self, secret: Secret) -> bool:
        if (secret.path, _sha1(secret.value)) in self.digests:
            return True
        entries = [entry for line in secret.known_lines for entry in self.on_line.get((secret.path, line), [])]
        if not entries:
            return False
        # Of a private key detect-secrets hashes only the header, and of some tokens only the start.
        if secret.hit.rule == PRIVATE_KEY:
            return any(entry.type == "Private Key" for entry in entries)
        starts = {_sha1(secret.value[:length]) for length in range(3, min(len(secret.value), 2000))}
        return any(entry.hashed_secret in starts for entry in entries)


def without_allowed(repo: Repo, head: str, settings: Settings, secrets: list[Secret]) -> tuple[list[Secret], list[str]]:
    """The secrets that no list clears, and notices of those that one does and of files that cannot be read.

    Under `policy_from` the files come from that revision, or a change could clear its own secret.
    """
    lists, notices = _read_lists(repo, settings.policy_from or head)
    lists["`secrets_allow`"] = [_Setting(settings.secrets_allow)]
    # An entry may name the line that a secret had in the commit that added it.
    earlier = read_secrets(repo, [secret.leak.as_added for secret in secrets if secret.leak.as_added])
    for name, allow_lists in lists.items():
        cleared = set()
        for secret in [*secrets, *earlier]:
            if any(allow_list.clears(secret) for allow_list in allow_lists):
                cleared.add(secret.leak.key)
        kept = [secret for secret in secrets if secret.leak.key not in cleared]
        if len(kept) < len(secrets):
            notices.append(f"{name} cleared {plural(len(secrets) - len(kept), 'value')} that the secret scan found.")
        secrets = kept
    return secrets, notices


def _read_lists(repo: Repo, revision: str) -> tuple[dict[str, list[_AllowList]], list[str]]:
    """A fault in a file stops nothing by itself: what could not be read clears no secret."""
    blobs = resolve(repo, *(f"{revision}:{name}" for name in _READERS))
    contents = dict(read_blobs(repo, filter(None, blobs)))
    lists: dict[str, list[_AllowList]] = {}
    faults = []
    for name, blob in zip(_READERS, blobs, strict=True):
        if not blob:
            continue
        lists[name] = []
        try:
            for allow_list in _READERS[name](contents[blob]):
                lists[name].append(allow_list)
        except UnicodeDecodeError:
            faults.append(f"{name} is not UTF-8 text, so the secret scan cannot use it. Save it as UTF-8.")
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            faults.append(f"{name} has a fault, so the secret scan cannot use all of it: {one_line(str(error))}")
    return lists, faults


def _read_gitleaksignore(content: bytes) -> Iterator[_AllowList]:
    places = set()
    faulty_lines = []
    for number, line in enumerate(content.decode("utf-8-sig").splitlines(), 1):
        entry = line.partition(" #")[0].strip()
        found = _FINGERPRINT.fullmatch(entry)
        if found:
            commit, path, line_number = found.groups("")
            places.add((commit, _as_git_path(path), int(line_number)))
        elif entry and not entry.startswith("#"):
            faulty_lines.append(number)
    yield _GitleaksIgnore(places)
    if faulty_lines:
        raise ValueError(f"line {faulty_lines[0]} is not `path:rule:line` or `commit:path:rule:line` in UTF-8")


def _read_gitleaks_config(content: bytes) -> Iterator[_AllowList]:
    config = msgspec.convert(tomllib.loads(content.decode("utf-8-sig")), _GitleaksConfig)
    entries = [(entry, entry.target_rules) for entry in (config.allowlist, *config.allowlists)]
    for rule in config.rules:
        entries += [(entry, [rule.id]) for entry in (rule.allowlist, *rule.allowlists)]
    for entry, rules in entries:
        wants_more_than_a_path = entry.condition.lower() == "and" and (
            entry.regexes or entry.stopwords or entry.commits
        )
        if not wants_more_than_a_path:
            # Gitleaks is written in Go, whose regular expressions are RE2's.
            yield _PathList([compile_for_lines(path).search for path in entry.paths], rules)


def _read_baseline(content: bytes) -> Iterator[_AllowList]:
    known = _BaselineList(set(), {})
    for name, entries in msgspec.convert(json.loads(content), _Baseline).results.items():
        path = _as_git_path(name)
        for entry in entries:
            if not entry.is_secret:
                known.digests.add((path, entry.hashed_secret))
                known.on_line.setdefault((path, entry.line_number), []).append(entry)
    yield known


def _as_git_path(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def _sha1(value: bytes) -> str:
    return hashlib.sha1(value, usedforsecurity=False).hexdigest()


_READERS: dict[str, Callable[[bytes], Iterator[_AllowList]]] = {
    ".gitleaksignore": _read_gitleaksignore,
    ".gitleaks.toml": _read_gitleaks_config,
    ".secrets.baseline": _read_baseline,
}
