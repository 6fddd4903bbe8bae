"""Follow links from a base, and say what is covered and what is open at each tree that they reach."""

from collections import deque
from collections.abc import Callable, Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.records import Finding, GateResult
from crossreview_hooks.reuse.link import Link, Links


class Rules(Struct, frozen=True):
    """Whose reading counts for this review."""

    own: str
    accepted: frozenset[str]
    extras: tuple[str, ...] = ()

    def accept(self, link: Link) -> bool:
        return link.rules in self.accepted and set(self.extras) <= set(link.extras)


class Stop(Struct, frozen=True):
    """A tree on a route, and the way there."""

    tree: str
    link: Link | None = None
    previous: "Stop | None" = None

    def path(self) -> list[Link]:
        links, stop = [], self
        while stop.link and stop.previous:
            links.append(stop.link)
            stop = stop.previous
        return links[::-1]


class Standing(Struct, frozen=True):
    """What is known about the change from the base to one tree."""

    tree: str
    open: tuple[Finding, ...]  # dismissed ones too: a dismissal is looked up, not stored in links
    unread: frozenset[str] = frozenset()
    gates: tuple[GateResult, ...] = ()
    route: tuple[Link, ...] = ()
    latest: Link | None = None  # the newest review of this tree

    def renames_then(self, later: dict[str, str]) -> dict[str, str]:
        """Every name that a file has had on this route, to the name that it has after the `later` renames."""
        renames: dict[str, str] = {}
        for step in (*(link.renames for link in self.route), later):
            renames = {old: step.get(new, new) for old, new in renames.items()} | step
        return renames


def open_at(links: Links, tree: str) -> dict[str, Finding]:
    """What reviews of this very tree left open. Only a review that was shown a finding can close it."""
    findings: dict[str, Finding] = {}
    for link in links.arriving(tree):
        for shown in link.shown:
            findings.pop(shown, None)
        findings |= {finding.id: finding for finding in link.findings if finding.state == "open"}
    return findings


class Routes:
    """The routes from one base. `must_see` says whether a review of some files had to be shown a finding."""

    def __init__(
        self, links: Links, base: str, rules: Rules, must_see: Callable[[Finding, Collection[str]], bool]
    ) -> None:
        self._links, self._base, self._rules, self._must_see = links, base, rules, must_see
        self._open = {base: open_at(links, base)}

    def reached(self) -> Iterator[Stop]:
        """Each reachable tree once, by its shortest route, the newest on ties."""
        return self._search(self._may_pass)

    def standing(self, stop: Stop) -> Standing:
        route = stop.path()
        findings = tuple(self._open_at(stop).values())
        if not route:
            return Standing(stop.tree, findings)
        unread = self._unread(route)
        if not all(map(self._rules.accept, route)):
            # Findings travel whatever the rules, but an older route may have read the files under ours.
            alike = self._search(lambda _, link: self._rules.accept(link))
            if other := next((found for found in alike if found.tree == stop.tree), None):
                route = other.path()
                unread &= self._unread(route)
        results = [gate for link in route if self._rules.accept(link) for gate in link.gates]
        gates = {gate.id: gate for gate in sorted(results, key=lambda gate: gate.status == "clean")}
        latest = self._links.arriving(stop.tree)[-1]
        return Standing(stop.tree, findings, unread, tuple(gates.values()), tuple(route), latest)

    def _search(self, usable: Callable[[Stop, Link], bool]) -> Iterator[Stop]:
        queue, seen = deque([Stop(self._base)]), {self._base}
        while queue:
            stop = queue.popleft()
            for link in self._links.leaving(stop.tree):
                if link.head not in seen and usable(stop, link):
                    seen.add(link.head)
                    queue.append(Stop(link.head, link, stop))
                    yield queue[-1]

    def _may_pass(self, stop: Stop, link: Link) -> bool:
        unseen = [finding for finding in self._open_at(stop).values() if finding.id not in link.shown]
        read = link.covers(stop.tree) if unseen else ()
        return not read or not any(self._must_see(finding, read) for finding in unseen)

    def _open_at(self, stop: Stop) -> dict[str, Finding]:
        # The search has always been through the previous stop, so this recurses one step at most.
        if stop.tree not in self._open:
            assert stop.link and stop.previous
            earlier = self._open_at(stop.previous).values()
            passed = {old.id: follow(old, stop.link.renames) for old in earlier if old.id not in stop.link.shown}
            self._open[stop.tree] = passed | open_at(self._links, stop.tree)
        return self._open[stop.tree]

    def _unread(self, route: list[Link]) -> frozenset[str]:
        unread: set[str] = set()
        for link in route:
            unread.update([new for old, new in link.renames.items() if old in unread], link.unread)
            if not self._rules.accept(link):
                unread.update(link.files, link.read)
        return frozenset(unread)


def follow(finding: Finding, renames: dict[str, str]) -> Finding:
    """The finding, with its files under their new names."""
    if not renames:
        return finding
    files = tuple(renames.get(path, path) for path in finding.files)
    return replace(finding, path=renames.get(finding.path, finding.path), files=files)
