"""Merge what the passes said into the findings known so far. Nothing that a reviewer raised is dropped."""

from collections.abc import Sequence

from msgspec.structs import replace

from crossreview_hooks.gates.catalogue import Gate
from crossreview_hooks.records import ID_LENGTH, Finding, Remark
from crossreview_hooks.reuse.quotes import squeeze
from crossreview_hooks.review.anchor import Anchors
from crossreview_hooks.review.executor import Result
from crossreview_hooks.review.inquiry import Inquiry
from crossreview_hooks.review.reply import Claim, Judgement
from crossreview_hooks.text import digest


def gate_id(name: str, gates: Sequence[Gate]) -> str:
    """Reviewers sometimes answer with a gate's label."""
    name = name.strip().lower()
    return next((gate.id for gate in gates if name == gate.label.lower()), name)


class Tally:
    def __init__(self, inquiry: Inquiry, anchors: Anchors) -> None:
        self._anchors, self._sources, self._gates = anchors, inquiry.sources, inquiry.subject.gates
        self._history = inquiry.history
        self._response = (Remark("author", inquiry.job.response),) if inquiry.job.response else ()
        self.findings = {finding.id: finding for finding in inquiry.history.findings}
        self.judged: set[str] = set()  # earlier findings whose every pass gave a valid reply
        self._raised: set[str] = set()

    def add_reviews(self, results: Sequence[Result]) -> None:
        for finding_id, finding in list(self.findings.items()):
            asked = [result for result in results if finding_id in result.of.earlier]
            if asked and all(result.reply for result in asked):
                self.judged.add(finding_id)
                words = [_judgement(result, finding_id) for result in asked]
                # Silence keeps a finding open, and so does one dissenter.
                resolved = all(word and word.state == "resolved" for word in words)
                notes = [word.note for word in words if word and (resolved or word.state == "open")]
                self.findings[finding_id] = replace(
                    finding,
                    state="resolved" if resolved else "open",
                    note=notes[0] if notes else "",
                    blob=self._sources.blob(finding.path),
                    objections=finding.objections + self._response,
                )
        self._add_claims(results)

    def add_devils(self, results: Sequence[Result]) -> None:
        """A devil's dispute is shown beside the finding, and leaves it open: the person decides."""
        for result in results:
            for finding_id in result.of.earlier:
                if (word := _judgement(result, finding_id)) and word.state == "resolved":
                    finding = self.findings[finding_id]
                    objections = (*finding.objections, Remark(result.of.voice, word.note))
                    self.findings[finding_id] = replace(finding, objections=objections)
        self._add_claims(results)

    def _add_claims(self, results: Sequence[Result]) -> None:
        for result in results:
            taken: dict[str, str] = {}
            for claim in result.reply.findings if result.reply else ():
                finding = self._identified(claim, taken)
                taken[finding.id] = finding.title
                self._merge(finding, result.of.voice)

    def _identified(self, claim: Claim, taken: dict[str, str]) -> Finding:
        """The claim under the id of the finding that it repeats. Two claims of one reply are two findings."""
        new = self._anchors.finding(replace(claim, gate=gate_id(claim.gate, self._gates)))
        twins = [old for old in self.findings.values() if self._repeats(old, new)]
        for old in sorted(twins, key=lambda old: old.title != new.title):
            if taken.get(old.id, new.title) == new.title and not self._outgrows_dismissal(old.id, new):
                return replace(new, id=old.id)
        if new.id in self.findings or self._outgrows_dismissal(new.id, new):
            return replace(new, id=digest(new.id, new.context, new.title)[:ID_LENGTH])
        return new

    def _outgrows_dismissal(self, finding_id: str, new: Finding) -> bool:
        """Waving off a note is not a ruling on a serious defect in the same lines."""
        dismissal, bar = self._history.dismissals.get(finding_id), self._history.block_on
        return bool(dismissal and new.at_least(bar) and not replace(new, severity=dismissal.severity).at_least(bar))

    def _repeats(self, old: Finding, new: Finding) -> bool:
        if (old.gate, old.path, old.anchor) != (new.gate, new.path, new.anchor):
            return False
        if new.anchor != "found":
            return old.id == new.id or (
                new.anchor == "removed" and (old.source, old.context) == (new.source, new.context)
            )
        lines = self._sources.now(new.path)
        old_lines, new_lines = (
            set(next((numbers for numbers in lines.holding(one.source) if numbers.start == one.line), ()))
            for one in (old, new)
        )
        if not old_lines:
            return old.id == new.id
        # A dismissal covers the lines that it was given for, and no more.
        return new_lines <= old_lines if old.id in self._history.dismissals else bool(new_lines & old_lines)

    def _merge(self, new: Finding, voice: str) -> None:
        old = self.findings.get(new.id, new)
        # The graver account leads. In a tie it is this round's first.
        old_leads = old.at_least(new.severity) if new.id in self._raised else not new.at_least(old.severity)
        lead, other = (old, new) if old_leads and old.state == "open" else (new, old)
        also = old.also if new.id in self._raised else ()
        if new.id in self._raised and squeeze(other.title) != squeeze(lead.title):
            by = voice if other is new else ", ".join(old.raised_by)
            also += (Remark(by, f"{other.title}: {other.problem} {other.fix}"),)
        self.findings[new.id] = replace(
            lead,
            state="open",
            blob=new.blob,
            in_diff=old.in_diff or new.in_diff,
            edits=old.edits or new.edits,
            introduced=old.introduced or new.introduced,
            raised_by=tuple(dict.fromkeys(filter(None, (*old.raised_by, voice)))),
            objections=old.objections,
            also=also,
        )
        self._raised.add(new.id)
        self.judged.add(new.id)


def _judgement(result: Result, finding_id: str) -> Judgement | None:
    words = [word for word in (result.reply.earlier if result.reply else ()) if word.id == finding_id]
    return min(words, key=lambda word: word.state != "open", default=None)
