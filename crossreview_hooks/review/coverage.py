"""What the ledger knows of a subject, what is left to review, and in which round."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.records import names_of
from crossreview_hooks.ledger.links import Link
from crossreview_hooks.records import TrackedFinding
from crossreview_hooks.reuse.open_findings import OpenFindings, concerns_change, find_open_findings, has_lost_its_lines
from crossreview_hooks.reuse.question import Question
from crossreview_hooks.reuse.quotes import MaskedFiles
from crossreview_hooks.reuse.remainder import Remainder, find_remainder
from crossreview_hooks.reuse.route import Links
from crossreview_hooks.review.blocking import ChangeFacts, is_outside_paths, judge
from crossreview_hooks.review.run import Run
from crossreview_hooks.review.subjects import Subject

COVERED = "covered by an earlier review"


class Coverage(Struct, frozen=True, kw_only=True):
    subject: Subject
    remainder: Remainder
    open: OpenFindings
    facts: ChangeFacts
    latest: Link | None  # the review that this one builds on
    rebased: tuple[Link, ...]  # links that the look-up worked out, for `record` to save
    round: int  # that a review would be
    out_of_rounds: bool
    was_rejected: bool
    is_responding: bool  # the author objects, and there is a finding to object to
    is_only_an_objection: bool  # and there is nothing else to ask a reviewer
    has_work: bool

    @property
    def has_nothing_to_read(self) -> bool:
        """Whether every file of the whole change is skipped."""
        return all(file.path in self.remainder.skipped for file in self.subject.files)

    @property
    def why_nothing_is_read(self) -> str:
        if self.subject.outside:
            return "no file within the paths needs a reviewer"
        return "no file needs a reviewer"

    @property
    def needs_reviewer(self) -> bool:
        return self.has_work and not self.out_of_rounds

    @property
    def round_shown(self) -> int:
        """This review's round or, if no reviewer is needed, that of the one which it rests on."""
        if self.needs_reviewer:
            return self.round
        if self.latest and not self.subject.job.fresh:
            return max(self.latest.round, 1)
        return 1


def round_of(coverages: Sequence[Coverage]) -> int:
    """Code and its plan are counted apart. Once one is approved, its rounds are not the other's."""
    unsettled = [coverage for coverage in coverages if coverage.needs_reviewer or coverage.was_rejected]
    return max(coverage.round_shown for coverage in unsettled or coverages)


def look_up(run: Run, subject: Subject) -> Coverage:
    question = Question(
        repo=run.repo,
        view=run.view,
        ledger=run.ledger,
        links=Links(run.repo, run.ledger, names_of(subject.files)),
        settings=run.job.settings,
        change=subject.change,
        files=subject.files,
        rules=subject.rules,
        could_block=run.threshold.could_block,
        skips=partial(subject.skips, run.repo),
        needs_review=subject.needs_review,
        travels=subject.travels,
    )
    remainder = find_remainder(question)
    if run.job.settings.receipts == "trust" and remainder.to_review:
        remainder = _with_receipts(run, question, remainder)
    remainder = replace(remainder, skipped=remainder.skipped | subject.outside)  # even what a review has covered
    files = MaskedFiles(run.view, run.job.change.head, subject.files)
    open_findings = find_open_findings(question, remainder, files)
    facts = ChangeFacts(files, remainder.skipped, open_findings.at_base)

    judged = judge(open_findings.findings, run.threshold, facts)
    ours = [finding for finding in judged if concerns_change(finding, files)]
    blocking = [finding for finding in ours if finding.blocking]
    # A finding in a withheld file would quote it, so no reviewer can be asked about that.
    answerable = [finding for finding in ours if finding.state == "open" and finding.path not in run.view.withheld]
    answerable = [finding for finding in answerable if not is_outside_paths(finding, facts)]
    is_responding = any(run.job.objects_to(finding.id) for finding in answerable)
    to_rule_on = [finding for finding in answerable if finding.blocking]
    needs_ruling = _needs_ruling(to_rule_on, open_findings, remainder, files)

    latest = remainder.known.latest
    next_round = _next_round(run, subject, latest, blocking, files)
    return Coverage(
        subject=subject,
        remainder=remainder,
        open=open_findings,
        facts=facts,
        latest=latest,
        rebased=tuple(question.links.unsaved),
        round=next_round,
        out_of_rounds=next_round > run.job.settings.max_rounds,
        was_rejected=bool(blocking),
        is_responding=is_responding,
        is_only_an_objection=is_responding and not (remainder.to_review or needs_ruling),
        has_work=bool(remainder.to_review) or is_responding or needs_ruling,
    )


def _with_receipts(run: Run, question: Question, remainder: Remainder) -> Remainder:
    """What is left once other people's receipts count too, if the base's policy lets them."""
    from crossreview_hooks.receipts.trust import trusted_links  # 5 ms, which any other replay is spared

    if run.job.is_trial or not (question.travels and question.change.work):
        return remainder
    question.links.received = trusted_links(question, run.job.rules_from)
    if not question.links.received:
        return remainder
    return find_remainder(question)


def _needs_ruling(
    blocking: Sequence[TrackedFinding], open_findings: OpenFindings, remainder: Remainder, files: MaskedFiles
) -> bool:
    """Whether a reviewer must look at a finding again, even if no file needs reading."""
    if not blocking:
        return False
    if any(finding.id in open_findings.unjudged or has_lost_its_lines(finding, files) for finding in blocking):
        return True
    # The fix may be in a lock file or in generated code, which nobody is sent.
    return any(reason.may_hold_a_fix for path, reason in remainder.skipped.items() if path in remainder.paths)


def _next_round(
    run: Run, subject: Subject, latest: Link | None, blocking: Sequence[TrackedFinding], files: MaskedFiles
) -> int:
    if run.job.fresh or not (blocking and latest):
        return 1
    if latest.branch != subject.change.branch and all(has_lost_its_lines(finding, files) for finding in blocking):
        return 1  # another branch's argument, about code that this one does not have
    # Only an answer to a rejection that the author has seen starts a new round.
    if run.ledger.was_shown(latest.review_id):
        return latest.round + 1
    return max(latest.round, 1)
