"""One subject against the ledger: what is left to review and in which round, and afterwards its link."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.gates.skips import is_withheld, may_hold_a_fix
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import Dismissal, FileResult, Finding, GateResult
from crossreview_hooks.reuse.link import Link
from crossreview_hooks.review.history import History, could_block
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.outcome import Outcome
from crossreview_hooks.review.remainder import find_remainder
from crossreview_hooks.review.sources import Sources
from crossreview_hooks.review.subjects import Subject


class Conclusion(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    files: tuple[FileResult, ...]
    gates: tuple[GateResult, ...]
    findings: tuple[Finding, ...] = ()
    round: int = 1
    deadlocked: bool = False
    link: Link | None = None  # the review that the verdict rests on


class Inquiry:
    def __init__(
        self,
        repo: Repo,
        ledger: Ledger,
        job: Job,
        subject: Subject,
        whole: Sequence[FileChange],
        dismissals: Mapping[str, Dismissal],
    ) -> None:
        self.repo, self.ledger, self.job, self.subject, self.whole = repo, ledger, job, subject, whole
        block_on = job.settings.block_on
        self.remainder = find_remainder(
            repo, ledger, job, subject, whole, lambda finding: could_block(finding, block_on, dismissals)
        )
        self.sources = Sources(repo, whole, job.change.head, job.settings)
        self.history = History(ledger, subject, self.remainder, self.sources, block_on, dismissals)
        self.latest = self.remainder.standing.latest
        earlier = [found for found in self.history.judge(self.history.findings) if self.history.concerns_change(found)]
        blocking = [finding for finding in earlier if finding.blocking]
        self.was_rejected = bool(blocking)
        self.round = self._next_round(blocking)
        self.out_of_rounds = self.round > job.settings.max_rounds
        answerable = [found for found in earlier if found.state == "open" and not is_withheld(found.path, job.settings)]
        self.responding = bool(job.response and answerable)
        wants_ruling = any(self._wants_ruling(finding) for finding in answerable if finding.blocking)
        self.has_work = bool(self.remainder.to_review) or self.responding or wants_ruling
        self.needs_reviewer = self.has_work and not self.out_of_rounds

    def _next_round(self, blocking: Sequence[Finding]) -> int:
        if self.job.fresh or not (blocking and self.latest):
            return 1
        if self.latest.branch != self.subject.change.branch and all(map(self.history.has_lost_its_lines, blocking)):
            return 1  # another branch's argument, about code that this one does not have
        # Only an answer to a rejection that the author has seen starts a new round.
        return max(1, self.latest.round + self.ledger.was_shown(self.latest.review_id))

    def _wants_ruling(self, finding: Finding) -> bool:
        """Whether a reviewer must look at a finding again even if no file needs reading."""
        if finding in self.history.judge(self.history.unjudged) or self.history.has_lost_its_lines(finding):
            return True
        # The fix may be a lock file or generated code, which nobody is sent.
        return any(may_hold_a_fix(self.remainder.skipped.get(file.path, "")) for file in self.remainder.files)

    def conclude(self, outcome: Outcome | None, *, record: bool) -> Conclusion:
        """`outcome` is None when there was nothing for a reviewer to do."""
        attempted = outcome is not None
        outcome = outcome or Outcome(findings=tuple(self.history.findings))
        gates = self._gates(outcome)
        if record and self.job.fresh and self.latest:  # the count starts again even if this attempt fails
            self.latest = self.ledger.add_link(replace(self.latest.handing_on(self.latest), round=0))
        link = self._new_link(outcome, gates) if record else None
        link = self.ledger.add_link(link) if link else self.latest
        unverified = [
            finding.id
            for finding in outcome.findings
            if outcome.problems and not self.out_of_rounds and finding.id not in outcome.judged
            if self.history.has_changed(finding)
        ]
        findings = [found for found in outcome.findings if outcome.answered or self.history.concerns_change(found)]
        if not attempted and self.latest:
            findings += [finding for finding in self.latest.findings if finding.state == "resolved"]
        judged = self.history.judge(findings, unverified)
        blocked = any(finding.blocking for finding in judged)
        counted = link.round if link else 0
        return Conclusion(
            outcome=outcome,
            files=tuple(self._file(file, outcome) for file in self.whole),
            gates=gates,
            findings=tuple(judged),
            round=self.round if attempted and not self.out_of_rounds else max(counted, 1),
            deadlocked=blocked and counted >= self.job.settings.max_rounds,
            link=link,
        )

    def _file(self, file: FileChange, outcome: Outcome) -> FileResult:
        status: Literal["reviewed", "reused", "skipped", "unreviewed"]
        if reason := self.remainder.skipped.get(file.path) or outcome.skipped.get(file.path, ""):
            status = "skipped"
        elif reason := outcome.failed.get(file.path, ""):
            status = "unreviewed"
        elif file.path in self.remainder.paths:
            status, reason = "reviewed", "sent to the reviewer"
        else:
            status, reason = "reused", "covered by an earlier review"
        return FileResult(file.path, status, reason)

    def _gates(self, outcome: Outcome) -> tuple[GateResult, ...]:
        """This review's word on each gate or, where it did not run the gate, that of an earlier one on the route."""
        now = {gate.id: gate for gate in outcome.gates}
        before = {gate.id: gate for gate in self.remainder.standing.gates}
        nothing_to_read = all(file.path in self.remainder.skipped for file in self.whole)
        results = []
        for gate in self.subject.gates:
            reason = "no file needs a reviewer" if nothing_to_read else gate.skip_reason
            result = now.get(gate.id) or GateResult(gate.id, gate.label, "skipped", reason)
            earlier = None if nothing_to_read else before.get(gate.id)
            if earlier and result.status == "skipped" and (earlier.status == "clean" or gate.id not in now):
                result = replace(earlier, reused=True)
            results.append(result)
        return tuple(results)

    def _new_link(self, outcome: Outcome, gates: tuple[GateResult, ...]) -> Link | None:
        change, remainder = self.subject.change, self.remainder
        paths = [path for file in self.whole for path in dict.fromkeys((file.path, file.old_path))]
        if outcome.problems and not outcome.answered:
            return None
        if not outcome.failed.keys() <= set(paths):
            return None  # a dropped file has no diff from the base, so a later run could not make up for it
        replayed = remainder.standing.tree == remainder.start == change.head
        if change.empty or (replayed and not outcome.answered):
            return None
        missed = remainder.skipped.keys() | outcome.skipped.keys() | outcome.failed.keys()
        unread = [file for file in self.whole if file.path in missed]
        # A finding that has left this change is not thereby fixed, so the link says nothing about it.
        left = {found.id for found in outcome.findings if found.state == "open" and self.history.has_left(found)}
        link = Link(
            base=change.base,
            start=remainder.start,
            head=change.head,
            branch=change.branch,
            rules=self.subject.rules.own,
            extras=self.subject.rules.extras,
            files=tuple(paths),
            read=tuple(file.path for file in remainder.to_review),
            unread=tuple(
                {path: None for file in unread for path in (file.path, file.old_path)} | dict.fromkeys(missed)
            ),
            pieces_done=outcome.pieces_done,
            renames=remainder.standing.renames_then(remainder.renames),
            gates=tuple(gate for gate in gates if gate.status != "unreviewed"),
            shown=(*self.history.closed, *(finding.id for finding in self.history.findings if finding.id not in left)),
            findings=tuple(finding for finding in outcome.findings if finding.id not in left),
            round=self.round - bool(outcome.problems),  # a review that failed in part is not a round
            thread=outcome.thread,
            reviewer=outcome.reviewer,
            summary=outcome.summary,
        )
        return link.handing_on(self.latest) if self.latest and not outcome.answered else link
