"""Follow links from a base, and say what is known at each tree that they reach.

A *route* is a series of links, each starting where the last one ended. If one leads from a change's base to its head,
every line of the change has been in front of a reviewer.
"""

import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.listing import files_at
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import GitError
from crossreview_hooks.ledger.links import Link, follow, is_stand_in, stand_in_for
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import GateResult, TrackedFinding

CouldBlock = Callable[[TrackedFinding], bool]


class Rules(Struct, frozen=True):
    """Whose reading counts for this review. Each is a digest of a reviewer, its effort, the prompts and the gates."""

    own: str
    accepted: frozenset[str]
    extras: tuple[str, ...] = ()
    team: dict[int, Callable[[str], bool]] = {}  # for the id of each of the team's rules: whether it governs a path

    def accept(self, link: Link) -> bool:
        return link.rules in self.accepted and set(self.extras) <= set(link.extras)

    def under_newer_rules(self, link: Link) -> set[str]:
        """The link's files that are now governed by a rule of the team's that its review was not held to."""
        newer = [self.team[rule] for rule in self.team.keys() - link.team_rules]
        return {path for governs in newer for path in (*link.files, *link.read) if governs(path)}

    def accept_in_full(self, link: Link) -> bool:
        return self.accept(link) and not self.under_newer_rules(link)


class Known(Struct, frozen=True):
    """What is known about the change from the base to one tree."""

    tree: str
    open: tuple[TrackedFinding, ...]  # dismissed ones too: a dismissal is looked up, not stored in links
    unread: frozenset[str] = frozenset()  # paths that were skipped, failed, or read under other rules
    gates: tuple[GateResult, ...] = ()
    route: tuple[Link, ...] = ()
    latest: Link | None = None  # the newest review of this tree

    def renames_then(self, later: dict[str, str]) -> dict[str, str]:
        """Every name that a file has had on this route, to the name that it has after the `later` renames."""
        renames: dict[str, str] = {}
        for step in (*(link.renames for link in self.route), later):
            renames = {old: step.get(new, new) for old, new in renames.items()} | step
        return renames


class Links:
    """The ledger's links, and those that this look-up has worked out and nobody has saved yet."""

    def __init__(self, repo: Repo, ledger: Ledger, paths: Collection[str]) -> None:
        self._repo = repo
        self._ledger = ledger
        self._paths = paths  # of the change in hand
        self._real_names: dict[str, str] = {}  # by their stand-ins
        self._listed: set[str] = set()  # the trees whose names are among those
        self.unsaved: list[Link] = []
        self.received: list[Link] = []  # from other people's receipts, oldest first. They are never saved.

    def leaving(self, tree: str) -> list[Link]:
        """Links whose base or start is this tree, newest first."""
        unsaved = [link for link in reversed(self.unsaved) if tree in (link.base, link.start)]
        received = [link for link in reversed(self.received) if link.base == tree]
        return unsaved + [self._with_real_names(link) for link in self._ledger.leaving(tree)] + received

    def arriving(self, tree: str) -> list[Link]:
        """Links whose head is this tree, oldest first."""
        unsaved = [link for link in self.unsaved if link.head == tree]
        received = [link for link in self.received if link.head == tree]
        return received + [self._with_real_names(link) for link in self._ledger.arriving(tree)] + unsaved

    def add(self, link: Link) -> None:
        self.unsaved.append(replace(link, id=sys.maxsize))  # newer than any that is saved

    def open_at(self, tree: str) -> dict[str, TrackedFinding]:
        """What reviews of this very tree left open. Only a review that was shown a finding can close it."""
        findings: dict[str, TrackedFinding] = {}
        for link in self.arriving(tree):
            for finding_id in link.shown:
                findings.pop(finding_id, None)
            findings |= {finding.id: finding for finding in link.findings if finding.state == "open"}
        return findings

    def _with_real_names(self, link: Link) -> Link:
        """Unrecognised, an unread file would pass for a read one, and a finding would belong to no change."""
        if not link.has_stand_ins:
            return link
        if not self._real_names:
            self._real_names = {stand_in_for(path): path for path in self._paths}
        stand_ins = set(filter(is_stand_in, link.names))
        for tree in (link.head, link.start, link.base):
            if stand_ins <= self._real_names.keys() or tree in self._listed:
                continue
            self._listed.add(tree)
            with suppress(GitError):  # an uncommitted attempt's tree may be gone
                self._real_names |= {stand_in_for(file.path): file.path for file in files_at(self._repo, tree)}
        return link.with_names(self._real_names)


