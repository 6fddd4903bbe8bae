"""`crossreview dismiss`"""

import click

from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.config.model import SHARED_DISMISSALS
from crossreview_hooks.errors import UsageError
from crossreview_hooks.ledger.dismissals import share
from crossreview_hooks.ledger.store import Ledger, with_ledger
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import ID_LENGTH, Dismissal
from crossreview_hooks.regex import Regex
from crossreview_hooks.text import one_line

_ID = Regex("[0-9a-f]" * ID_LENGTH)


@click.command()
@click.argument("finding_id", metavar="ID")
@click.option("--reason", required=True, metavar="TEXT", help="Why it is not a defect. It stays in the record.")
@click.option("--share", "shared", is_flag=True, help=f"Also write it to {SHARED_DISMISSALS}, for teammates and CI.")
def command(finding_id: str, reason: str, shared: bool) -> None:
    """Close a finding, with no model call."""
    if not reason.strip():
        raise UsageError("--reason cannot be empty")
    repo = enter_repo()
    finding_id = one_line(finding_id.strip().lower())
    reason = mask_text(reason.strip())  # it is stored

    def dismiss(ledger: Ledger) -> Dismissal:
        finding = ledger.finding(finding_id)
        if finding:
            dismissal = Dismissal.of(finding, reason)
        elif shared and _ID.fullmatch(finding_id):  # CI raised it, unknown to this ledger
            dismissal = Dismissal(id=finding_id, reason=reason)
        else:
            raise UsageError(f"no finding has the id `{finding_id}`. `crossreview status` lists the open ones.")
        if shared:
            share(repo.root, dismissal)
        ledger.dismiss(dismissal)
        return dismissal

    title = with_ledger(repo.state_dir, dismiss).title
    terminal.show(f"Dismissed {finding_id}: {one_line(title) or 'a finding that is not in this ledger'}")
    if shared:
        terminal.show(f"Commit {SHARED_DISMISSALS} to share it.")
