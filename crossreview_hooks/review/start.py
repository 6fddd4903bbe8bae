"""Choose where a review starts: the reviewed tree nearest to the head, after carrying reviews over a rebase."""

from collections.abc import Callable, Sequence
from functools import cache

from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files, differences
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.merge import Merge, merge
from crossreview_hooks.change.objects import edit_tree
from crossreview_hooks.change.records import FileChange
from crossreview_hooks.errors import GitError
from crossreview_hooks.gates.skips import skip_reason_by_name
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import Finding
from crossreview_hooks.reuse.link import Link
from crossreview_hooks.reuse.route import Routes, Standing, Stop, follow, open_at
from crossreview_hooks.review.sources import Sources
from crossreview_hooks.review.subjects import Subject
from crossreview_hooks.settings.model import Settings

_CANDIDATES = 100  # the newest reached trees that are compared with the head
_OLD_BASES = 4  # the likeliest former bases of each
_MAX_CHAIN = 500


class StartFinder:
    def __init__(
        self,
        repo: Repo,
        ledger: Ledger,
        settings: Settings,
        subject: Subject,
        whole: Sequence[FileChange],
        routes: Callable[[str], Routes],
    ) -> None:
        self._repo, self._ledger, self._settings, self._routes = repo, ledger, settings, routes
        self._subject, self._change, self._whole = subject, subject.change, whole
        self._needs_review = cache(lambda path: subject.kind != "code" or not skip_reason_by_name(path, settings))
        self._paths = {path for file in whole for path in (file.path, file.old_path)}

    def at_head(self) -> Standing | None:
        return self._reach(self._change.base, self._change.head)

    def at_base(self) -> Standing:
        return self._routes(self._change.base).standing(Stop(self._change.base))

    def nearest(self) -> Standing:
        if not self._whole:
            return self.at_base()
        if self._subject.kind == "code":
            for old_base, old_head in self._ledger.recent_changes(self._change.branch):
                if self._link_rebased(old_base, old_head) and (standing := self.at_head()):
                    return standing
        routes = self._routes(self._change.base)
        stops = sorted(routes.reached(), key=lambda stop: -(stop.link.id if stop.link else 0))[:_CANDIDATES]
        differing = differences(self._repo, [stop.tree for stop in stops], self._change.head) if stops else {}
        # Only files that need a reviewer cost anything to send.
        apart = {tree: sum(map(self._needs_review, paths)) for tree, paths in differing.items()}
        from_base = sum(self._needs_review(file.path) for file in self._whole)
        for stop in sorted((stop for stop in stops if stop.tree in apart), key=lambda stop: apart[stop.tree]):
            standing = routes.standing(stop)
            if apart[stop.tree] < from_base or self._is_earlier_attempt(standing):
                return standing
        return self.at_base()

    def _reach(self, base: str, head: str) -> Standing | None:
        if not self._ledger.arriving(head):
            return None
        routes = self._routes(base)
        stop = next((stop for stop in routes.reached() if stop.tree == head), None)
        return routes.standing(stop) if stop else None

    def _is_earlier_attempt(self, standing: Standing) -> bool:
        if not standing.latest or standing.latest.branch != self._change.branch:
            return False
        remainder = changed_files(self._repo, standing.tree, self._change.head)
        ours = {path for file in remainder if file.path in self._paths for path in (file.path, file.old_path)}
        flagged = {path for finding in standing.open for path in finding.files}
        # Starting there is worth a longer diff only if it keeps a finding's rounds and thread.
        return bool(flagged & (ours | self._paths)) or all(
            file.path in ours for file in remainder if self._needs_review(file.path)
        )

    def _link_rebased(self, old_base: str, old_head: str) -> bool:
        """If this earlier change, moved onto today's base, is part of today's change, record that it is covered."""
        base = self._change.base
        if base in (old_base, old_head):
            return False
        apart = differences(self._repo, self._former_bases(old_base), base)
        if base in apart:
            return False
        try:
            likeliest = sorted(apart, key=lambda tree: len(apart[tree]))[:_OLD_BASES]
            merges = [(former, merge(self._repo, former, old_head, base)) for former in likeliest]
        except GitError:  # some object has been pruned, so that work is reviewed again
            return False
        for former, merged in sorted(merges, key=lambda pair: self._misses(pair[1])):
            touches = any(file.raw_path in merged.edits or file.path in merged.conflicts for file in self._whole)
            if touches and (standing := self._reach(former, old_head)):
                return self._add_rebase_link(former, standing, merged)
        return False

    def _former_bases(self, tree: str) -> list[str]:
        """A series may have been reviewed a commit or a push at a time, so any base behind this one may be its own."""
        chain = {tree: None}
        while len(chain) < _MAX_CHAIN:
            behind = [link.base for link in self._ledger.arriving(tree) if link.base not in chain]
            if not behind:
                break
            chain[tree := behind[-1]] = None
        return list(chain)

    def _misses(self, merged: Merge) -> int:
        """In how many of the change's files the merge would differ from the head."""
        wanted = {file.raw_path: (file.mode, file.blob) if file.blob else None for file in self._whole}
        return sum(merged.edits.get(path, False) != entry for path, entry in wanted.items())

    def _add_rebase_link(self, former: str, standing: Standing, merged: Merge) -> bool:
        base, rules, latest = self._change.base, self._subject.rules, standing.latest
        head = edit_tree(self._repo, base, merged.edits)
        if head == base or not latest or any(link.head == head for link in self._ledger.leaving(base)):
            return False
        inherited = open_at(self._ledger, former).keys()
        not_ours = inherited - open_at(self._ledger, base).keys()
        findings = tuple(follow(found, merged.renames) for found in standing.open if found.id not in not_ours)
        findings = tuple(self._after_rebase(finding, former) for finding in findings)
        closed = inherited - {finding.id for finding in standing.open}
        unread = [*standing.unread, *(new for old, new in merged.renames.items() if old in standing.unread)]
        # Upstream's edit to a prose file becomes code when this change renames that file, and nobody has read it.
        unread += [new for old, new in merged.moved_edits.items() if skip_reason_by_name(old, self._settings)]
        link = Link(
            base=base,
            start=base,
            head=head,
            branch=self._change.branch,
            rules=rules.own,
            extras=rules.extras,
            files=tuple(path.decode(errors="backslashreplace") for path in merged.edits),
            unread=tuple(unread),
            renames=standing.renames_then(merged.renames),
            gates=standing.gates,
            shown=(*closed, *(finding.id for finding in findings)),
            findings=findings,
        )
        self._ledger.add_link(link.handing_on(latest))
        self._ledger.commit()
        return True

    def _after_rebase(self, finding: Finding, former: str) -> Finding:
        """If the lines that the change added are now in its base, their defect is no longer the change's."""
        if finding.anchor != "found" or not finding.in_diff:
            return finding
        files = (
            Sources(self._repo, (), tree, self._settings).now(finding.path) for tree in (former, self._change.base)
        )
        then, now = (len(file.holding(finding.source)) for file in files)
        return replace(finding, introduced=False, in_diff=False) if now > then else finding
