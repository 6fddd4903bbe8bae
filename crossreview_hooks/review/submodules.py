"""The commits that a change answers for in a submodule are reviewed there, and reported with the change."""

from msgspec.structs import replace

from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.submodules import changes_in_submodules
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.ledger.links import follow
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.patterns import any_of, as_seen_from, matches
from crossreview_hooks.records import Dismissal, FileResult, GateResult, Report
from crossreview_hooks.review.job import Job, SubmoduleReport, checked
from crossreview_hooks.review.run import start_run, with_ledger_for


def submodule_jobs(repo: Repo, job: Job) -> list[tuple[str, Repo, Job]]:
    """The path, repository and job of each. The superproject's policy holds, and the submodule's `withhold` too."""

    def dismissals(ledger: Ledger) -> dict[str, Dismissal]:
        return start_run(repo, ledger, job).threshold.dismissals

    def owed_in(submodule: Repo) -> set[str]:
        if job.skip_reason:  # which must work even if the ledger does not
            return set()
        return with_ledger_for(submodule, job, Ledger.owed)

    jobs = []
    for path, inner, change in changes_in_submodules(repo, job.change, owed_in):
        if job.paths and not matches(job.paths, path):
            continue
        settings = job.settings
        settings = replace(
            settings,
            base=None,
            policy_from=None,
            withhold=any_of(as_seen_from(path, settings.withhold), load_settings(inner).withhold),
            exclude=as_seen_from(path, settings.exclude),
        )
        inner_job = replace(job, change=change, settings=settings, notices=(), plan=None, paths=(), goal="")
        is_left_out = job.only is not None and path not in job.only
        inner_job = replace(inner_job, only=frozenset() if is_left_out else None)
        inner_job = replace(inner_job, dismissals=with_ledger_for(repo, job, dismissals))
        jobs.append((path, inner, checked(inner, inner_job)))
    return jobs


def with_submodules(report: Report, submodules: tuple[SubmoduleReport, ...]) -> Report:
    """One report for the change, with each submodule's paths as the superproject sees them."""
    for path, inner in submodules:
        names = {file.path for file in inner.files} | {finding.path for finding in inner.findings}
        full = {name: f"{path}/{name}" for name in names}
        files = [_bump(file) if file.path == path else file for file in report.files]
        files += [replace(file, path=full[file.path]) for file in inner.files]
        if inner.summary and report.summary:
            report = replace(report, summary=f"{report.summary}\n{path}: {inner.summary}")
        elif inner.summary:
            report = replace(report, summary=f"{path}: {inner.summary}", reviewer=inner.reviewer)
        report = replace(
            report,
            round=max(report.round, inner.round),
            usage=report.usage + inner.usage,
            gates=_more_telling(report.gates, inner.gates),
            files=tuple(files),
            findings=(*report.findings, *(follow(finding, full) for finding in inner.findings)),
            problems=tuple(dict.fromkeys([*report.problems, *inner.problems])),
            notices=(*report.notices, *(f"{path}: {notice}" for notice in inner.notices)),
        )
    return report


def _bump(file: FileResult) -> FileResult:
    return FileResult(file.path, "skipped", "submodule: its commits are listed file by file")


def _more_telling(ours: tuple[GateResult, ...], theirs: tuple[GateResult, ...]) -> tuple[GateResult, ...]:
    order = ("skipped", "clean", "unreviewed", "findings")
    gates = {gate.id: gate for gate in ours}
    for gate in theirs:
        if gate.id not in gates or order.index(gate.status) > order.index(gates[gate.id].status):
            gates[gate.id] = gate
    return tuple(gates.values())
