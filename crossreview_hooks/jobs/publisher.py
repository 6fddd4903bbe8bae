"""The detached process that empties the outbox.

For each push it waits for git to end, sees whether the commits arrived, writes the receipt, and adds that to the notes
of the same remote. What fails stays in the outbox, until the next push or review starts this process again.
"""

import os
import sys
import time
from collections import defaultdict
from pathlib import Path

from msgspec.json import decode, encode
from msgspec.structs import replace

from crossreview_hooks.change.destination import has_arrived, push_addresses
from crossreview_hooks.change.graph import graph_of, parents_first
from crossreview_hooks.change.history import list_commits, look_up_commits
from crossreview_hooks.change.notes import add_to_notes, forget_saved_notes, restore_notes
from crossreview_hooks.change.repo import Repo, enter_repo, forget_git_variables
from crossreview_hooks.change.trunk import find_trunk, published_copy, read_remotes
from crossreview_hooks.config.load import load_settings, weakening
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.files import DAY
from crossreview_hooks.jobs.client import peek
from crossreview_hooks.jobs.outbox import Destination, Outbox, Parcel, Rescue
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.privacy.mask import mask_record, mask_text
from crossreview_hooks.privacy.moved import with_all_withheld
from crossreview_hooks.receipts.format import Receipt, Terms, with_receipts
from crossreview_hooks.receipts.matching import PASSING
from crossreview_hooks.receipts.trust import policy_digest
from crossreview_hooks.receipts.writing import Sources, outcome_of, receipt_of, with_deltas
from crossreview_hooks.review.coverage import look_up
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.run import Run, start_run
from crossreview_hooks.system.process import end_after, is_running
from crossreview_hooks.text import one_line

_POLL_SECONDS = 0.05
_LONGEST_PUSH = 3600  # seconds. One that takes longer has its receipt published with the next.
_LONGEST_PASS = 1800
_UNKNOWN_PUSH_SECONDS = 5  # the time given to a push whose process was not found
_UNKNOWN_PUSH_DAYS = 1  # and for how long it is looked for again
_OPEN_DAYS = 30  # for which a later review can make up for a push
_MOST_OPEN = 20


def empty_outbox(repo: Repo, outbox: Outbox) -> None:
    """Look at each parcel once, when its push has ended, and at all of them again whenever there is news."""
    deadline = time.monotonic() + _LONGEST_PUSH
    waiting: dict[Path, Parcel | Rescue] = {}
    while time.monotonic() < deadline:
        end_after(_LONGEST_PASS)
        if outbox.marker.exists():
            outbox.marker.unlink()
            waiting = dict([*outbox.rescues(), *outbox.parcels()])
        if not waiting:
            return
        ready = {path: parcel for path, parcel in waiting.items() if not _is_being_pushed(parcel)}
        if ready:
            _see_to(repo, outbox, ready)
            waiting = {path: parcel for path, parcel in waiting.items() if path not in ready}
        else:
            time.sleep(_POLL_SECONDS)


def _is_being_pushed(parcel: Parcel | Rescue) -> bool:
    if parcel.pusher:
        return is_running(parcel.pusher)
    return abs(time.time() - parcel.time) < _UNKNOWN_PUSH_SECONDS


def _see_to(repo: Repo, outbox: Outbox, ready: dict[Path, Parcel | Rescue]) -> None:
    errors: list[Exception] = []
    parcels = {}
    for path, entry in ready.items():
        if isinstance(entry, Parcel):
            parcels[path] = entry
            continue
        try:
            _restore(repo, path, entry)
        except CrossreviewError as error:
            errors.append(error)

    still_open = [path for path, parcel in parcels.items() if parcel.is_published]
    for path in still_open[:-_MOST_OPEN]:
        del parcels[path]
        path.unlink()

    to_send: dict[Destination, dict[Path, Parcel]] = defaultdict(dict)
    for path, parcel in parcels.items():
        os.umask(parcel.umask)
        try:
            prepared = _prepared(repo, outbox, path, parcel)
        except Exception as error:  # one bad parcel must not hold up the others
            errors.append(error)
            _drop_after(path, parcel, _OPEN_DAYS)
            continue
        if prepared:
            to_send[parcel.destination][path] = prepared
    for destination, its_parcels in to_send.items():
        try:
            _send(repo, outbox, destination, its_parcels)
        except CrossreviewError as error:
            errors.append(error)
    message = " ".join(str(errors[0]).split()) if errors else ""
    outbox.set_error(one_line(mask_text(message)))


def _restore(repo: Repo, path: Path, rescue: Rescue) -> None:
    os.umask(rescue.umask)
    url = _address(repo, rescue.destination)
    if url:
        restore_notes(repo, url, path.stem)
    may_still_be_pushing = not rescue.pusher and time.time() - rescue.time < _UNKNOWN_PUSH_DAYS * DAY
    if not (url and may_still_be_pushing):
        path.unlink()
        forget_saved_notes(repo, path.stem)


