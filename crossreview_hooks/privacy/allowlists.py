"""What a team has said is no secret: the `secrets_allow` setting, and the files of gitleaks and detect-secrets."""

import hashlib
import json
import posixpath
import tomllib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from crossreview_hooks.change.objects import read_file
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.patterns import matches
from crossreview_hooks.privacy.findings import Leak, Secret, read_secrets
from crossreview_hooks.privacy.values import PRIVATE_KEY
from crossreview_hooks.regex import Regex, compile_for_lines
from crossreview_hooks.text import one_line, plural

_FINGERPRINT = Regex(r"(?:([0-9a-f]{40,64}):)?([^#].*):([^:]+):(\d{1,9})")
# The first word of a rule's name says which kind of secret it finds. For these, ours is another word.
_OUR_KIND = {
    "anthropic": "openai",
    "curl": "generic",
    "kubernetes": "generic",
    "nuget": "generic",
    "pkcs12": "private",
}
_KNOWN_TO_GITLEAKS = ("aws", "github", "gitlab", "private", "slack", "stripe")  # so never under its generic rule
_LINES_OF_A_MANIFEST = 15  # about as far as gitleaks' rule reaches
_MOST_EXTENSIONS = 2  # as in gitleaks
_DEEP_KEY = Regex(r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}""")  # tomllib is quadratic in it

ReadFile = Callable[[str], bytes | None]


class _AllowList(Protocol):
    def clears(self, secret: Secret) -> bool: ...


class _Setting(Struct):
    patterns: tuple[str, ...]

    def clears(self, secret: Secret) -> bool:
        return matches(self.patterns, secret.path)


class _GitleaksIgnore(Struct):
    """Lines of the form `path:rule:line` or `commit:path:rule:line`."""

    rules: dict[tuple[str, str, int], set[str]]  # by a commit or nothing, a path, and a line

    def clears(self, secret: Secret) -> bool:
        for line in secret.known_lines:
            if secret.leak.commit and (secret.leak.commit, secret.path, line) in self.rules:
                return True
            # An entry with no commit outlives its value, and must not clear a token that later takes the line.
            rules = self.rules.get(("", secret.path, line), set())
            if _kind(secret.hit.rule) in _KNOWN_TO_GITLEAKS:
                rules = rules - {"generic-api-key"}
            if rules:
                return True
        return self._names_its_manifest(secret)

    def _names_its_manifest(self, secret: Secret) -> bool:
        """Gitleaks reports a value of a Kubernetes Secret at the line that says `kind`."""
        for line in range(secret.lines[0] - _LINES_OF_A_MANIFEST, secret.lines[0]):
            for commit in ("", secret.leak.commit or ""):
                if "kubernetes-secret-yaml" in self.rules.get((commit, secret.path, line), ()):
                    return _kind(secret.hit.rule) == "generic"
        return False


class _PathList(Struct):
    paths: Sequence[Callable[[bytes], object]]  # each searches a path
    rules: list[str]  # none means all

    def clears(self, secret: Secret) -> bool:
        if self.rules and not any(_could_find(rule, secret) for rule in self.rules):
            return False
        return any(search(secret.path.encode()) for search in self.paths)


class _GitleaksList(Struct):
    paths: list[str] | str = []
    condition: str = "or"
    targetrules: list[str] = []
    regexes: list[str] | str = []
    stopwords: list[str] | str = []
    commits: list[str] | str = []


class _GitleaksRule(Struct):
    id: str = ""
    allowlist: _GitleaksList = msgspec.field(default_factory=_GitleaksList)
    allowlists: list[_GitleaksList] = []


class _GitleaksBase(Struct):
    path: str = ""


class _GitleaksConfig(Struct):
    extend: _GitleaksBase = msgspec.field(default_factory=_GitleaksBase)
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
    earlier = read_secrets(repo, [secret.leak.as_added for secret in secrets if secret.leak.as_added])
    as_added = {secret.leak: secret for secret in earlier}
    for name, allow_lists in lists.items():
        kept = [secret for secret in secrets if not _is_cleared(secret, as_added, allow_lists)]
        if len(kept) < len(secrets):
            notices.append(f"{name} cleared {plural(len(secrets) - len(kept), 'value')} that the secret scan found.")
        secrets = kept
    return secrets, notices


def _is_cleared(secret: Secret, as_added: dict[Leak, Secret], allow_lists: list[_AllowList]) -> bool:
    """An entry may name the line that a secret had in the commit that added it. Only gitleaks' outlives a rename."""
    if secret.leak.in_message:
        return False
    if any(allow_list.clears(secret) for allow_list in allow_lists):
        return True
    if not secret.leak.as_added:
        return False
    earlier = as_added[secret.leak.as_added]
    if earlier.path != secret.path:
        allow_lists = [allow_list for allow_list in allow_lists if isinstance(allow_list, _GitleaksIgnore)]
    return any(allow_list.clears(earlier) for allow_list in allow_lists)


