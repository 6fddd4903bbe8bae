"""Under `receipts: trust`, turn other people's receipts into links, which a route can follow like the ledger's own."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress

from msgspec.json import encode
from msgspec.structs import astuple

from crossreview_hooks.change.deltas import deltas_between
from crossreview_hooks.change.records import Change, names_of
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import find_trunk, published_copy, read_remotes
from crossreview_hooks.config.load import HARMLESS, load_settings, written_policy
from crossreview_hooks.config.model import USER_ONLY, Settings
from crossreview_hooks.errors import GitError, UsageError
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.gates.skips import files_between
from crossreview_hooks.ledger.links import Link
from crossreview_hooks.receipts.format import FindingEntry, Receipt, read_published
from crossreview_hooks.receipts.matching import Index
from crossreview_hooks.records import GateResult, ReviewerInfo, TrackedFinding
from crossreview_hooks.reuse.question import Question
from crossreview_hooks.reuse.quotes import MaskedFiles, squeeze
from crossreview_hooks.reuse.route import Rules
from crossreview_hooks.text import digest, one_line
from crossreview_hooks.view.blobs import FileVersion

# These do not change what a reviewer finds. The reviewer is compared by itself, since a policy can list several.
_NO_PART_OF_THE_TERMS = {*HARMLESS, *USER_ONLY, "mode", "on_error", "reviewer", "base", "wait_on"} - {"receipts"}
_MOST_COMMITS = 200  # the newest of a change, at which a receipt is looked for
_MOST_LINKS = 50
_FINDING_TITLE = "Raised in the review of a push, and still open"
_FINDING_TEXT = "A receipt holds none of the reviewer's words, so judge these lines afresh under this gate."


def policy_digest(settings: Settings) -> str:
    """Of the settings that decide what a review reads, asks and lets through."""
    terms = {name: getattr(settings, name) for name in Settings.__struct_fields__ if name not in _NO_PART_OF_THE_TERMS}
    return digest(encode(terms, order="sorted").decode())[:16]


def trusted_policy(repo: Repo, commit: str | None) -> Settings | None:
    """The settings under the base's policy, if that file says `trust`. No change, user or variable can say it."""
    with suppress(UsageError):
        if commit and written_policy(repo, commit).get("receipts") == "trust":
            return load_settings(repo, policy_from=commit)
    return None


def trunk_remotes(repo: Repo, settings: Settings, branch: str | None) -> list[str]:
    """The remote that holds the trunk, if there is one. Anyone can write receipts in a fork."""
    remotes = read_remotes(repo)
    push_remote = remotes.push_remote(branch)
    trunk = find_trunk(repo, remotes, settings.base, push_remote)
    remote = push_remote
    if trunk:
        remote = published_copy(remotes, trunk, push_remote).remote or push_remote
    return [remote] if remote else []


def trusted_links(question: Question, policy_commit: str | None) -> list[Link]:
    """Links for the parts of a change that receipts cover, oldest first."""
    repo, change = question.repo, question.change
    policy = trusted_policy(repo, policy_commit)
    if not policy:
        return []
    work = change.work[-_MOST_COMMITS:]
    commits = {commit.id: commit.tree for commit in work}
    published = read_published(repo, trunk_remotes(repo, policy, change.branch), commits)
    wanted = policy_digest(policy)
    receipts = [receipt for receipt in published.receipts if _counts(receipt, wanted, question.rules)]
    if not receipts:
        return []

    # Each push by itself, for a change that starts in the middle of a branch.
    spans: list[tuple[str, str, Sequence[Receipt]]] = []
    for receipt in receipts:
        if commits.get(receipt.commit) == receipt.head and receipt.base != change.base:
            spans.append((receipt.base, receipt.head, [receipt]))
    spans += _from_the_base(repo, change, [*commits.values(), change.head], receipts)

    spans.sort(key=lambda span: span[2][-1].time)
    links = []
    for base, head, its_receipts in spans[-_MOST_LINKS:]:
        with suppress(GitError):  # its base is not in this clone
            links.append(_link(question, base, head, its_receipts))
    return links


def _counts(receipt: Receipt, policy: str, rules: Rules) -> bool:
    terms = receipt.terms
    if not terms or receipt.outcome in ("unreviewed", "waived") or receipt.skip or receipt.weakened_by:
        return False
    if receipt.outcome == "revise" and not any(finding.blocking for finding in receipt.findings):
        return False
    if receipt.is_abridged or terms.policy != policy:
        return False
    return bool(terms.rules) and rules.accepted.issuperset(terms.rules) and set(rules.extras) <= set(terms.extras)


