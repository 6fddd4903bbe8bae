"""The findings that earlier reviews left on a change, and which of them block it."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import replace

from crossreview_hooks.change.records import Patch
from crossreview_hooks.ledger.store import Ledger
from crossreview_hooks.records import Dismissal, Finding, Severity
from crossreview_hooks.reuse.quotes import Haystack
from crossreview_hooks.reuse.recall import Recall, reopened
from crossreview_hooks.reuse.route import follow, open_at
from crossreview_hooks.review.remainder import OUTSIDE_PATHS, Remainder
from crossreview_hooks.review.sources import Sources
from crossreview_hooks.review.subjects import Subject

NOT_VERIFIED = "fix not verified"


def could_block(finding: Finding, block_on: Severity, dismissals: Mapping[str, Dismissal]) -> bool:
    return finding.introduced and finding.at_least(block_on) and finding.id not in dismissals


class History:
    def __init__(
        self,
        ledger: Ledger,
        subject: Subject,
        remainder: Remainder,
        sources: Sources,
        block_on: Severity,
        dismissals: Mapping[str, Dismissal],
    ) -> None:
        self._ledger, self._remainder, self._sources = ledger, remainder, sources
        self.block_on, self.dismissals = block_on, dismissals
        self._paths = {path for file in sources.changed.values() for path in (file.path, file.old_path)}
        self._at_base = open_at(ledger, subject.change.base)
        standing, renames = remainder.standing, remainder.renames
        travelled = {finding.id: follow(finding, renames) for finding in standing.open}
        if standing.tree != subject.change.head:
            travelled = open_at(ledger, subject.change.head) | travelled
        # What was closed on the way from the base stays closed for anyone who follows this review's link.
        self.closed = tuple(self._at_base.keys() - travelled.keys())
        self.findings = [self._at_present_line(finding) for finding in travelled.values() if self._kept(finding)]
        self.unjudged = self._raised_elsewhere(travelled.keys()) if subject.kind == "code" else []
        self.findings += self.unjudged

    def _raised_elsewhere(self, known: Iterable[str]) -> list[Finding]:
        """Serious findings that a review of another tree raised on a file that this change would reuse as it is."""
        remainder = self._remainder
        reused = {
            file.blob: path for path, file in self._sources.changed.items() if file.blob and path not in remainder.paths
        }
        found = [
            finding
            for finding in self._ledger.findings_on(reused.keys())
            if finding.state == "open" and reused[finding.blob or ""] == finding.path
            if could_block(finding, self.block_on, self.dismissals) and finding.files == (finding.path,)
        ]
        if not found:
            return []
        links = [*remainder.standing.route, *self._ledger.arriving(remainder.standing.tree)]
        accounted = {*known, *(finding_id for link in links for finding_id in link.shown)}
        return [reopened(finding, finding.path) for finding in found if finding.id not in accounted]

    def recall(self, patches: Sequence[Patch]) -> None:
        """Follow findings whose code the remainder moves to another file, and add those whose code it brings back."""
        added = {patch.file.path: {line.number for line in patch.lines("+")} for patch in patches}
        self.findings = [
            self._at_present_line(self._moved(one, patches), added.get(one.path, ())) for one in self.findings
        ]
        recall, known = Recall(patches), {finding.id for finding in self.findings}
        for old in self._ledger.findings_where(recall.may_concern):
            found = None if old.id in known else recall.recalled(old, self._sources.blob(old.path) is not None)
            if found and not self.has_lost_its_lines(found):
                self.findings.append(self._at_present_line(found))

    def concerns_change(self, finding: Finding) -> bool:
        return not self._paths.isdisjoint((finding.path, *finding.files))

    def has_left(self, finding: Finding) -> bool:
        return not self.concerns_change(finding) and finding.id not in self._at_base

    def has_changed(self, finding: Finding) -> bool:
        """Whether the author may have fixed it since it was last judged."""
        elsewhere = any(path in self._remainder.paths for path in finding.files if path != finding.path)
        return elsewhere or self._sources.blob(finding.path) != finding.blob

    def has_lost_its_lines(self, finding: Finding) -> bool:
        if finding.anchor != "found" or self._sources.blob(finding.path) == finding.blob:
            return False
        return not self._sources.now(finding.path).holding(finding.source)

    def judge(self, findings: Iterable[Finding], unverified: Iterable[str] = ()) -> list[Finding]:
        """The findings as a report shows them: dismissed, blocking, or with the reason why not."""
        doubtful = set(unverified)
        judged = []
        for finding in findings:
            if finding.state == "open" and (dismissal := self.dismissals.get(finding.id)):
                finding = replace(finding, state="dismissed", note=dismissal.reason)
            elif finding.state == "open":
                finding = replace(finding, introduced=self._introduced(finding))
                reason = self._why_not_blocking(finding) or (NOT_VERIFIED if finding.id in doubtful else "")
                finding = replace(finding, blocking=not reason, why_not_blocking=reason)
            judged.append(finding)
        return judged

    def _introduced(self, finding: Finding) -> bool:
        """A reviewer that was sent only a later part of the change cannot know that an earlier part wrote the lines."""
        unknown = not finding.in_diff and finding.at_least(self.block_on)
        return finding.introduced or (unknown and self._made_by_change(finding))

    def _why_not_blocking(self, finding: Finding) -> str:
        if not finding.at_least(self.block_on):
            return f"below {self.block_on}"
        if not finding.introduced:
            return "not introduced by this change"
        # A note that has since become serious is this change's doing.
        inherited = self._at_base.get(finding.id)
        if inherited and could_block(inherited, self.block_on, {}) and not self._made_by_change(finding):
            return "already open at the base"
        if not self.concerns_change(finding):
            return "its file has left the change"
        if finding.anchor == "missing" and finding.path not in self._paths:
            return "quote not found, and its file is not in the change"
        if all(self._remainder.skipped.get(path) == OUTSIDE_PATHS for path in finding.files):
            return OUTSIDE_PATHS
        return ""

    def _made_by_change(self, finding: Finding) -> bool:
        """Whether the whole change adds the finding's lines or, for a finding on removed lines, removes them."""
        if finding.anchor == "missing" or finding.path not in self._sources.changed:
            return False
        had = len(self._sources.before(finding.path).holding(finding.source))
        has = len(self._sources.now(finding.path).holding(finding.source))
        return has > had if finding.anchor == "found" else had > has

    def _kept(self, finding: Finding) -> bool:
        """A minor finding of other work stays in its own link, or every later review would have to carry it."""
        theirs = finding.id in self._at_base and not self.concerns_change(finding)
        return not theirs or could_block(finding, self.block_on, self.dismissals)

    def _at_present_line(self, finding: Finding, added: Collection[int] = ()) -> Finding:
        """Among identical lines, the finding is on one that was there before, with the same lines above it."""
        if finding.anchor != "found" or finding.path not in self._paths or not self.has_changed(finding):
            return finding
        now = self._sources.now(finding.path)
        places = now.holding(finding.source)
        places.sort(
            key=lambda at: (at.start in added, now.context(at) != finding.context, abs(at.start - finding.line))
        )
        return replace(finding, line=places[0].start, context=now.context(places[0])) if places else finding

    def _moved(self, finding: Finding, patches: Sequence[Patch]) -> Finding:
        if self.has_lost_its_lines(finding):
            for patch in patches:
                if places := Haystack.of(patch.lines("+")).holding(finding.source):
                    return replace(finding, path=patch.file.path, files=(patch.file.path,), line=places[0].start)
        return finding
