"""`crossreview dismiss`"""

from collections.abc import Sequence

import click

from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.config.model import SHARED_DISMISSALS
from crossreview_hooks.errors import UsageError
from crossreview_hooks.ledger.dismissals import read_shared, share, unshare
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import ID_LENGTH, Dismissal
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import one_line, typed_ids

_ID = Regex("[0-9a-f]" * ID_LENGTH)


@click.command()
@click.argument("finding_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", metavar="TEXT", help="Why it is not a defect. It is required, and stays in the record.")
@click.option("--share", "shared", is_flag=True, help=f"Also write it to {SHARED_DISMISSALS}, for teammates and CI.")
@click.option("--undo", is_flag=True, help="Open the findings again, and take them out of that file.")
def command(finding_ids: tuple[str, ...], reason: str | None, shared: bool, undo: bool) -> None:
    """Close a finding, with no model call.

    If one of several ids is unknown, nothing is changed.
    """
    finding_ids = typed_ids(finding_ids)
    if undo and reason is not None:
        raise UsageError("--undo takes no --reason")
    if undo:
        _undo(enter_repo(), finding_ids)
    elif reason is None:
        raise UsageError('say why it is not a defect, with --reason "…"')
    elif not reason.strip():
        raise UsageError("--reason cannot be empty")
    else:
        _dismiss(enter_repo(), finding_ids, mask_text(reason.strip()), shared)  # the reason is stored


def _dismiss(repo: Repo, finding_ids: Sequence[str], reason: str, shared: bool) -> None:
    def dismiss(ledger: Ledger) -> list[Dismissal]:
        dismissals = [_dismissal(ledger, finding_id, reason, shared) for finding_id in finding_ids]
        if shared:
            share(repo.root, dismissals)
        for dismissal in dismissals:
            ledger.dismiss(dismissal)
        return dismissals

    for dismissal in with_ledger(repo.state_dir, dismiss):
        terminal.show(f"Dismissed {_named(dismissal)}")
    if shared:
        terminal.show(f"Commit {SHARED_DISMISSALS} to share it.")


def _dismissal(ledger: Ledger, finding_id: str, reason: str, shared: bool) -> Dismissal:
    if shared and _ID.fullmatch(finding_id) and not ledger.finding(finding_id):  # CI raised it
        return Dismissal(id=finding_id, reason=reason)
    return Dismissal.of(ledger.require_finding(finding_id), reason)


def _undo(repo: Repo, finding_ids: Sequence[str]) -> None:
    in_file = read_shared(repo.root)
    shared_ids = [finding_id for finding_id in finding_ids if finding_id in in_file]

    def undo(ledger: Ledger) -> list[Dismissal]:
        dismissals = in_file | ledger.dismissals()
        for finding_id in finding_ids:
            if finding_id not in dismissals:
                raise UsageError(f"`{finding_id}` is not dismissed. `crossreview log` lists the dismissals.")
        if shared_ids:
            unshare(repo.root, shared_ids)
        for finding_id in finding_ids:
            ledger.undo_dismissal(finding_id)
        return [dismissals[finding_id] for finding_id in finding_ids]

    for dismissal in with_ledger(repo.state_dir, undo):
        terminal.show(f"Reopened {_named(dismissal)}")
    if shared_ids:
        terminal.show(f"Commit {SHARED_DISMISSALS}. A dismissal holds for every commit whose copy lists it.")


def _named(dismissal: Dismissal) -> str:
    return f"{dismissal.id}: {one_line(dismissal.title) or 'a finding that is not in this ledger'}"
