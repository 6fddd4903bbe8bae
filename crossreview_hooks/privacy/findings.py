"""Which hits block, and how they are reported."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import read_blobs
from crossreview_hooks.privacy.credentials import is_credential_file
from crossreview_hooks.privacy.hits import MASK, Grade, Hit, apply_masks
from crossreview_hooks.records import ID_LENGTH, Finding
from crossreview_hooks.text import digest

MESSAGE_PATH = "(commit message)"
_LISTED_PER_FILE = 25  # any further secrets share one finding
_STRONG_LENGTH = 20  # a random value this long cannot be guessed from its hash
_FOR_SHOW = (
    r"(?i:(?:^|[/_.-])(?:tests?|testing|testdata|specs?|e2e|fixtures?|mocks?|seeds?|factories|examples?|samples?|demos?"
    r"|docs?|tutorials?|locales?|i18n|conftest|stories)(?:$|[/_.-])|\.(?:md|mdx|rst|adoc|po|template|dist)$)|Tests?[./]"
)


class Leak(NamedTuple):
    path: str
    source: str | bytes  # a blob's id, or a commit message
    hits: Sequence[Hit]  # all of the source's
    places: Sequence[Hit]  # this secret's
    commit: str | None
    in_head: bool = True

    @property
    def fingerprint(self) -> str:
        return self.places[0].fingerprint

    @property
    def key(self) -> tuple[str, str]:
        return self.path, self.fingerprint


def blocking_leaks(path: str, source: str | bytes, hits: Sequence[Hit], commit: str | None) -> list[Leak]:
    """One leak for each secret that is likely enough to be real, given the kind of file."""
    if not hits:
        return []
    if path == MESSAGE_PATH or re.search(_FOR_SHOW, path):
        least = Grade.CERTAIN
    else:
        least = Grade.WEAK if is_credential_file(path) else Grade.LIKELY
    places: dict[str, list[Hit]] = {}
    for hit in hits:
        if hit.grade >= least and not hit.allowed:
            places.setdefault(hit.fingerprint, []).append(hit)
    return [Leak(path, source, hits, found, commit) for found in places.values()]


def describe(repo: Repo, leaks: Iterable[Leak]) -> tuple[Finding, ...]:
    by_source: dict[str | bytes, dict[str, list[Leak]]] = {}
    for leak in leaks:
        by_source.setdefault(leak.source, {}).setdefault(leak.path, []).append(leak)
    texts = [(source, source) for source in by_source if isinstance(source, bytes)]
    blobs = read_blobs(repo, [source for source in by_source if isinstance(source, str)])
    findings = [
        finding
        for sources in (blobs, texts)
        for source, data in sources
        for in_file in by_source[source].values()
        for finding in _findings(data, in_file)
    ]
    return tuple(sorted(findings, key=lambda finding: (finding.path, finding.line)))


def _findings(data: bytes, leaks: Sequence[Leak]) -> Iterator[Finding]:
    lines = apply_masks(data, leaks[0].hits).replace(b"\0", b"").split(b"\n")
    groups = [[leak] for leak in leaks[:_LISTED_PER_FILE]] + [list(leaks[_LISTED_PER_FILE:])]
    for group in filter(None, groups):
        leak, hit = group[0], group[0].places[0]
        number = data.count(b"\n", 0, hit.start)
        before, mask, after = lines[number].partition(f"[MASKED:{hit.fingerprint[:4]}]".encode())
        # The rest of a line in a credential file may be a secret that no rule knows.
        after = b"" if is_credential_file(leak.path) else after[:60]
        quote = (before[-100:] + mask + after).decode(errors="ignore").strip().lstrip("\ufeff")
        value = b"".join(dict.fromkeys(data[p.start : p.end].replace(b"\0", b"") for one in group for p in one.places))
        what = hit.label if len(group) == 1 else f"{hit.label} and {len(group) - 1:,} more secrets"
        yield Finding(
            id=_stable_id(leak.path, before, value, hit.grade),
            gate="secrets",
            severity="critical",
            introduced=True,
            blocking=True,
            path=leak.path,
            line=number + 1,
            quote=quote,
            source="".join(quote.split()),
            anchor="found" if leak.in_head else "removed",
            files=(leak.path,),
            commit=leak.commit,
            title=f"Hard-coded {what}",
            problem=_problem(leak),
            cause="The value is written out, where it should come from the environment or a secret store.",
            impact="Anyone who can read the repository, now or later, can use it.",
            fix=_fix(leak),
        )


def _stable_id(path: str, before: bytes, value: bytes, grade: Grade) -> str:
    """The same on every machine, so no private key can salt it.

    A value that could be guessed therefore gives only twelve bits of a slow hash, which thousands of guesses share.
    Its variable's name makes up the rest.
    """
    if grade == Grade.CERTAIN and len(value) >= _STRONG_LENGTH:
        return digest(path, hashlib.sha256(value).hexdigest())[:ID_LENGTH]
    name = b"".join(re.findall(rb"\w+", MASK.sub(b"", before)[-100:])[-1:]).decode()
    slow = hashlib.scrypt(value, salt=digest(path, name).encode(), n=2**13, r=8, p=1)
    return digest(path, name, slow.hex()[:3])[:ID_LENGTH]


def _problem(leak: Leak) -> str:
    if not leak.commit:
        return "The change adds what looks like a real secret."
    if leak.path == MESSAGE_PATH:
        return f"The message of commit {leak.commit[:10]} holds what looks like a real secret."
    removed = "" if leak.in_head else " A later commit removes it, but a push publishes every commit."
    return f"Commit {leak.commit[:10]} adds what looks like a real secret.{removed}"


def _fix(leak: Leak) -> str:
    false_alarm = "" if not leak.in_head else " If it is no secret, add the comment `gitleaks:allow` to its line."
    if leak.commit:
        return f"Rewrite commit {leak.commit[:10]} without it (amend or rebase), and rotate the key.{false_alarm}"
    return f"Take it out of the file. If it was ever shared, rotate the key.{false_alarm}"
