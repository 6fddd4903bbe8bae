"""What a job reviews: code, a plan, or code and its fit to a plan. Each is a change between two trees."""

from typing import Literal

from msgspec import Struct
from msgspec.json import encode
from msgspec.structs import replace

from crossreview_hooks.change.diff import changed_files
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import edit_tree, empty_tree, write_blob
from crossreview_hooks.change.records import Change
from crossreview_hooks.gates.catalogue import Gate, load_gates
from crossreview_hooks.gates.skips import is_bookkeeping
from crossreview_hooks.reuse.route import Rules
from crossreview_hooks.review.job import Job
from crossreview_hooks.review.texts import prompt_text, prompt_version
from crossreview_hooks.text import digest

Kind = Literal["code", "plan", "check"]
CODE_MARK = ".crossreview-code"  # in a check's head: stands for the code that was held against the plan


class Subject(Struct, frozen=True):
    kind: Kind
    change: Change
    gates: tuple[Gate, ...]
    rules: Rules


def subjects(repo: Repo, job: Job) -> list[Subject]:
    if job.change.scope == "plan":
        return [_plan_subject(repo, job, "plan")]
    code = _subject(job, "code", job.change, load_gates(job.settings))
    return [code, _plan_subject(repo, job, "check")] if job.plan else [code]


def _plan_subject(repo: Repo, job: Job, kind: Kind) -> Subject:
    """A plan is reviewed as a one-file change in trees of its own, so links, rounds and threads work as for code."""
    assert job.plan
    name = write_blob(repo, f"{kind} {job.plan.path}".encode())
    base = edit_tree(repo, empty_tree(repo), {b".crossreview-subject": ("100644", name)})
    content = {job.plan.path.encode(): ("100644", job.plan.blob)}
    if kind == "check":
        # Writing the plan's log or a ctx file must not undo the check.
        files = changed_files(repo, job.change.base, job.change.head)
        code = [file for file in files if file.path != job.plan.path and not is_bookkeeping(file.path, job.settings)]
        content[CODE_MARK.encode()] = ("100644", write_blob(repo, encode(code)))
    change = replace(job.change, base=base, head=edit_tree(repo, base, content), work=(), commits=())
    gate_id, label = ("plan", "Plan") if kind == "plan" else ("plan-steps", "Plan steps")
    gate = Gate(
        id=gate_id, label=label, step="Flow", checklist=prompt_text(f"{kind}_gate"), skip_reason="not asked for"
    )
    return _subject(job, kind, change, (gate,))


def _subject(job: Job, kind: Kind, change: Change, gates: tuple[Gate, ...]) -> Subject:
    settings = job.settings
    only = sorted(job.gates) if kind == "code" else []
    shared = (prompt_version(), settings.reasoning, *(gate.checklist for gate in gates), *only)
    configured = encode(settings.gates if kind == "code" else {}, order="sorted").decode()
    own, *others = (digest(reviewer, configured, *shared)[:16] for reviewer in (job.reviewer, *job.accepted))
    extras = {
        "chain": kind == "code" and (job.chain or settings.chain == "always") and not job.council,
        f"council {' '.join(settings.council)}": job.council,
        f"focus {digest(job.focus)[:16]}": job.focus,
    }
    rules = Rules(own, frozenset({own, *others}), tuple(extra for extra, asked in extras.items() if asked))
    return Subject(kind, change, gates, rules)
