"""Carry a review over a rebase: redo the rebase on the reviewed trees, and link today's base to the result.

Whatever differs from that result, such as the resolution of a conflict, is then the remainder.
"""

from msgspec.structs import replace

from crossreview_hooks.change.diff import differences
from crossreview_hooks.change.history import first_parent_trees
from crossreview_hooks.change.merge import Merge, merge
from crossreview_hooks.change.objects import edit_tree, is_object_id
from crossreview_hooks.errors import GitError
from crossreview_hooks.ledger.links import Link, follow
from crossreview_hooks.records import TrackedFinding
from crossreview_hooks.reuse.question import Question
from crossreview_hooks.reuse.quotes import MaskedFiles
from crossreview_hooks.reuse.route import Known, Links

_BASES_TRIED = 4  # the likeliest former bases
_BASES_LISTED = 500
_STOPS_LISTED = 30


def rebased_link(question: Question, old_base: str, old_head: str) -> Link | None:
    """A link for an earlier change moved onto today's base, if that is part of today's change."""
    repo, base = question.repo, question.change.base
    if base in (old_base, old_head):
        return None
    former_bases = _former_bases(question.links, old_base)
    if base in former_bases:
        return None  # the earlier change is built on this base, so it has not been moved
    former_bases += _stops_on_the_way(question.links, old_head, {base, *former_bases})
    distance = differences(repo, former_bases, base)

    likeliest = sorted(distance, key=lambda tree: len(distance[tree]))[:_BASES_TRIED]
    try:
        merges = {former: _moved(question, former, old_base, old_head) for former in likeliest}
    except GitError:  # some object has been pruned, so that work is reviewed again
        return None
    for former in sorted(merges, key=lambda former: _misses(question, merges[former])):
        merged = merges[former]
        if not any(file.raw_path in merged.edits or file.path in merged.conflicts for file in question.files):
            continue
        known = question.routes_from(former).known_at(old_head)
        if known:
            return _link(question, former, known, merged)
    return None


def _moved(question: Question, former_base: str, old_base: str, old_head: str) -> Merge:
    """The reviewed change from `former_base` to `old_head`, on today's base."""
    repo, base = question.repo, question.change.base
    merged = merge(repo, former_base, old_head, base)
    if not merged.conflicts:
        return merged

    # Today's base may be one of the reviewed commits. The later ones then conflict with it only by building on it.
    revisions = question.ledger.revisions_of(old_base, old_head) or ""
    tip = revisions.rpartition("..")[2]
    if not is_object_id(tip):
        return merged
    trees = first_parent_trees(repo, tip, _BASES_LISTED)
    if former_base in trees and base in trees[: trees.index(former_base)]:
        return merge(repo, base, old_head, base)
    return merged


def _former_bases(links: Links, tree: str) -> list[str]:
    """A series may have been reviewed a commit or a push at a time, so any base behind this one may be its own."""
    bases = [tree]
    while len(bases) < _BASES_LISTED:
        behind = [link.base for link in links.arriving(bases[-1]) if link.base not in bases]
        if not behind:
            break
        bases.append(behind[-1])
    return bases


def _stops_on_the_way(links: Links, head: str, ends: set[str]) -> list[str]:
    """The trees from which a change's later reviews went on, oldest first. In a stack, the branch below is one."""
    stops = [head]
    while len(stops) < _STOPS_LISTED:
        starts = [link.start for link in links.arriving(stops[-1]) if link.start not in (*stops, *ends)]
        if not starts:
            break
        stops.append(starts[-1])
    return list(reversed(stops[1:]))


def _misses(question: Question, merged: Merge) -> int:
    """In how many of the change's files the merge would differ from the head."""
    misses = 0
    for file in question.files:
        if file.raw_path not in merged.edits or merged.edits[file.raw_path] != file.entry:
            misses += 1
    return misses


def _link(question: Question, former_base: str, known: Known, merged: Merge) -> Link | None:
    base, links = question.change.base, question.links
    head = edit_tree(question.repo, base, merged.edits)
    if head == base or not known.latest or any(link.head == head for link in links.leaving(base)):
        return None

    inherited = links.open_at(former_base).keys()
    left_behind = inherited - links.open_at(base).keys()
    findings = []
    for finding in known.open:
        if finding.id not in left_behind:
            findings.append(_on_new_base(question, follow(finding, merged.renames), former_base))
    closed = inherited - {finding.id for finding in known.open}

    unread = [*known.unread, *(new for old, new in merged.renames.items() if old in known.unread)]
    # Upstream's edit to a prose file becomes code when this change renames that file, and nobody has read it.
    unread += [new for old, new in merged.moved_edits.items() if not question.needs_review(old)]
    link = Link(
        base=base,
        start=base,
        head=head,
        branch=question.change.branch,
        rules=question.rules.own,
        extras=question.rules.extras,
        team_rules=tuple(question.rules.team),
        files=tuple(path.decode(errors="backslashreplace") for path in merged.edits),
        unread=tuple(unread),
        renames=known.renames_then(merged.renames),
        gates=known.gates,
        shown=(*closed, *(finding.id for finding in findings)),
        findings=tuple(findings),
    )
    return link.handing_on(known.latest)


def _on_new_base(question: Question, finding: TrackedFinding, former_base: str) -> TrackedFinding:
    """If the lines that the change added are now in its base, their defect is no longer the change's."""
    if finding.anchor != "found" or not finding.in_diff:
        return finding
    then = MaskedFiles(question.view, former_base).now(finding.path)
    now = MaskedFiles(question.view, question.change.base).now(finding.path)
    if now.count(finding.source) > then.count(finding.source):
        return replace(finding, introduced=False, in_diff=False)
    return finding
