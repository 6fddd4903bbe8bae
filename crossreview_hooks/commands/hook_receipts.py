"""What the pre-push hook does under `receipts`: leave each report in the outbox, and start the publisher."""

import time
from collections.abc import Sequence

from crossreview_hooks.change.notes import NOTES_REF
from crossreview_hooks.change.push import parse_updates
from crossreview_hooks.change.push_command import is_dry_run, may_discard
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.config.model import Settings
from crossreview_hooks.errors import GitError
from crossreview_hooks.install import framework
from crossreview_hooks.install.framework import HookCall
from crossreview_hooks.jobs.outbox import Destination, Outbox, Parcel, Rescue
from crossreview_hooks.records import Report
from crossreview_hooks.review.job import Job
from crossreview_hooks.system.process import current_umask
from crossreview_hooks.text import one_line

_IN_DANGER = "This push may delete the remote's receipts, and they could not be fetched first:"
_SPARE_THEM = "To leave them alone, push with --all and then with --tags."


def protect_receipts(repo: Repo, call: HookCall) -> bool:
    """Save the remote's receipts if this push may delete them, for the publisher to restore. False if that fails."""
    pusher = framework.pushing_process()
    command = pusher.command if pusher else []
    if not call.remote or (command and is_dry_run(command)):
        return True
    if not may_discard(repo, call.remote, command, parse_updates(call.refs), NOTES_REF):
        return True
    destination = Destination.of(call.remote, call.url)
    rescue = Rescue(destination=destination, pusher=pusher, time=time.time(), umask=current_umask())
    try:
        Outbox(repo).add_rescue(rescue, call.url or call.remote)
    except GitError as error:
        terminal.show(f"{_IN_DANGER} {one_line(error.complaint.splitlines()[0])}\n{_SPARE_THEM}", err=True)
        return False
    return True


def leave_receipts(repo: Repo, call: HookCall, settings: Settings, reviewed: Sequence[tuple[Job, Report]]) -> None:
    """`reviewed` is empty if the push is stopped. Earlier pushes' receipts are tried again either way."""
    outbox = Outbox(repo)
    failure = outbox.error()
    if failure and not call.skipped_by:
        terminal.show(f"An earlier receipt could not be published, and is tried again now: {failure}", err=True)
    pusher = framework.pushing_process()
    is_real = call.remote and not (pusher and is_dry_run(pusher.command))
    for job, report in reviewed:
        if is_real and job.change.work:
            parcel = Parcel(
                destination=Destination.of(call.remote, call.url),
                updates=tuple(parse_updates(call.refs)),
                pusher=pusher,
                umask=current_umask(),
                time=time.time(),
                settings=settings,
                job=job,
                report=report,
            )
            outbox.add(parcel)
            if report.departures:
                terminal.show(_will_not_pass(report.departures), err=True)
    outbox.serve()


def _will_not_pass(settings: Sequence[str]) -> str:
    names = ", ".join(f"`{name}`" for name in settings)
    return (
        f"This push will not pass `crossreview audit`: your settings ask less than the trunk's policy ({names}).\n"
        "Once they agree, run `crossreview review --branch` and push again."
    )