def _prepared(repo: Repo, outbox: Outbox, path: Path, parcel: Parcel) -> Parcel | None:
    """The parcel with a receipt that is ready to go, if there is one."""
    url = _address(repo, parcel.destination)
    if not url:  # the remote has been removed, or leads somewhere else now
        path.unlink()
        return None
    if parcel.is_published:
        made_up = _made_up_for(repo, parcel)
        if not made_up:
            _drop_after(path, parcel, _OPEN_DAYS)
            return None
        return replace(made_up, receipt=encode(_receipt(repo, made_up)))
    if not parcel.receipt:
        if not has_arrived(repo, parcel.destination.remote, url, parcel.updates, parcel.commit):
            _drop_after(path, parcel, 0 if parcel.pusher else _UNKNOWN_PUSH_DAYS)
            return None
        parcel = replace(parcel, receipt=encode(_receipt(repo, parcel)))
        outbox.save(path, parcel)
    return parcel


def _send(repo: Repo, outbox: Outbox, destination: Destination, parcels: dict[Path, Parcel]) -> None:
    receipts = defaultdict(list)
    for parcel in parcels.values():
        receipts[parcel.commit].append(decode(parcel.receipt, type=Receipt))
    url = _address(repo, destination)
    if not url:
        return
    add_to_notes(repo, url, receipts, lambda commit, note: with_receipts(note, receipts[commit]))
    for path, parcel in parcels.items():
        if outcome_of(parcel.report) in PASSING:
            path.unlink()
        else:
            outbox.save(path, replace(parcel, is_published=True, receipt=b""))
            outbox.marker.touch()  # its review may have ended in the meantime


def _address(repo: Repo, destination: Destination) -> str | None:
    return next(filter(destination.is_at, push_addresses(repo, destination.remote)), None)


def _drop_after(path: Path, parcel: Parcel, days: float) -> None:
    if time.time() - parcel.time > days * DAY:
        path.unlink(missing_ok=True)


def _made_up_for(repo: Repo, parcel: Parcel) -> Parcel | None:
    """The parcel with a new report, if the ledger has had a review of its change since. No reviewer is asked."""
    settings = load_settings(repo)
    job = Job(change=parcel.job.change, settings=settings, origin="pre-push", weakened_by=weakening(repo, settings, {}))
    job = checked(repo, job)
    report = peek(repo, job)
    outcome = outcome_of(report)
    is_now_the_policy = outcome == "exempt" and bool(parcel.report.departures)
    is_a_new_verdict = outcome in ("approved", "revise") and outcome != outcome_of(parcel.report)
    if not (is_a_new_verdict or is_now_the_policy):
        return None
    return replace(parcel, job=job, report=report, time=time.time(), settings=settings, is_published=False)


def _receipt(repo: Repo, parcel: Parcel) -> Receipt:
    def from_the_report(run: Run) -> Receipt:
        gates = {gate.id for gate in run.subjects[0].gates}
        report = mask_record(parcel.report)
        receipt = receipt_of(report, parcel.time, parcel.commit, gates, run.view.withheld, run.shared_dismissals)
        if receipt.outcome in ("unreviewed", "waived") or receipt.weakened_by:
            return receipt
        return replace(receipt, terms=_terms(run, parcel.settings))

    job = parcel.job
    if job.skip_reason:  # a skip does without the settings, and without what the trunk withholds
        job = replace(job, settings=with_all_withheld(repo, job.change, parcel.settings))
    receipt = with_ledger(repo.state_dir, lambda ledger: from_the_report(start_run(repo, ledger, job)))

    remotes = read_remotes(repo)
    trunk = find_trunk(repo, remotes, job.settings.base, parcel.destination.remote)
    trunk_commit = trunk and remotes.commit_of(published_copy(remotes, trunk, parcel.destination.remote))
    branch = []
    if trunk_commit:
        branch = list_commits(repo, [parcel.commit], [trunk_commit])
    ours = {commit.id for commit in job.change.work}
    on_the_branch = {commit.id for commit in branch}
    older = look_up_commits(repo, ours - on_the_branch)
    graph = graph_of(repo, [*parents_first(older), *branch])
    work = [graph.commits[commit.id] for commit in job.change.work]
    return with_deltas(repo, graph, [Sources(receipt, work, branch)], to_publish=True)[0]


def _terms(run: Run, settings: Settings) -> Terms | None:
    """None if some of the change was read by a reviewer that only this user's `fallback` names."""
    code = run.subjects[0]
    route = [link for link in look_up(run, code).remainder.known.route if code.rules.accept(link)]
    stand_ins = _providers(run.job.settings.fallback) - _providers((run.job.reviewer, *run.job.accepted))
    if any(link.reviewer and link.reviewer.name in stand_ins for link in route):
        return None
    rules = sorted({link.rules for link in route}) or [code.rules.own]
    return Terms(policy_digest(settings), tuple(rules), code.rules.extras, tuple(code.rules.team))


def _providers(reviewers: tuple[str, ...]) -> set[str]:
    return {reviewer.partition("/")[0].strip().lower() for reviewer in reviewers}


def _emptied_from(root: Path) -> Outbox:
    repo = enter_repo(root)
    outbox = Outbox(repo)
    empty_outbox(repo, outbox)
    return outbox


def main(root: Path, held_lock: int) -> None:
    try:
        outbox = _emptied_from(root)
    except (CrossreviewError, OSError):
        if root.exists():
            raise
    if not root.exists():  # a linked worktree is often removed as soon as its branch is pushed
        forget_git_variables()
        repo = enter_repo(Path.cwd().parents[1])  # we run in the outbox, inside the common git directory
        Outbox(repo).marker.touch()
        outbox = _emptied_from(repo.main_worktree)
    os.close(held_lock)
    if outbox.marker.exists():  # a push came as we were leaving, and found the lock still held
        outbox.serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
