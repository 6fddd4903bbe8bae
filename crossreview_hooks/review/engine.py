"""One review, from its job to its recorded report."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.history import MAX_LISTED
from crossreview_hooks.change.objects import read_file
from crossreview_hooks.errors import TooLargeError, UsageError
from crossreview_hooks.gates.skips import files_between
from crossreview_hooks.ledger.shared import parse_shared
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.privacy.leaks import find_leaks
from crossreview_hooks.records import Dismissal, FileResult, GateResult, Problem, Report
from crossreview_hooks.review.assemble import assemble
from crossreview_hooks.review.inquiry import Conclusion, Inquiry
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.limits import too_many_commits
from crossreview_hooks.review.outcome import Outcome
from crossreview_hooks.review.subjects import subjects
from crossreview_hooks.settings.model import SHARED_DISMISSALS
from crossreview_hooks.text import HEADLINE

if TYPE_CHECKING:
    from crossreview_hooks.review.briefing import Briefing
    from crossreview_hooks.review.passes import Pass

_SIZE_REMEDY = (
    "Review it in pieces with `crossreview review --range A..B`, list data files under `exclude:`, or raise the limit."
)
_OUT_OF_ROUNDS = Problem("deadlock", "No rounds are left, so the reviewer was not asked again.")


class Review:
    """Creating one reads git and the ledger, and calls no reviewer. Modules that only a real review needs load late."""

    def __init__(self, repo: Repo, ledger: Ledger, job: Job, *, record: bool = True) -> None:
        self._repo, self._ledger, self._job, self._record = repo, ledger, job, record
        self._subjects = subjects(repo, job)
        self._files = [files_between(repo, one.change.base, one.change.head, job.settings) for one in self._subjects]
        self._notices = [*job.notices, *filter(None, [ledger.notice])]
        self._shared = self._shared_dismissals(job.change.head)
        self._dismissals = self._shared | ledger.dismissals()
        self._skipped = f"skipped by the user: {job.skip_reason}" if job.skip_reason else ""
        if job.reviewer == "none":
            self._skipped = self._skipped or "`reviewer` is none"
        self._too_long = too_many_commits(job.change)
        self._inquiries = [
            Inquiry(repo, ledger, job, subject, files, self._dismissals)
            for subject, files in zip(self._subjects, self._files, strict=True)
            if not (self._skipped or self._too_long)
        ]

    @property
    def needs_reviewer(self) -> bool:
        return any(inquiry.needs_reviewer for inquiry in self._inquiries)

    @property
    def is_settled(self) -> bool:
        """Whether reviews cover the change, and left nothing that blocks it."""
        return not any(inquiry.has_work or inquiry.was_rejected for inquiry in self._inquiries)

    def passes(self) -> list["Pass"]:
        """What would be sent. Raises TooLargeError past a limit."""
        from crossreview_hooks.review.briefing import Briefing
        from crossreview_hooks.review.hearing import Hearing

        briefings = [Briefing(one) for one in self._inquiries if one.needs_reviewer]
        return Hearing(briefings).passes if briefings else []

    def run(self, cancel: threading.Event, progress: Callable[[str], None]) -> Report:
        from crossreview_hooks.review.briefing import Briefing
        from crossreview_hooks.review.hearing import Hearing

        if not self.needs_reviewer:
            return self.without_reviewer()
        try:
            briefings = [Briefing(one) for one in self._inquiries if one.needs_reviewer]
            hearing = Hearing(briefings)
        except TooLargeError as error:
            return self.without_reviewer(Problem("too_large", str(error), _SIZE_REMEDY))
        if self._job.max_calls is not None and len(hearing.passes) > self._job.max_calls:
            message = f"It needs {len(hearing.passes)} calls, so it is left for the push."
            return self.without_reviewer(Problem("deferred", message))
        self._tell_of_secrets(progress)
        outcomes = dict(zip((one.inquiry for one in briefings), hearing.hold(cancel, progress), strict=True))
        self._dismissals |= self._ledger.dismissals()  # minutes may have passed
        return self._report([outcomes.get(inquiry) or self._unheard(inquiry, None) for inquiry in self._inquiries])

    def without_reviewer(self, problem: Problem | None = None) -> Report:
        """The report as things stand. `problem` says why whatever remains was not reviewed."""
        return self._report([self._unheard(inquiry, problem) for inquiry in self._inquiries])

    def _tell_of_secrets(self, progress: Callable[[str], None]) -> None:
        """The scan's answer is ready now, and the author need not wait minutes to hear it."""
        if self._job.change.scope != "plan":
            leaks = find_leaks(self._repo, self._job.change, self._files[0], self._job.settings, self._dismissals)
            for leak in [leak for leak in leaks.findings if leak.id not in self._dismissals][:1]:
                progress(
                    f"{HEADLINE}{leak.path}:{leak.line} holds a secret, which will block. It is masked for the review."
                )

    def _unheard(self, inquiry: Inquiry, problem: Problem | None) -> Outcome | None:
        if not inquiry.has_work:
            return None
        from crossreview_hooks.review.briefing import Briefing

        problem = _OUT_OF_ROUNDS if inquiry.out_of_rounds or not problem else problem
        try:
            return _unreviewed(inquiry, Briefing(inquiry), problem)
        except TooLargeError as error:
            return _unreviewed(inquiry, None, Problem("too_large", str(error), _SIZE_REMEDY))

    def _report(self, outcomes: Sequence[Outcome | None]) -> Report:
        conclusions = [
            inquiry.conclude(outcome, record=self._record)
            for inquiry, outcome in zip(self._inquiries, outcomes, strict=True)
        ]
        self._ledger.commit()  # the secret scan may take a while, and must not hold the ledger
        if self._job.response and not any(inquiry.responding for inquiry in self._inquiries):
            self._notices.append("No finding was open for the response to answer.")
        subject = self._subjects[0]
        report = assemble(
            self._repo,
            self._job,
            subject.change,
            self._files[0],
            conclusions or [self._not_examined()],
            self._dismissals,
            [*self._notices, *self._background_failure()],
        )
        if any(file.path == SHARED_DISMISSALS for file in self._files[0]):
            before = self._shared_dismissals(self._job.change.base)
            report = replace(
                report, added_dismissals=tuple(one for one in self._shared.values() if one.id not in before)
            )
        if self._record:
            self._ledger.add_run(report, [commit.tree for commit in self._job.change.work])
        return report

    def _not_examined(self) -> Conclusion:
        gates = [gate for subject in self._subjects for gate in subject.gates]
        if self._skipped:
            return Conclusion(
                outcome=Outcome(findings=()),
                files=tuple(FileResult(file.path, "skipped", self._skipped) for file in self._files[0]),
                gates=tuple(GateResult(gate.id, gate.label, "skipped", self._skipped) for gate in gates),
            )
        message = f"The change has more than {MAX_LISTED:,} commits."
        problem = Problem("too_large", message, "If the remote has some already, `git fetch` it. Or push it in pieces.")
        return Conclusion(
            outcome=Outcome(findings=(), problems=(problem,)),
            files=tuple(FileResult(file.path, "unreviewed", problem.reason) for file in self._files[0]),
            gates=tuple(GateResult(gate.id, gate.label, "unreviewed", problem.reason) for gate in gates),
        )

    def _shared_dismissals(self, tree: str) -> dict[str, Dismissal]:
        try:
            content = read_file(self._repo, tree, SHARED_DISMISSALS)
            return parse_shared(content) if content else {}
        except UsageError:
            if self._job.skip_reason or tree == self._job.change.base:
                return {}
            raise

    def _background_failure(self) -> list[str]:
        """Nobody watches a background review, so the next report on its branch tells of its failure."""
        last = [run.report for run in self._ledger.runs(branch=self._job.change.branch, limit=1)]
        problems = [problem for report in last if report.origin == "background" for problem in report.problems]
        failures = [problem for problem in problems if problem.kind != "deferred" and self._job.origin != "background"]
        return [f"The last background review failed: {problem.message}" for problem in failures[:1]]


def _unreviewed(inquiry: Inquiry, briefing: "Briefing | None", problem: Problem) -> Outcome:
    skipped = {choice.gate.id: choice.reason for choice in briefing.choices if not choice.selected} if briefing else {}
    return Outcome(
        findings=tuple(inquiry.history.findings),
        gates=tuple(
            GateResult(
                gate.id,
                gate.label,
                "skipped" if gate.id in skipped else "unreviewed",
                skipped.get(gate.id, problem.reason),
            )
            for gate in inquiry.subject.gates
        ),
        failed={file.path: problem.reason for file in inquiry.remainder.to_review},
        problems=(problem,),
    )
