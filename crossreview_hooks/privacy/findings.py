"""Turn leaks into findings: where each stands, its id, and what to do about it."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.objects import is_object_id, read_blobs
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.privacy import values
from crossreview_hooks.privacy.contents import Contents, Window
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.privacy.policy import COMMIT_MESSAGE, FILE_NAME, TAG_MESSAGE
from crossreview_hooks.privacy.scan import MASK, Hit, apply_masks, find_secrets_in_message, mask_for
from crossreview_hooks.privacy.values import Grade
from crossreview_hooks.privacy.withheld import is_credential_file
from crossreview_hooks.records import ID_LENGTH, TrackedFinding
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import digest, one_line, plural

HISTORY = "(history)"
_LISTED_PER_FILE = 25  # any further secrets share one finding
_LISTED_OF_HISTORY = 8
_STRONG_LENGTH = 20  # a random value this long cannot be guessed from its hash
_AROUND = 600  # bytes on each side of a secret that are read for its quote
_WORD = Regex(rb"\w+")
_TITLES = {
    values.PASSWORD: "password",
    values.URL_PASSWORD: "password in a URL",
    values.KEY: "key or token",
    values.WHOLE_FILE: "credential",
    values.PRIVATE_KEY: "private key",
    values.JWT: "JSON Web Token",
    "aws-access-token": "AWS access key id",
    "github-token": "GitHub token",
    "gitlab-token": "GitLab token",
    "openai-style-key": "API key",
    "stripe-key": "Stripe key",
    "slack-token": "Slack token",
    "huggingface-token": "Hugging Face token",
    "gcp-api-key": "Google API key",
    "telegram-bot-token": "Telegram bot token",
}
_CAUSE = "The value is written out, where it should come from the environment or a secret store."
_IMPACT = "Anyone who can read the repository, now or later, can use it."


class Leak(Struct, frozen=True, array_like=True):
    """One secret that is added to one file or message."""

    path: str
    source: str  # the id of the blob, or of the commit or tag whose message it is
    places: tuple[Hit, ...]
    blocks: bool  # otherwise it is a note
    commit: str | None = None
    in_head: bool = True
    as_added: "Leak | None" = None  # where it stood in its commit, if the file has changed since
    is_commented: bool = False  # it would block but for an allow comment, so it is only counted

    @property
    def fingerprint(self) -> str:
        return self.places[0].fingerprint

    @property
    def key(self) -> tuple[str, str]:
        return self.path, self.fingerprint

    @property
    def in_message(self) -> bool:
        return self.path in (COMMIT_MESSAGE, TAG_MESSAGE)


class Secret(NamedTuple):
    """A leak, read from its source. It is never stored."""

    leak: Leak
    lines: tuple[int, ...]  # one for each place
    pieces: tuple[bytes, ...]  # the text at each place
    before: bytes  # the first place's line, masked
    after: bytes

    @property
    def path(self) -> str:
        return self.leak.path

    @property
    def hit(self) -> Hit:
        return self.leak.places[0]

    @property
    def value(self) -> bytes:
        return _joined([self])

    @property
    def known_lines(self) -> Iterable[int]:
        """The lines by which another scanner may know it. A private key is known by its header."""
        if self.hit.rule == values.PRIVATE_KEY:
            return range(self.lines[0] - 4, self.lines[0] + 1)
        return self.lines


def message_of(commit_or_tag: bytes) -> bytes:
    """With the names of those who made it at the end, since a token may have been set as `user.name`."""
    header, _, message = commit_or_tag.partition(b"\n\n")
    for line in header.split(b"\n"):
        field, _, person = line.partition(b" ")
        if field in (b"author", b"committer", b"tagger"):
            message += b"\nBy " + person.partition(b">")[0] + b">\n"
    return message


def read_secrets(repo: Repo, leaks: Iterable[Leak]) -> list[Secret]:
    by_source: dict[str, list[Leak]] = {}
    for leak in leaks:
        by_source.setdefault(leak.source, []).append(leak)
    in_messages = [source for source, found in by_source.items() if found[0].in_message]
    secrets: list[Secret] = []
    for source, data in read_blobs(repo, in_messages):
        message = message_of(data)
        secrets += _read([Window.whole(message)], find_secrets_in_message(message), by_source.pop(source))
    contents = Contents(repo)
    scans = contents.scan(by_source)
    for source, windows in contents.read(scans):
        secrets += _read(windows, scans[source].hits, by_source[source])
    return sorted(secrets, key=lambda secret: (secret.path, secret.lines[0]))


def describe(secrets: Iterable[Secret]) -> list[TrackedFinding]:
    """A finding for each secret, up to a limit for each file."""
    by_file: dict[tuple[str, str], list[Secret]] = {}
    for secret in secrets:
        by_file.setdefault((secret.path, secret.leak.source), []).append(secret)
    findings = []
    for in_file in by_file.values():
        findings += [_finding([secret]) for secret in in_file[:_LISTED_PER_FILE]]
        if len(in_file) > _LISTED_PER_FILE:
            findings.append(_finding(in_file[_LISTED_PER_FILE:]))
    return findings


def describe_history(secrets: Sequence[Secret], up_to: str) -> TrackedFinding:
    """One finding for all the secrets in a commit and its ancestors. Dismissing it accepts those commits."""
    in_order = sorted(secrets, key=lambda secret: (not secret.leak.in_head, -secret.hit.grade))
    places = tuple(map(_place_in_history, in_order))
    finding_id = digest(HISTORY, up_to)[:ID_LENGTH]
    remaining = sum(secret.leak.in_head and not secret.leak.in_message for secret in secrets)
    problem = (
        f"The history up to commit {up_to[:10]} holds {plural(len(secrets), 'value')} that look like real secrets, "
        f"and the files still hold {remaining:,} of them: {'; '.join(places[:_LISTED_OF_HISTORY])}."
    )
    if len(places) > _LISTED_OF_HISTORY:
        problem += f" `crossreview show {finding_id} --format json` lists them all."
    return TrackedFinding(
        id=finding_id,
        gate="secrets",
        severity="critical",
        introduced=True,
        blocking=True,
        scanned=True,
        path=HISTORY,
        line=1,
        quote="",
        history=up_to,
        places=places,
        title=f"{plural(len(secrets), 'secret')} in the history",
        problem=problem,
        cause="The destination has not seen these commits, and a push publishes every one of them.",
        impact=_IMPACT,
        fix="Rotate those that are still in use, and dismiss this finding to accept that history as it is. "
        "Later commits are still scanned. Or rewrite the history without them.",
    )


def stable_id(secrets: Sequence[Secret]) -> str:
    """The same on every machine, so no private key can salt it.

    A value that could be guessed therefore gives only twelve bits of a slow hash, which thousands of guesses share.
    Its variable's name makes up the rest.
    """
    first = secrets[0]
    value = _joined(secrets)
    if first.hit.grade >= Grade.STRONG and len(value) >= _STRONG_LENGTH:
        return digest(first.path, hashlib.sha256(value).hexdigest())[:ID_LENGTH]
    words = _WORD.findall(MASK.sub(b"", first.before)[-100:])
    name = words[-1].decode() if words else ""
    slow = hashlib.scrypt(value, salt=digest(first.path, name).encode(), n=2**13, r=8, p=1)
    return digest(first.path, name, slow.hex()[:3])[:ID_LENGTH]


def _joined(secrets: Sequence[Secret]) -> bytes:
    return b"".join(dict.fromkeys(piece for secret in secrets for piece in secret.pieces))


def _read(windows: Iterable[Window], hits: Sequence[Hit], leaks: Sequence[Leak]) -> Iterator[Secret]:
    places = sorted({place for leak in leaks for place in leak.places})
    quoted = {leak.places[0] for leak in leaks}
    lines, pieces, surroundings = {}, {}, {}
    for window in windows:
        line, counted = window.line, 0
        for place in window.own(places):
            line += window.data.count(b"\n", counted, place.start - window.offset)
            counted = place.start - window.offset
            lines[place] = line
            pieces[place] = window.text_of(place)
            if place in quoted:
                before = _masked_part(window, hits, max(place.start - _AROUND, 0), place.start)
                after = _masked_part(window, hits, place.end, place.end + _AROUND)
                surroundings[place] = (before.rpartition(b"\n")[2], after.partition(b"\n")[0])
    for leak in leaks:
        yield Secret(
            leak,
            tuple(lines[place] for place in leak.places),
            tuple(pieces[place] for place in leak.places),
            *surroundings[leak.places[0]],
        )


def _masked_part(window: Window, hits: Sequence[Hit], start: int, end: int) -> bytes:
    first = bisect_right(hits, start, key=lambda hit: hit.end)
    last = bisect_left(hits, end, key=lambda hit: hit.start)
    inside = [hit._replace(start=max(hit.start - start, 0), end=hit.end - start) for hit in hits[first:last]]
    part = window.data[start - window.offset : end - window.offset]
    return apply_masks(part, inside).replace(b"\0", b"")


def _finding(secrets: Sequence[Secret]) -> TrackedFinding:
    secret = secrets[0]
    leak = secret.leak
    what = _title_of(secret)
    if len(secrets) > 1:
        what += f" and {len(secrets) - 1:,} more secrets"
    quote = _quote(secret)
    finding = TrackedFinding(
        id=stable_id(secrets),
        gate="secrets",
        severity="critical",
        introduced=True,
        blocking=True,
        scanned=True,
        path=leak.path,
        line=secret.lines[0],
        quote=quote,
        source="".join(quote.split()),
        files=(leak.path,),
        commit=leak.commit,
        title=f"Hard-coded {what}",
        problem=_problem(leak),
        cause=_CAUSE,
        impact=_IMPACT,
        fix=_fix(leak),
    )
    if not leak.in_head:
        finding = replace(finding, anchor="removed")
    if not leak.blocks:
        finding = replace(finding, severity="low", blocking=False, why_not_blocking="in a test or an example")
    return finding


def _title_of(secret: Secret) -> str:
    return _TITLES.get(secret.hit.rule, f"secret ({secret.hit.rule})")


def _quote(secret: Secret) -> str:
    before = mask_text(secret.before.decode(errors="ignore"))[-100:]
    after = mask_text(secret.after.decode(errors="ignore"))[:60]
    if is_credential_file(secret.path):  # the rest of the line may be a secret that no rule knows
        after = ""
    return (before + mask_for(secret.leak.fingerprint) + after).strip().lstrip("\ufeff")


def _place_in_history(secret: Secret) -> str:
    removed = "" if secret.leak.in_head else ", since removed"
    commit = (secret.leak.commit or "")[:10]
    return f"{one_line(secret.path)}:{secret.lines[0]} ({_title_of(secret)}, commit {commit}{removed})"


def _is_in_a_note(leak: Leak) -> bool:
    """Git keeps a note in a file that is named after its commit."""
    return is_object_id(leak.path.replace("/", ""))


def _problem(leak: Leak) -> str:
    if leak.path == TAG_MESSAGE:
        return f"The message of the tag {leak.source[:10]} holds what looks like a real secret."
    if not leak.commit or not leak.blocks:
        return "The change adds what looks like a real secret."
    if leak.path == COMMIT_MESSAGE:
        return f"The message of commit {leak.commit[:10]} holds what looks like a real secret."
    removed = "" if leak.in_head else " A later commit removes it, but a push publishes every commit."
    if _is_in_a_note(leak):
        return f"The note on commit {leak.path.replace('/', '')[:10]} holds what looks like a real secret.{removed}"
    return f"Commit {leak.commit[:10]} adds what looks like a real secret.{removed}"


def _fix(leak: Leak) -> str:
    if not leak.blocks:
        return "If it was made for this purpose, nothing is needed. If it is in use anywhere, remove it and rotate it."
    if leak.path == TAG_MESSAGE:
        return "Make the tag again without it (`git tag --annotate --force`), and rotate the key."
    if leak.commit and _is_in_a_note(leak):
        return f"Reset the notes ref to before {leak.commit[:10]} (`git update-ref`), and rotate the key."
    if leak.path == FILE_NAME:
        return "Rename or delete the file whose name holds it, in every commit that has it, and rotate the key."
    false_alarm = ""
    if leak.in_head:
        false_alarm = (
            " If it is no secret, add the comment `gitleaks:allow` to its line, or list the file under `secrets_allow`."
        )
    if leak.commit:
        return f"Rewrite commit {leak.commit[:10]} without it (amend or rebase), and rotate the key.{false_alarm}"
    return f"Take it out of the file. If it was ever shared, rotate the key.{false_alarm}"
