"""The findings that a branch still has when it is shipped with no review. A skip closes none of them."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.ledger.links import follow
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.records import TrackedFinding
from crossreview_hooks.report.wording import place
from crossreview_hooks.reuse.open_findings import concerns_change
from crossreview_hooks.review.blocking import judge
from crossreview_hooks.review.branch_plan import plan_to_check
from crossreview_hooks.review.coverage import look_up
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.plans import as_approved
from crossreview_hooks.review.run import start_run
from crossreview_hooks.review.submodules import submodule_jobs
from crossreview_hooks.ship.shipment import Shipment


def with_findings_left_open(repo: Repo, shipment: Shipment, job: Job, plan: Path | None) -> Shipment:
    """`job` is the skipped one, and `plan` is the file that the user named."""
    if not job.plan:
        with suppress(CrossreviewError):  # a skip goes on without a plan that cannot be read
            job = _with_plan(repo, shipment, job, plan)
    try:
        findings = _open_in(repo, job)
    except (CrossreviewError, OSError) as error:  # nor may a ledger that cannot be read stand in its way
        return replace(shipment, notices=(*shipment.notices, f"Earlier findings could not be looked up: {error}"))
    notices = [_still_open(finding) for finding in findings if finding.blocking]
    return replace(shipment, left_open=tuple(findings), notices=(*shipment.notices, *notices))


def _still_open(finding: TrackedFinding) -> str:
    return f"A blocking finding is still open: {finding.id} ({finding.severity}) {place(finding)}: {finding.title}"


def _with_plan(repo: Repo, shipment: Shipment, job: Job, named: Path | None) -> Job:
    plan = plan_to_check(repo, job.settings, job.change, shipment.ctx, named).plan
    if not plan:
        return job
    held = with_ledger(repo.state_dir, lambda ledger: as_approved(repo, ledger, plan, job.settings, shipment.branch))
    return replace(job, plan=held.plan)


def _open_in(repo: Repo, job: Job) -> list[TrackedFinding]:
    def read(ledger: Ledger) -> list[TrackedFinding]:
        run = start_run(repo, ledger, job)
        findings = []
        for subject in run.subjects:
            coverage = look_up(run, subject)
            for finding in judge(coverage.open.findings, run.threshold, coverage.facts):
                if finding.state == "open" and concerns_change(finding, coverage.facts.files):
                    findings.append(finding)
        return findings

    findings = with_ledger(repo.state_dir, read)
    for path, submodule, its_job in submodule_jobs(repo, job):
        for finding in _open_in(submodule, its_job):
            findings.append(follow(finding, {name: f"{path}/{name}" for name in (finding.path, *finding.files)}))
    return findings
