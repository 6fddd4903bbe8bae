"""What a subject's remainder comes to: the files to send, their gates, and the parts of their diff."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from crossreview_hooks.change.diff import read_patches
from crossreview_hooks.change.records import FileChange, Patch
from crossreview_hooks.errors import TooLargeError
from crossreview_hooks.gates.catalogue import Gate
from crossreview_hooks.gates.select import Choice, context_lines, select_gates
from crossreview_hooks.gates.skips import WITHHELD, files_between, is_withheld
from crossreview_hooks.privacy.blobs import masked_blobs
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Finding
from crossreview_hooks.reuse.link import Thread
from crossreview_hooks.review.inquiry import Inquiry
from crossreview_hooks.review.limits import patches_within_limits
from crossreview_hooks.review.parts import PROMPT_BUDGET, Part, split
from crossreview_hooks.review.remainder import classify

_CONTEXT, _WIDE_CONTEXT = 3, 25  # the latter for a reviewer that cannot read the files


class Briefing:
    """Creating one raises TooLargeError if the remainder is past a limit."""

    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, self.job, self.kind = inquiry, inquiry.job, inquiry.subject.kind
        self.reads_files = True
        repo, job = inquiry.repo, inquiry.job
        whole, skipped = inquiry.whole, inquiry.remainder.skipped
        if self.kind != "code":  # the subject's own trees hold only the plan
            whole = files_between(repo, job.change.base, job.change.head, job.settings)
            skipped = classify(repo, job, "code", job.change.base, whole)
        self.withheld = {path for path, reason in skipped.items() if reason.startswith(WITHHELD)}
        self.files = [file for file in whole if file.path not in skipped] if self.kind == "check" else self._remaining()
        named = {file.path: file for file in (*self.files, *whole)}
        self.named = [file for path, file in named.items() if not (path in skipped and self._is_withheld(path))]
        plain = patches_within_limits(repo, self.files, job.settings, context_lines(len(self.files)))
        self.choices = self._choose_gates(plain)

    def _is_withheld(self, path: str) -> bool:
        return path in self.withheld or is_withheld(path, self.job.settings)

    def _remaining(self) -> list[FileChange]:
        """With nothing new to read, a ruling on a finding still needs the files that it is about."""
        inquiry = self.inquiry
        flagged = {
            path for finding in self.earlier("open") for path in finding.files
        } - inquiry.remainder.skipped.keys()
        return inquiry.remainder.to_review or [file for file in inquiry.whole if file.path in flagged]

    def _choose_gates(self, patches: Sequence[Patch]) -> list[Choice]:
        inquiry, only = self.inquiry, self.job.gates
        if self.kind != "code":
            return [Choice(gate, selected=True, reason="there is a plan") for gate in inquiry.subject.gates]
        if inquiry.remainder.to_review:
            inquiry.history.recall(self.patches)
        others = [file.path for file in inquiry.whole]
        choices = select_gates(patches if inquiry.remainder.to_review else [], self.job.settings, other_paths=others)
        known = {gate.id for gate in inquiry.subject.gates}
        open_in = {found.gate if found.gate in known else "logic": found.id for found in self.earlier("open")}
        chosen = []
        for choice in choices:
            if only:
                asked = choice.gate.id in only
                choice = replace(choice, selected=asked, reason=f"{'' if asked else 'not '}asked for with --gate")
            if not choice.selected and choice.gate.id in open_in:
                choice = replace(choice, selected=True, reason=f"finding {open_in[choice.gate.id]} is open")
            chosen.append(choice)
        return chosen

    @property
    def gates(self) -> list[Gate]:
        return [choice.gate for choice in self.choices if choice.selected]

    def earlier(self, state: str) -> list[Finding]:
        """The earlier findings that the reviewer may be told of. One in a withheld file would quote it."""
        history = self.inquiry.history
        judged = history.judge(history.findings)
        return [finding for finding in judged if finding.state == state and not self._is_withheld(finding.path)]

    @cached_property
    def patches(self) -> list[Patch]:
        """Masked, as the reviewer sees them."""
        repo = self.inquiry.repo
        masked = masked_blobs(repo, [blob for file in self.files for blob in file.blobs])
        context = _CONTEXT if self.reads_files else _WIDE_CONTEXT
        return read_patches(repo, self.files, context=context, substitutes=masked)

    def without_tools(self) -> None:
        self.reads_files = False
        vars(self).pop("patches", None)

    @cached_property
    def pieces_done(self) -> frozenset[str]:
        """Of a file that was split and failed in part, the pieces that have had their review."""
        latest, subject = self.inquiry.latest, self.inquiry.subject
        retrying = latest and latest.head == subject.change.head and subject.rules.accept(latest)
        return frozenset(latest.pieces_done if latest and retrying else ())

    @cached_property
    def parts(self) -> list[Part]:
        parts = split(self.patches, done=self.pieces_done)
        if self.kind == "code":
            return parts
        # A plan is judged whole. Where the code is too large to go with it, the reviewer reads the files instead.
        if self.kind == "check" and len(parts) > 1 and not self.reads_files:
            raise TooLargeError(f"Without tools, only {PROMPT_BUDGET // 1000} kB of diff can be held against a plan.")
        diff = "".join(part.diff for part in parts) if self.kind == "plan" or len(parts) == 1 else ""
        return [Part(tuple(file.path for file in self.inquiry.whole), mask_text(diff) if self.kind == "plan" else diff)]

    @cached_property
    def thread(self) -> Thread | None:
        """The earlier round's thread, if this review is its next turn."""
        inquiry, job = self.inquiry, self.job
        latest, remainder = inquiry.latest, inquiry.remainder
        if not (latest and latest.thread) or job.fresh or job.council or self.kind == "check" or len(self.parts) > 1:
            return None
        answers_it = inquiry.was_rejected or inquiry.responding or self.kind == "plan"
        has_seen_start = remainder.start == remainder.standing.tree and latest.thread.reviewer == job.reviewer
        return latest.thread if answers_it and has_seen_start and inquiry.ledger.has_thread(latest) else None
