"""Ask a model whether any of a review's findings is the defect that the fix mended."""

import threading
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.records import Change, FileChange
from crossreview_hooks.change.refs import messages
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.model import Settings
from crossreview_hooks.evaluation.records import BriefFinding, Cost, Score
from crossreview_hooks.gates.skips import files_between, skipped_files
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.records import Problem, Usage
from crossreview_hooks.review.parts import into_parts
from crossreview_hooks.review.sections import fenced, join
from crossreview_hooks.reviewers.base import Request, Reviewer
from crossreview_hooks.reviewers.json_reply import find_objects
from crossreview_hooks.reviewers.traffic import place_for_a_call
from crossreview_hooks.text import one_line
from crossreview_hooks.view.view import view_of

_FIX_CHARS = 40_000
_COMMIT_CHARS = 20_000
_MESSAGE_CHARS = 4000
_FINDING_CHARS = 2000
_ATTEMPTS = 2
_SCHEMA = {
    "type": "object",
    "properties": {"reason": {"type": "string"}, "matches": {"type": "array", "items": {"type": "integer"}}},
    "required": ["reason", "matches"],
    "additionalProperties": False,
}


class _Reply(Struct):
    reason: str
    matches: list[int]


@cache
def scorer_instructions() -> str:
    return Path(__file__).with_name("scorer.txt").read_text(encoding="utf-8").strip()


def files_to_show(repo: Repo, change: Change, settings: Settings) -> list[FileChange]:
    """Those that a reviewer would be sent."""
    files = files_between(repo, change.base, change.head, settings)
    skipped = skipped_files(repo, change.base, change.head, files, settings)
    return [file for file in files if file.path not in skipped]


def write_prompt(repo: Repo, change: Change, fix: Change, settings: Settings, findings: Sequence[BriefFinding]) -> str:
    """The scorer is not told who reviewed or what blocks, so that it cannot favour a candidate."""
    commit_diffs = _diffs(repo, change, settings)
    fix_diffs = _diffs(repo, fix, settings)
    (message,) = messages(repo, fix.commits[-1:], "%B")
    listed = []
    for number, finding in enumerate(findings, 1):
        said = mask_text(f"{finding.path}:{finding.line} {finding.title}: {finding.problem}")
        listed.append(f"{number}. {one_line(said)[:_FINDING_CHARS]}")

    shared = commit_diffs.keys() & fix_diffs.keys()
    return join(
        fenced("commit", _cut(_shared_first(commit_diffs, shared), _COMMIT_CHARS)),
        fenced("fix_message", _cut(mask_text(message), _MESSAGE_CHARS)),
        fenced("fix", _cut(_shared_first(fix_diffs, shared), _FIX_CHARS)),
        fenced("findings", "\n".join(listed)),
    )


def ask_scorer(scorer: Reviewer, prompt: str, finding_count: int, timeout: float, cancel: threading.Event) -> Score:
    """Raises ReviewerError."""
    request = Request(
        instructions=scorer_instructions(),
        prompt=prompt,
        schema=_SCHEMA,
        view=None,
        timeout=timeout,
        keeps_thread=False,
    )
    started = time.monotonic()
    usage = Usage()
    for _ in range(_ATTEMPTS):
        with place_for_a_call(timeout, cancel, lambda activity: None):
            answer = scorer.ask(request, cancel, lambda activity: None)
        usage += replace(answer.usage, calls=1)
        cost = Cost.of(usage, time.monotonic() - started)
        reply = _read(answer.text, finding_count)
        if reply:
            return Score(
                matches=tuple(number - 1 for number in reply.matches), reason=one_line(reply.reason), cost=cost
            )
    problem = Problem("invalid", "The scorer's reply was invalid twice.", "Run it again, or choose another --scorer.")
    return Score(problem=problem, cost=cost)


def _read(text: str, finding_count: int) -> _Reply | None:
    try:
        (document,) = find_objects(text, ["matches"]).documents
        reply = msgspec.convert(document, _Reply)
    except ValueError:
        return None
    if all(1 <= number <= finding_count for number in reply.matches):
        return reply
    return None


def _diffs(repo: Repo, change: Change, settings: Settings) -> dict[str, str]:
    """The masked diff of each file."""
    patches = view_of(repo, change, settings).patches(files_to_show(repo, change, settings))
    return {patch.file.path: "".join(part.diff for part in into_parts([patch])) for patch in patches}


def _shared_first(diffs: dict[str, str], shared: set[str]) -> str:
    """The defect is most likely in a file that both commits change, so those are the last to be cut."""
    return "".join(diffs[path] for path in sorted(diffs, key=lambda path: path not in shared))


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[The rest is left out for its length.]"