def _from_the_base(
    repo: Repo, change: Change, trees: Sequence[str], receipts: Sequence[Receipt]
) -> list[tuple[str, str, Sequence[Receipt]]]:
    """The trees up to which the change is one that was reviewed, here or on another base."""
    index = Index(receipts)
    deltas = deltas_between(repo, [(change.base, tree) for tree in trees if tree != change.base])
    spans: list[tuple[str, str, Sequence[Receipt]]] = []
    for delta, same in index.recognise(repo, deltas.values()).items():
        spans += [(delta.base, delta.head, cover.receipts) for cover in index.as_one_change(same)]
    return spans


def _link(question: Question, base: str, head: str, receipts: Sequence[Receipt]) -> Link:
    """A file that a receipt does not list as read is unread, and this review decides anew whether to skip it."""
    files = files_between(question.repo, base, head, question.settings)
    read = {path for receipt in receipts for path in receipt.read}
    read -= {file.path for receipt in receipts for file in receipt.unread}
    was_read = tuple(file.path for file in files if file.path in read)

    # A dismissal is looked up, so only one that this clone knows of takes effect.
    entries = [entry for receipt in receipts for entry in receipt.findings if not entry.scanned]
    latest = {entry.id: entry for entry in entries}
    resolved = {entry.id for entry in latest.values() if entry.state == "resolved"}
    standing = {entry.id for entry in entries if entry.blocking or entry.state == "dismissed" or entry.dismissal}
    labels = {gate.id: gate.label for gate in load_gates(question.settings)}
    findings = [_finding(question, latest[name], head, was_read, labels) for name in sorted(standing - resolved)]

    last = next((receipt for receipt in reversed(receipts) if receipt.read), receipts[-1])
    note = f"Taken on trust from the receipt of {receipts[-1].commit[:12]}."
    if latest.keys() - standing - resolved:
        note += " It also lists findings that do not block."
    name, model, reasoning = (words and one_line(words) for words in astuple(last.reviewer))
    team_rules = [set(receipt.terms.team_rules) for receipt in receipts if receipt.terms]
    return Link(
        id=-int(digest(base, head, str(last.time))[:12], 16),  # apart from the ledger's, and older than any of them
        base=base,
        start=base,
        head=head,
        branch=question.change.branch,
        rules=question.rules.own,
        extras=question.rules.extras,
        team_rules=tuple(set.intersection(*team_rules)),
        files=tuple(sorted(names_of(files))),
        read=was_read,
        unread=tuple(sorted(names_of(file for file in files if file.path not in read))),
        renames={file.old_path: file.path for file in files if file.status == "R"},
        gates=_gates(labels, receipts),
        shown=tuple(sorted(standing | resolved)),
        findings=tuple(findings),
        reviewer=ReviewerInfo(name, model, reasoning, (note,)),
    )


def _gates(labels: Mapping[str, str], receipts: Sequence[Receipt]) -> tuple[GateResult, ...]:
    """In a link, a gate that ran is clean. Its findings mark it when a report is made."""
    entries = [entry for receipt in receipts for entry in receipt.gates if entry.id in labels]
    results = {}
    for entry in sorted(entries, key=lambda entry: entry.status != "skipped"):
        if entry.status == "skipped":
            results[entry.id] = GateResult(entry.id, labels[entry.id], "skipped", one_line(entry.reason))
        else:
            results[entry.id] = GateResult(entry.id, labels[entry.id], "clean", one_line(entry.reason))
    return tuple(results.values())


def _finding(
    question: Question, entry: FindingEntry, head: str, read: tuple[str, ...], gates: Container[str]
) -> TrackedFinding:
    """Prompts quote it, so its names and lines are this clone's. With no place, it belongs to all that was read."""
    files = tuple(sorted(set(entry.files).intersection(read))) or read
    masked = MaskedFiles(question.view, head)
    path = entry.path
    if path not in files and not masked.blob(path):
        path = next(iter(files), "")
    blob = masked.blob(path)
    quote = ""
    if blob and blob == entry.blob:
        lines = (question.view.text_of(FileVersion(path, blob)) or "").split("\n")
        quote = "\n".join(lines[entry.line - 1 :][: entry.lines])
    if files and not quote.strip() and path not in files:
        path = files[0]  # with no lines, a finding blocks only in a changed file
    return TrackedFinding(
        id=entry.id,
        gate=entry.gate if entry.gate in gates else "other",
        severity=entry.severity,
        introduced=entry.introduced,
        path=path,
        line=entry.line,
        quote=quote,
        title=_FINDING_TITLE,
        problem=_FINDING_TEXT,
        cause="",
        impact="",
        fix=f"Whoever pushed it can read it with `crossreview show {entry.id}`.",
        anchor="found" if quote.strip() else "missing",
        dismissal=entry.dismissal,
        source=squeeze(quote),
        files=files,
        blob=masked.blob(path),
    )
