"""Who built a change, so that its own model does not review it.

An agent's variables tell only while that agent runs the command. So the ledger keeps what they told, by the files'
contents, for a later push or `ship` from a person's shell.
"""

from collections.abc import Sequence

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.records import Change, FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import Builder
from crossreview_hooks.text import digest


def remembered_builders(repo: Repo, ledger: Ledger, change: Change) -> list[Builder]:
    if not ledger.knows_builders():
        return []
    return ledger.builders(_keys(change, changed_files(repo, change.base, change.head)))


def remember_builders(ledger: Ledger, change: Change, files: Sequence[FileChange], builders: Sequence[Builder]) -> None:
    for builder in builders:
        ledger.add_builder(builder, _keys(change, files))


def _keys(change: Change, files: Sequence[FileChange]) -> list[str]:
    """What the builder wrote, anywhere, and what it started from on this branch. A later edit keeps the second."""
    keys = []
    for file in files:
        keys.append(digest("from", change.branch or "", file.old_path, file.old_blob or "")[:16])
        if file.blob:
            keys.append(digest("to", file.path, file.blob)[:16])
    return keys