class _Node(Struct, frozen=True):
    """A tree that the search has reached, and the way there."""

    tree: str
    link: Link | None = None
    previous: "_Node | None" = None

    def route(self) -> list[Link]:
        links = []
        node = self
        while node.link and node.previous:
            links.append(node.link)
            node = node.previous
        return links[::-1]


class Routes:
    """The routes from one base. Each tree is reached by its shortest route, the newest on ties."""

    def __init__(self, links: Links, base: str, rules: Rules, could_block: CouldBlock) -> None:
        self._links = links
        self._base = base
        self._rules = rules
        self._could_block = could_block
        self._reached = {base: _Node(base)}
        self._open: dict[str, dict[str, TrackedFinding]] = {}

    def known_at(self, tree: str) -> Known | None:
        """None if no route leads there."""
        if tree not in self._reached and self._links.arriving(tree):
            for node in self._search(self._may_pass):
                self._reached[node.tree] = node
                if node.tree == tree:
                    break
        if tree not in self._reached:
            return None
        return self._known(self._reached[tree])

    def known_at_base(self) -> Known:
        return self._known(self._reached[self._base])

    def newest_trees(self, count: int) -> list[str]:
        """The trees that routes reach, the most recently reviewed first."""
        nodes = list(self._search(self._may_pass))
        self._reached |= {node.tree: node for node in nodes}
        last_links = [node.link for node in nodes if node.link]
        last_links.sort(key=lambda link: link.id, reverse=True)
        return [link.head for link in last_links[:count]]

    def _search(self, may_follow: Callable[[_Node, Link], bool]) -> Iterator[_Node]:
        """Breadth first."""
        queue = deque([_Node(self._base)])
        seen = {self._base}
        while queue:
            node = queue.popleft()
            for link in self._links.leaving(node.tree):
                if link.head not in seen and may_follow(node, link):
                    seen.add(link.head)
                    queue.append(_Node(link.head, link, node))
                    yield queue[-1]

    def _may_pass(self, node: _Node, link: Link) -> bool:
        """A review cannot vouch for code if it was not shown a finding that mattered there."""
        unseen = [finding for finding in self._open_at(node).values() if finding.id not in link.shown]
        if not unseen:
            return True
        read = link.files_read_since(node.tree)
        if not read:
            return True
        return not any(self._could_block(finding) or finding.path in read for finding in unseen)

    def _open_at(self, node: _Node) -> dict[str, TrackedFinding]:
        # The search has always been through the previous node, so this recurses one step at most.
        if node.tree not in self._open:
            passed_on = {}
            if node.link and node.previous:
                for finding in self._open_at(node.previous).values():
                    if finding.id not in node.link.shown:
                        passed_on[finding.id] = follow(finding, node.link.renames)
            self._open[node.tree] = passed_on | self._links.open_at(node.tree)
        return self._open[node.tree]

    def _known(self, node: _Node) -> Known:
        findings = tuple(self._open_at(node).values())
        route = node.route()
        if not route:
            return Known(node.tree, findings)

        unread = self._unread_on(route)
        if not all(map(self._rules.accept_in_full, route)):
            # Findings travel whatever the rules, but a longer route may have read the files under ours.
            for other in self._search(lambda _, link: self._rules.accept_in_full(link)):
                if other.tree == node.tree:
                    route = other.route()
                    unread &= self._unread_on(route)
                    break

        results = [gate for link in route if self._rules.accept(link) for gate in link.gates]
        results.sort(key=lambda gate: gate.status == "clean")  # a review that ran a gate beats one that skipped it
        gates = {gate.id: gate for gate in results}
        latest = self._links.arriving(node.tree)[-1]
        return Known(node.tree, findings, unread, tuple(gates.values()), tuple(route), latest)

    def _unread_on(self, route: list[Link]) -> frozenset[str]:
        unread: set[str] = set()
        for link in route:
            unread.update([new for old, new in link.renames.items() if old in unread])
            unread.update(link.unread, self._rules.under_newer_rules(link))
            if not self._rules.accept(link):
                unread.update(link.files, link.read)
        return frozenset(unread)
