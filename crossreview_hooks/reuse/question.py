"""What the ledger is asked: how much of this change has been reviewed, under these rules?"""

from collections.abc import Callable, Sequence

from msgspec import Struct

from crossreview_hooks.change.records import Change, FileChange
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.reuse.route import CouldBlock, Links, Routes, Rules
from crossreview_hooks.view.view import View


class Question(Struct, frozen=True, kw_only=True):
    repo: Repo
    view: View
    ledger: Ledger
    links: Links
    settings: Settings
    change: Change
    files: tuple[FileChange, ...]  # the whole change's
    rules: Rules
    could_block: CouldBlock
    # Which of some files, changed from the given tree, need no reviewer; and the same, going by one name alone.
    skips: Callable[[str, Sequence[FileChange]], dict[str, Skip]]
    needs_review: Callable[[str], bool]
    # Code turns up in other changes, through rebases, picks and reverts, and its reviews and findings go with it.
    travels: bool

    def routes_from(self, base: str) -> Routes:
        return Routes(self.links, base, self.rules, self.could_block)
