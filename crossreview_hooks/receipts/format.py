"""A receipt: what one push's review rested on. A note holds one a line, as JSON. docs/receipts.md has the format."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct
from msgspec.json import Decoder, encode
from msgspec.structs import replace

from crossreview_hooks.change.deltas import Delta
from crossreview_hooks.change.notes import MAX_NOTE_BYTES, read_notes
from crossreview_hooks.change.objects import is_object_id
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.files import DAY
from crossreview_hooks.records import GateStatus, Severity, Verdict
from crossreview_hooks.regex import Regex

VERSION = 1
MAX_TEXT = 1000  # characters of a name or a reason
MAX_COMMITS = 10_000
MAX_FINDINGS = 300
_MAX_RECEIPT_BYTES = MAX_NOTE_BYTES // 2
_MAX_LINES = 50  # of one note, counted from its end
_NAMES_IN_A_LARGE_ONE = 100
_FINDING_ID = Regex("[0-9a-f]+")

# Worst first. `waived`: someone chose to go without the review. `exempt`: no file needed one.
Outcome = Literal["revise", "unreviewed", "waived", "approved", "exempt"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)

_Text = Annotated[str, Meta(max_length=MAX_TEXT)]
_Word = Annotated[str, Meta(max_length=64)]
_Number = Annotated[int, Meta(ge=0, le=10**9)]


class Reviewer(Struct, frozen=True, omit_defaults=True):
    name: _Text
    model: _Text | None = None
    reasoning: _Text | None = None


class Terms(Struct, frozen=True):
    """What a review was held to, as digests. Only one on the same terms can stand in for another."""

    policy: _Word
    rules: tuple[_Word, ...]  # of each review that it rests on: the reviewer, its effort, the prompts and the gates
    extras: tuple[_Text, ...]
    team_rules: tuple[int, ...]


class GateEntry(Struct, frozen=True):
    id: _Word
    status: GateStatus
    reason: _Text


class FileEntry(Struct, frozen=True):
    """A file that no reviewer read."""

    path: _Text  # empty if the file is withheld
    status: Literal["skipped", "unreviewed"]
    reason: _Text


class FindingEntry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None of the reviewer's words, since any of them may quote code."""

    id: _Word
    state: Literal["open", "resolved", "dismissed"]
    gate: _Word
    severity: Severity
    blocking: bool = False
    introduced: bool = True
    scanned: bool = False
    shared: bool = False  # its dismissal is in the tracked file
    dismissal: _Word = ""  # the id of the dismissal that it repeats
    path: _Text = ""
    files: tuple[_Text, ...] = ()  # the changed files that it belongs to
    blob: str = ""  # the version of the file that has its lines
    line: _Number = 0
    lines: _Number = 0


class Branch(Struct, frozen=True):
    """All that the branch had done by this push, which is what a squash would hold."""

    whole: Delta
    earlier: tuple[str, ...]  # its commits that this receipt does not answer for
    merges: tuple[str, ...]  # and its clean merges, which nobody need answer for


class Receipt(Struct, frozen=True, kw_only=True, omit_defaults=True):
    version: int
    time: Annotated[float, Meta(ge=0, le=1e11)]
    commit: str  # the last of the change. Empty for a review of uncommitted work, which is never published.
    base: str
    head: str
    verdict: Verdict
    outcome: Outcome
    reviewer: Reviewer
    rules: tuple[_Text, ...] = ()  # the team's rule files
    terms: Terms | None = None  # None if it cannot stand in for a review
    skip: _Text | None = None
    weakened_by: tuple[_Word, ...] = ()
    gates: tuple[GateEntry, ...] = ()
    read: tuple[_Text, ...] = ()
    unread: tuple[FileEntry, ...] = ()
    findings: Annotated[tuple[FindingEntry, ...], Meta(max_length=MAX_FINDINGS)] = ()
    is_abridged: bool = False  # it was too large, so its lists are cut short

    # What it takes to know the same work again.
    commits: Annotated[tuple[str, ...], Meta(max_length=MAX_COMMITS)] = ()
    whole: Delta | None = None
    steps: tuple[Delta, ...] = ()  # each commit's, if there are several
    branch: Branch | None = None

    @property
    def deltas(self) -> Iterator[Delta]:
        if self.whole:
            yield self.whole
        if self.branch:
            yield self.branch.whole
        yield from self.steps


