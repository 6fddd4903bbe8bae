"""The one rule for whether a reviewer's finding blocks a change."""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.gates.kinds import kinds_of
from crossreview_hooks.gates.skip_rules import Skip
from crossreview_hooks.records import PLAN_STEPS, BlockOn, Dismissal, Severity, TrackedFinding, is_at_least
from crossreview_hooks.reuse.open_findings import concerns_change
from crossreview_hooks.reuse.quotes import MaskedFiles

FIX_NOT_VERIFIED = "fix not verified"


class Threshold(Struct, frozen=True):
    """What the team wants to be stopped for."""

    block_on: Severity
    dismissals: dict[str, Dismissal]
    is_for_plan: bool = False
    by_gate: dict[str, BlockOn] = {}  # for reviewers' findings. A secret that the scan finds blocks whatever this says.
    plan_path: str | None = None  # of the plan that the code is held against

    @property
    def revise_from(self) -> Severity:
        """The lowest severity at which a reviewer's REVISE stands. A plan goes round until its reviewer approves."""
        if self.is_for_plan and is_at_least(self.block_on, "medium"):
            return "medium"
        return self.block_on

    def bar_for(self, finding: TrackedFinding) -> BlockOn:
        if finding.gate in self.by_gate:
            return self.by_gate[finding.gate]
        if finding.gate == PLAN_STEPS and finding.path == self.plan_path and finding.anchor == "found":
            return self._bar_for_missing_step(finding)
        if finding.under_revise:
            return self.revise_from
        return self.block_on

    def _bar_for_missing_step(self, finding: TrackedFinding) -> Severity:
        """It quotes the plan, where a departure quotes the code. The reviewer is asked to rate it high."""
        bar: Severity = "medium" if finding.under_revise else "high"
        if is_at_least(self.block_on, bar):
            return bar
        return self.block_on

    def is_serious(self, finding: TrackedFinding) -> bool:
        bar = self.bar_for(finding)
        return bar != "never" and is_at_least(finding.severity, bar)

    def could_block(self, finding: TrackedFinding) -> bool:
        """Whether it blocks some change. `judge` says whether it blocks the one in hand."""
        is_dismissed = finding.id in self.dismissals or finding.dismissal in self.dismissals
        return finding.introduced and self.is_serious(finding) and not is_dismissed


class ChangeFacts(Struct, frozen=True):
    """What the rule needs to know of a change."""

    files: MaskedFiles
    skipped: dict[str, Skip]
    open_at_base: dict[str, TrackedFinding]


def judge(
    findings: Iterable[TrackedFinding], threshold: Threshold, facts: ChangeFacts, unverified: Collection[str] = ()
) -> list[TrackedFinding]:
    """The findings as a report shows them: dismissed, blocking, or with the reason why not.

    `unverified` are the ids of those that the author may have fixed, though no reviewer has said so.
    """
    judged = []
    for finding in findings:
        finding = with_dismissal(finding, threshold.dismissals)
        if finding.state == "open":
            if threshold.is_serious(finding):
                finding = with_true_origin(finding, facts)
            reason = _why_not_blocking(finding, threshold, facts)
            if not reason and finding.id in unverified:
                reason = FIX_NOT_VERIFIED
            finding = replace(finding, blocking=not reason, why_not_blocking=reason)
        judged.append(finding)
    return judged


def with_dismissal(finding: TrackedFinding, dismissals: dict[str, Dismissal]) -> TrackedFinding:
    dismissal = dismissals.get(finding.id)
    if not dismissal or finding.state != "open":
        return finding
    return replace(finding, state="dismissed", blocking=False, note=dismissal.reason)


def with_true_origin(finding: TrackedFinding, facts: ChangeFacts) -> TrackedFinding:
    """Lines that the change wrote are its doing, whatever the reviewer says.

    The reviewer is believed about a removal that it was sent, since the defect may have gone with the lines.
    """
    if finding.introduced or (finding.anchor == "removed" and finding.in_diff):
        return finding
    return replace(finding, introduced=_is_made_by_change(finding, facts))


def is_outside_paths(finding: TrackedFinding, facts: ChangeFacts) -> bool:
    """Whether the review is narrowed to other files than the finding's."""
    reasons = [facts.skipped.get(path) for path in finding.files]
    return bool(reasons) and all(reason and reason.is_outside_paths for reason in reasons)


def _why_not_blocking(finding: TrackedFinding, threshold: Threshold, facts: ChangeFacts) -> str:
    if threshold.bar_for(finding) == "never":
        return "its gate only warns"
    if not threshold.is_serious(finding):
        return f"below {threshold.bar_for(finding)}"
    if finding.dismissal in threshold.dismissals:
        return f"repeats dismissal {finding.dismissal}"
    if not finding.introduced:
        return "not introduced by this change"
    # A note that has since become serious is this change's doing.
    inherited = facts.open_at_base.get(finding.id)
    was_serious_before = inherited and inherited.introduced and threshold.is_serious(inherited)
    if was_serious_before and not _is_made_by_change(finding, facts):
        return "already open at the base"
    if not concerns_change(finding, facts.files):
        return "its file has left the change"
    if finding.anchor == "missing" and finding.path not in facts.files.names:
        return "quote not found, and its file is not in the change"
    if is_outside_paths(finding, facts):
        return facts.skipped[finding.files[0]].value
    return ""


def _is_made_by_change(finding: TrackedFinding, facts: ChangeFacts) -> bool:
    """Whether the whole change adds the finding's lines or, for removed lines, removes them. Moving is neither."""
    files = facts.files
    if finding.anchor == "missing" or finding.path not in files.changed:
        return False

    def gained(path: str) -> int:
        return files.now(path).count(finding.source) - files.before(path).count(finding.source)

    if finding.anchor == "removed":
        return gained(finding.path) < 0
    if gained(finding.path) <= 0:
        return False
    sources = [path for path in files.changed if _may_have_moved(path, finding.path, facts)]
    return gained(finding.path) + sum(map(gained, sources)) > 0


def _may_have_moved(source: str, target: str, facts: ChangeFacts) -> bool:
    """Nobody had read what comes out of a skipped file, and what comes out of a test had never run for real."""
    if source == target or source in facts.skipped:
        return False
    return "test" in kinds_of(target) or "test" not in kinds_of(source)
