"""Merge what the replies say into the findings known so far. Nothing that a reviewer raised is dropped."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.gates.catalogue import Gate
from crossreview_hooks.records import ID_LENGTH, Remark, TrackedFinding, is_at_least
from crossreview_hooks.reuse.quotes import MaskedFiles, squeeze
from crossreview_hooks.review.anchor import Anchors
from crossreview_hooks.review.blocking import Threshold, with_true_origin
from crossreview_hooks.review.calls import CallResult
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.precedents import with_precedent_checked
from crossreview_hooks.review.reply import Judgement
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.select import Selection
from crossreview_hooks.text import digest

_NEAR_LINES = 5
_Findings = dict[str, TrackedFinding]  # by id


class Merged(Struct, frozen=True):
    findings: tuple[TrackedFinding, ...]  # the earlier ones as they now stand, and the new
    judged: frozenset[str]  # the ids of those that a reviewer has just ruled on or raised


def findings_after(run: Run, selection: Selection, results: Sequence[CallResult]) -> Merged:
    facts = selection.coverage.facts
    findings = {finding.id: finding for finding in selection.earlier}
    reviews = [result for result in results if result.call.expects == "findings"]
    disputes = [result for result in results if result.call.expects == "dispute"]

    ruled = _rulings(findings, reviews, facts.files, run.job)
    findings |= ruled

    anchors = Anchors.of(selection)
    by_gate = run.threshold.by_gate
    raised: set[str] = set()
    for result in (*reviews, *disputes):
        if result.call.expects == "dispute":
            findings |= _disputed(findings, result)
        if not result.reply:
            continue
        titles: dict[str, str] = {}  # of this reply's findings so far
        for claim in result.reply.findings:
            claim = replace(claim, gate=gate_id(claim.gate, selection.subject.gates))
            finding = with_true_origin(anchors.finding(claim), facts)
            finding = replace(finding, under_revise=_says_revise(result))
            finding = replace(finding, id=_identity(finding, findings, titles, run.threshold, facts.files))
            if run.job.council and finding.id not in findings:
                others = [old for old in findings.values() if old.id not in titles]
                others = [old for old in others if old.id not in run.threshold.dismissals]
                # Or a blocker could vanish into a finding whose gate only warns.
                others = [old for old in others if by_gate.get(old.gate) == by_gate.get(finding.gate)]
                finding = _as_another_member_raised_it(finding, others, facts.files)
            findings[finding.id] = _merged(findings.get(finding.id), finding, result.call.label, finding.id in raised)
            titles[finding.id] = finding.title
            raised.add(finding.id)

    judged = frozenset(ruled.keys() | raised)
    for finding_id in judged:
        finding = findings[finding_id]
        findings[finding_id] = with_precedent_checked(run, selection, finding, _lines_of(finding, facts.files))
    return Merged(tuple(findings.values()), judged)


def gate_id(name: str, gates: Sequence[Gate]) -> str:
    """Reviewers sometimes answer with a gate's label."""
    name = name.strip().lower()
    return next((gate.id for gate in gates if name == gate.label.lower()), name)


def _rulings(findings: _Findings, results: Sequence[CallResult], files: MaskedFiles, job: Job) -> _Findings:
    """The earlier findings on which everyone who was asked has given a valid reply."""
    ruled = {}
    for finding in findings.values():
        asked = [result for result in results if finding.id in result.call.earlier]
        if not asked or not all(result.reply for result in asked):
            continue
        words = [_judgement(result, finding.id) for result in asked]
        # Silence keeps a finding open, and so does one dissenter.
        is_resolved = all(word and word.state == "resolved" for word in words)
        state = "resolved" if is_resolved else "open"
        note = next((word.note for word in words if word and word.state == state), "")
        objections = finding.objections
        if job.objects_to(finding.id):
            objections += (Remark("author", job.response),)
        blob = files.blob(finding.path)
        finding = replace(finding, state=state, note=note, blob=blob, objections=objections)
        ruled[finding.id] = replace(finding, under_revise=any(map(_says_revise, asked)))
    return ruled


def _says_revise(result: CallResult) -> bool:
    return result.reply is not None and result.reply.verdict == "REVISE"


def _disputed(findings: _Findings, devil: CallResult) -> _Findings:
    """A devil's dispute is shown beside the finding, and leaves it open: the person decides."""
    disputed = {}
    for finding_id in devil.call.earlier:
        word = _judgement(devil, finding_id)
        if word and word.state == "resolved" and finding_id in findings:
            objections = (*findings[finding_id].objections, Remark(devil.call.label, word.note))
            disputed[finding_id] = replace(findings[finding_id], objections=objections)
    return disputed