class Published(Struct):
    receipts: list[Receipt]
    faulty: int = 0  # notes, or lines of one, that are no receipt or are past a limit
    newer: int = 0  # receipts of a later version


class _Versioned(Struct):
    version: int


_RECEIPT, _VERSIONED = Decoder(Receipt), Decoder(_Versioned)


def read_published(repo: Repo, remotes: Sequence[str], first: Collection[str]) -> Published:
    """The valid receipts among the notes that have been fetched. Those on the `first` commits are never crowded out."""
    published = Published([])
    for commit, note in read_notes(repo, remotes, first):
        if note is None:
            published.faulty += 1
            continue
        for line in _lines(note):
            try:
                if _VERSIONED.decode(line).version > VERSION:
                    published.newer += 1
                    continue
                receipt = _RECEIPT.decode(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                published.faulty += 1
                continue
            if receipt.commit != commit:  # git copies notes to rewritten commits, if told to
                continue
            if _is_sound(receipt):
                published.receipts.append(receipt)
            else:
                published.faulty += 1
    return published


def with_receipts(note: bytes, receipts: Sequence[Receipt]) -> bytes:
    """The note, with these at its end. Other lines stay as they are while there is room, whoever wrote them."""
    new = [_encoded(receipt) for receipt in receipts]
    lines = list(dict.fromkeys([*_lines(note), *new]))[-_MAX_LINES:]
    while sum(len(line) + 1 for line in lines) > MAX_NOTE_BYTES:
        del lines[0]
    return b"".join(line + b"\n" for line in lines)


def _lines(note: bytes) -> list[bytes]:
    lines = note.rstrip().rsplit(b"\n", _MAX_LINES)[-_MAX_LINES:]
    return [line for line in lines if line.strip()]


def _is_sound(receipt: Receipt) -> bool:
    """Its ids are handed to git, and stand in the commands that a report offers, so they must be ids."""
    if receipt.time > time.time() + DAY:  # it would outrank every review to come
        return False
    finding_ids = [finding.id for finding in receipt.findings]
    finding_ids += [finding.dismissal for finding in receipt.findings if finding.dismissal]
    if not all(map(_FINDING_ID.fullmatch, finding_ids)):
        return False
    if any(delta.weight is None for delta in receipt.deltas):  # we would have to download whatever it names
        return False
    trees = [receipt.base, receipt.head]
    blobs = [finding.blob for finding in receipt.findings]
    for delta in receipt.deltas:
        trees += [delta.base, delta.head]
        blobs += [blob for pair in delta.blobs for blob in pair]
    if receipt.version != VERSION or not all(map(is_object_id, [*trees, *filter(None, blobs)])):
        return False
    if receipt.outcome in ("approved", "exempt"):
        is_blocked = any(finding.blocking for finding in receipt.findings)
        return receipt.verdict in ("APPROVED", "SKIPPED") and receipt.skip is None and not is_blocked
    return True


def _encoded(receipt: Receipt) -> bytes:
    """A very large one gives up first what recognises a rebase, then a squash, and then its lists."""
    by_commit_alone = replace(receipt, steps=(), whole=None, branch=None)
    for version in (receipt, replace(receipt, steps=()), by_commit_alone):
        line = encode(version)
        if len(line) < _MAX_RECEIPT_BYTES:
            return line
    findings = tuple(replace(finding, files=()) for finding in receipt.findings[:_NAMES_IN_A_LARGE_ONE])
    unread = receipt.unread[:_NAMES_IN_A_LARGE_ONE]
    return encode(replace(by_commit_alone, read=(), unread=unread, findings=findings, terms=None, is_abridged=True))