def _read_lists(repo: Repo, revision: str) -> tuple[dict[str, list[_AllowList]], list[str]]:
    """A fault in a file stops nothing by itself: what could not be read clears no secret."""
    read = partial(read_file, repo, revision)
    lists: dict[str, list[_AllowList]] = {}
    faults = []
    for name, reader in _READERS.items():
        content = read(name)
        if content is None:
            continue
        lists[name] = []
        try:
            for allow_list in reader(content, read):
                lists[name].append(allow_list)
        except UnicodeDecodeError:
            faults.append(f"{name} is not UTF-8 text, so the secret scan cannot use it. Save it as UTF-8.")
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            faults.append(f"{name} has a fault, so the secret scan cannot use all of it: {one_line(str(error))}")
    return lists, faults


def _read_gitleaksignore(content: bytes, _: ReadFile) -> Iterator[_AllowList]:
    rules: dict[tuple[str, str, int], set[str]] = {}
    faulty_lines = []
    for number, line in enumerate(content.decode("utf-8-sig").splitlines(), 1):
        entry = line.partition(" #")[0].strip()
        found = _FINGERPRINT.fullmatch(entry)
        if found:
            commit, path, rule, line_number = found.groups("")
            rules.setdefault((commit, _as_git_path(path), int(line_number)), set()).add(rule)
        elif entry and not entry.startswith("#"):
            faulty_lines.append(number)
    yield _GitleaksIgnore(rules)
    if faulty_lines:
        raise ValueError(f"line {faulty_lines[0]} is not `path:rule:line` or `commit:path:rule:line` in UTF-8")


def _read_gitleaks_config(content: bytes, read: ReadFile) -> Iterator[_AllowList]:
    faults = []
    for config in _with_those_it_extends(content, read):
        for paths, rules in _path_lists(config):
            searches = []
            for path in paths:
                try:
                    searches.append(compile_for_lines(path).search)  # Go's regular expressions are RE2's
                except ValueError as error:
                    faults.append(error)
            yield _PathList(searches, rules)
    if faults:
        raise faults[0]


def _with_those_it_extends(content: bytes, read: ReadFile) -> Iterator[_GitleaksConfig]:
    for _ in range(1 + _MOST_EXTENSIONS):
        text = content.decode("utf-8-sig")
        if _DEEP_KEY.search(text):
            raise ValueError("a key has more than 32 parts")
        config = msgspec.convert(_with_lower_case_keys(tomllib.loads(text)), _GitleaksConfig)
        yield config
        if not config.extend.path:
            return
        base = read(posixpath.normpath(_as_git_path(config.extend.path)))
        if base is None:
            raise ValueError(f"it extends {config.extend.path}, which is not a tracked file")
        content = base


def _with_lower_case_keys(value: Any) -> Any:
    """Gitleaks takes them in any case."""
    if isinstance(value, dict):
        return {key.lower(): _with_lower_case_keys(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_lower_case_keys(item) for item in value]
    return value


def _path_lists(config: _GitleaksConfig) -> Iterator[tuple[list[str], list[str]]]:
    """The patterns of each list that a path alone satisfies, and the rules that it is for."""
    entries = [(entry, entry.targetrules) for entry in (config.allowlist, *config.allowlists)]
    for rule in config.rules:
        entries += [(entry, [rule.id]) for entry in (rule.allowlist, *rule.allowlists)]
    for entry, rules in entries:
        has_other_conditions = entry.regexes or entry.stopwords or entry.commits
        if entry.condition.lower() == "and" and has_other_conditions:
            continue
        if isinstance(entry.paths, str):
            yield [entry.paths], rules
        else:
            yield entry.paths, rules


def _could_find(rule: str, secret: Secret) -> bool:
    """Whether one of gitleaks' rules is for this kind of secret. Many know a key by a vendor's name beside it."""
    kind = _kind(rule)
    if _kind(secret.hit.rule) != "generic":
        return _kind(secret.hit.rule) == _OUR_KIND.get(kind, kind)
    is_generic = _OUR_KIND.get(kind, kind) == "generic" or rule.endswith("password")
    return is_generic or kind.encode() in secret.before.lower()


def _kind(rule: str) -> str:
    return rule.partition("-")[0]


def _read_baseline(content: bytes, _: ReadFile) -> Iterator[_AllowList]:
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


_READERS: dict[str, Callable[[bytes, ReadFile], Iterator[_AllowList]]] = {
    ".gitleaksignore": _read_gitleaksignore,
    ".gitleaks.toml": _read_gitleaks_config,
    ".secrets.baseline": _read_baseline,
}