def _judgement(result: CallResult, finding_id: str) -> Judgement | None:
    """If a reply says both, the finding is open."""
    if not result.reply:
        return None
    words = [word for word in result.reply.earlier if word.id == finding_id]
    return min(words, key=lambda word: word.state != "open", default=None)


def _identity(
    new: TrackedFinding, known: _Findings, titles: dict[str, str], threshold: Threshold, files: MaskedFiles
) -> str:
    """The id of the finding that a new one repeats, or else a free one. Two claims of one reply are two findings."""
    repeated = [old for old in known.values() if _repeats(old, new, threshold, files)]
    for old in sorted(repeated, key=lambda old: old.title != new.title):
        is_another_claim = titles.get(old.id, new.title) != new.title
        if not is_another_claim and not _outgrows_dismissal(new, old.id, threshold):
            return old.id
    if new.id in known or _outgrows_dismissal(new, new.id, threshold):
        return digest(new.id, new.context, new.title)[:ID_LENGTH]
    return new.id


def _outgrows_dismissal(new: TrackedFinding, finding_id: str, threshold: Threshold) -> bool:
    """Waving off one point is not a ruling on a graver one in the same lines. One word can tell them apart."""
    dismissal = threshold.dismissals.get(finding_id)
    if not dismissal or not threshold.is_serious(new):
        return False
    was_a_note = not threshold.is_serious(replace(new, severity=dismissal.severity))
    is_graver = not is_at_least(dismissal.severity, new.severity)
    return was_a_note or (is_graver and dismissal.title.casefold() != new.title.casefold())


def _repeats(old: TrackedFinding, new: TrackedFinding, threshold: Threshold, files: MaskedFiles) -> bool:
    if (old.gate, old.path, old.anchor) != (new.gate, new.path, new.anchor):
        return False
    if new.anchor == "removed" and (old.source, old.context) == (new.source, new.context):
        return True
    old_lines = set(_lines_of(old, files))
    if not old_lines:
        return old.id == new.id
    new_lines = set(_lines_of(new, files))
    if old.id in threshold.dismissals:  # a dismissal covers the lines that it was given for, and no more
        return new_lines <= old_lines
    return bool(new_lines & old_lines)


def _as_another_member_raised_it(
    new: TrackedFinding, others: Sequence[TrackedFinding], files: MaskedFiles
) -> TrackedFinding:
    """Members of a council file one defect under different gates, and quote different lines of it."""
    for old in others:
        if old.state != "open" or old.path != new.path:
            continue
        is_on_the_same_lines = not set(_lines_of(old, files)).isdisjoint(_lines_of(new, files))
        is_near = abs(old.line - new.line) <= _NEAR_LINES
        if is_on_the_same_lines or (is_near and _are_alike(old.title, new.title)):
            return replace(new, id=old.id)
    return new


def _are_alike(title: str, other: str) -> bool:
    words, other_words = set(title.casefold().split()), set(other.casefold().split())
    return 2 * len(words & other_words) > min(len(words), len(other_words))


def _lines_of(finding: TrackedFinding, files: MaskedFiles) -> range:
    """Empty unless its lines are in the file now, where it says."""
    if finding.anchor == "found":
        for numbers in files.now(finding.path).holding(finding.source):
            if numbers.start == finding.line:
                return numbers
    return range(0)


def _merged(old: TrackedFinding | None, new: TrackedFinding, label: str, both_are_new: bool) -> TrackedFinding:
    """One finding from two accounts of it. The graver leads, and in a tie this round's first."""
    old = old or new
    if both_are_new:
        old_leads = is_at_least(old.severity, new.severity)
    else:
        old_leads = not is_at_least(new.severity, old.severity)
    lead, other = new, old
    if old_leads and old.state == "open":
        lead, other = old, new

    also = old.also if both_are_new else ()
    if both_are_new and squeeze(other.title) != squeeze(lead.title):
        by = label if other is new else ", ".join(old.raised_by)
        also += (Remark(by, f"{other.title}: {other.problem} {other.fix}"),)
    return replace(
        lead,
        dismissal=_dismissal_named(old, new, both_are_new),
        state="open",
        blob=new.blob,
        in_diff=old.in_diff or new.in_diff,
        edits=old.edits or new.edits,
        introduced=old.introduced or new.introduced,
        under_revise=new.under_revise or (both_are_new and old.under_revise),
        raised_by=tuple(dict.fromkeys(filter(None, (*old.raised_by, label)))),
        objections=old.objections,
        also=also,
    )


def _dismissal_named(old: TrackedFinding, new: TrackedFinding, both_are_new: bool) -> str:
    """Another defect on the same lines must not pass under the dismissal that one account names."""
    if squeeze(old.title) == squeeze(new.title):
        return new.dismissal or old.dismissal
    if both_are_new and not old.dismissal:
        return ""
    return new.dismissal
