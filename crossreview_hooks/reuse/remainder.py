"""The remainder: the part of a change that no review covers. This is the reuse algorithm, from the top.

1. If a route leads from the base to the head, only files that were left unread on the way remain.
2. Otherwise an earlier change may have been rebased. Moving it onto this base, or onto a reviewed commit of this
   change, may give such a route.
3. Otherwise the review starts from the reviewed tree that is nearest to the head, or else from the base.
"""

from collections.abc import Collection, Iterator
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files, differences
from crossreview_hooks.change.objects import edit_tree, sizes
from crossreview_hooks.change.records import FileChange, TreeEntry, names_of
from crossreview_hooks.errors import GitError
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.gates.skips import files_between
from crossreview_hooks.reuse.question import Question
from crossreview_hooks.reuse.rebase import rebased_link
from crossreview_hooks.reuse.route import Known

_CANDIDATES = 100  # the newest reviewed trees that are compared with the head


class Remainder(Struct, frozen=True, dict=True):
    known: Known  # at the reviewed tree that it builds on
    start: str  # that tree, with the files that nobody read put back as they are in the base
    files: tuple[FileChange, ...]  # from the start to the head
    skipped: dict[str, Skip]  # among the files of the whole change and of the remainder

    @cached_property
    def paths(self) -> set[str]:
        return {file.path for file in self.files}

    @cached_property
    def to_review(self) -> list[FileChange]:
        return [file for file in self.files if file.path not in self.skipped]

    @property
    def renames(self) -> dict[str, str]:
        return {file.old_path: file.path for file in self.files if file.status == "R"}


def find_remainder(question: Question) -> Remainder:
    base, head = question.change.base, question.change.head
    known = None
    if base != head:
        known = question.routes_from(base).known_at(head)
    if known:
        # A file that a reviewer has read needs no excuse, and finding one would cost time.
        maybe_skipped = [
            file for file in question.files if file.path in known.unread or file.path in question.view.withheld
        ]
    else:
        maybe_skipped = list(question.files)
        known = _after_a_rebase(question) or nearest_reviewed_tree(question)
    skipped = question.skips(base, maybe_skipped)

    try:
        start, files = _left_after(question, known, skipped)
    except GitError:
        # An object of the earlier attempt is gone: review everything again, and keep the findings.
        known = Known(base, known.open, latest=known.latest)
        start, files = base, question.files

    # The remainder also takes back whatever the earlier attempt had and this change lacks.
    in_change = {file.path for file in question.files}
    skipped |= question.skips(start, [file for file in files if file.path not in in_change])

    # Only a reviewer can close a finding, so a flagged file that changed is read even if its kind is not.
    flagged = {finding.path for finding in known.open if question.could_block(finding)}
    for file in files:
        reason = skipped.get(file.path)
        if reason and file.old_path in flagged and not (reason.is_withheld or reason.is_outside_paths):
            del skipped[file.path]
    return Remainder(known, start, files, skipped)


def _after_a_rebase(question: Question) -> Known | None:
    """What is known at the head, if it is a recently reviewed change that has been moved onto this base."""
    if not (question.travels and question.files):
        return None
    for moved, old_base, old_head in _possible_moves(question):
        link = rebased_link(moved, old_base, old_head)
        if not link:
            continue
        question.links.add(link)
        known = question.routes_from(question.change.base).known_at(question.change.head)
        if known:
            return known
    return None


def _possible_moves(question: Question) -> Iterator[tuple[Question, str, str]]:
    """Each is the part of this change that may have been moved, and the base and head that it may have had."""
    change = question.change
    recent = question.ledger.recent_changes(change.branch)
    for old_base, old_head in recent:
        yield question, old_base, old_head

    # In a stack, the branch below may have been amended and reviewed again, and this one put back on top of it.
    trees = [commit.tree for commit in change.work]
    rewritten = [(old_base, old_head) for old_base, old_head in recent if old_head not in trees]
    if not rewritten:
        return
    routes = question.routes_from(change.base)
    for tree in reversed(trees[-_CANDIDATES:-1]):
        if routes.known_at(tree):
            files = files_between(question.repo, tree, change.head, question.settings)
            upper_part = replace(question, change=replace(change, base=tree), files=files)
            for old_base, old_head in rewritten:
                yield upper_part, old_base, old_head
            return


def nearest_reviewed_tree(question: Question) -> Known:
    """The base, unless starting from a reviewed tree means sending less, or continues an argument."""
    routes = question.routes_from(question.change.base)
    if not question.files:
        return routes.known_at_base()
    trees = routes.newest_trees(_CANDIDATES)
    differing = differences(question.repo, trees, question.change.head)
    cost = {tree: sum(map(question.needs_review, paths)) for tree, paths in differing.items()}
    cost_from_base = sum(question.needs_review(file.path) for file in question.files)
    still_there = [tree for tree in trees if tree in cost]
    own_trees = {commit.tree for commit in question.change.work}
    for tree in sorted(still_there, key=lambda tree: cost[tree]):
        known = routes.known_at(tree)
        # From one of the change's own commits, as many files still make a shorter diff.
        is_less = cost[tree] < cost_from_base or (cost[tree] == cost_from_base and tree in own_trees)
        if known and (is_less or _is_earlier_attempt(question, known)):
            return known
    return routes.known_at_base()


def _is_earlier_attempt(question: Question, known: Known) -> bool:
    """Starting there is worth a longer diff only if it keeps a finding's rounds and thread."""
    if not known.latest or known.latest.branch != question.change.branch:
        return False
    in_change = names_of(question.files)
    remaining = changed_files(question.repo, known.tree, question.change.head)
    ours = names_of(file for file in remaining if file.path in in_change)
    flagged = {path for finding in known.open for path in finding.files}
    if not flagged.isdisjoint(ours | in_change):
        return True
    return all(file.path in ours for file in remaining if question.needs_review(file.path))


def _left_after(question: Question, known: Known, skipped: Collection[str]) -> tuple[str, tuple[FileChange, ...]]:
    """The start of the review, and the files that differ from there to the head."""
    repo, base = question.repo, question.change.base
    still_skipped = names_of(file for file in question.files if file.path in skipped)
    to_read_again = known.unread - still_skipped
    put_back: dict[bytes, TreeEntry | None] = {}
    if to_read_again:
        for file in changed_files(repo, base, known.tree, renames=False):
            if file.path in to_read_again:
                put_back[file.raw_path] = file.old_entry
    start = edit_tree(repo, known.tree, put_back)
    if start == base:
        return start, question.files

    files = files_between(repo, start, question.change.head, question.settings)
    blobs = {blob for file in files for blob in file.blobs}
    if blobs - sizes(repo, blobs, fetch=False).keys():
        raise GitError("an object of the earlier attempt is missing")
    return start, files
