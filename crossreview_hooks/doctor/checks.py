"""What `doctor` checks. Nothing here makes a model request."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.hooks_dir import git_version
from crossreview_hooks.config import POLICY_FILE, load_settings, user_file
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.install.script import content
from crossreview_hooks.jobs.queue import Queue
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.locks import is_locked
from crossreview_hooks.privacy.mask import mask_text, warm_up
from crossreview_hooks.reviewers.choice import choose_reviewer
from crossreview_hooks.reviewers.protocol import ReviewerError
from crossreview_hooks.reviewers.registry import open_reviewer
from crossreview_hooks.settings.model import Settings
from crossreview_hooks.text import digest

_OLDEST_GIT = (2, 34)


class Check(Struct, frozen=True):
    name: str
    status: Literal["ok", "note", "FAIL"]
    detail: str
    steps: list[str] = []  # what to do about it. An indented step is to be copied


def guarded(name: str, check: Callable[[], Iterable[Check]]) -> Iterator[Check]:
    """One broken part must not hide the state of the others. Our errors carry their own remedy."""
    try:
        yield from check()
    except (CrossreviewError, OSError) as error:
        yield Check(name, "FAIL", str(error))


def check_git() -> Iterator[Check]:
    version = git_version()
    named = ".".join(map(str, version))
    yield (
        Check("git", "ok", named) if version >= _OLDEST_GIT else Check("git", "FAIL", named, ["Install 2.34 or later."])
    )


def check_settings(repo: Repo | None) -> Iterator[Check]:
    settings = load_settings(repo)
    load_gates(settings)
    files = [str(path) for path in (user_file(), *([repo.root / POLICY_FILE] if repo else [])) if path.exists()]
    summary = f"mode {settings.mode}, block_on {settings.block_on}, on_error {settings.on_error}"
    yield Check("settings", "ok", f"{summary} ({', '.join(files) or 'no file'})")


def check_reviewers(settings: Settings) -> Iterator[Check]:
    chosen = choose_reviewer(settings).spec
    if chosen == "none":
        yield Check("reviewer", "note", "`reviewer` is none, so only the secret scan runs")
        return
    for spec in dict.fromkeys([chosen, *settings.reviewer, *settings.council]):
        try:
            ready = open_reviewer(spec, settings).prepare()
        except ReviewerError as error:
            # The others of a list are stand-ins, which need not all be set up.
            yield Check("reviewer", "FAIL" if spec == chosen else "note", f"{spec}: {error.message}", [error.remedy])
            continue
        reach = "confined to the masked snapshot" if ready.reads_files else "no tools, sees only the diff"
        yield Check("reviewer", "note" if ready.notice else "ok", f"{ready.info.label}, {reach}", [ready.notice])


def check_scanner() -> Iterator[Check]:
    warm_up()
    sample = "ghp_" + digest("a made-up token")[:36]
    if sample in mask_text(f'token = "{sample}"'):
        yield Check("secret scan", "FAIL", "it missed a made-up token", ["Reinstall crossreview-hooks."])
    else:
        yield Check("secret scan", "ok", "it finds a made-up token")


def check_ledger(repo: Repo) -> Iterator[Check]:
    _, notice = with_ledger(repo.state_dir, lambda ledger: (list(ledger.runs(limit=1)), ledger.notice))
    yield Check("ledger", "note" if notice else "ok", notice or str(repo.state_dir))


def check_background(repo: Repo, settings: Settings) -> Iterator[Check]:
    if not settings.background:
        yield Check("background", "ok", "turned off by `background: false`")
        return
    queue = Queue(repo)
    last = with_ledger(repo.state_dir, lambda ledger: [run.report for run in ledger.runs(limit=1)])
    failures = [content(queue.error)] * queue.error.exists() + [
        problem.with_remedy
        for report in last
        for problem in report.problems
        if report.origin == "background" and problem.kind != "deferred"
    ]
    if failures:
        steps = ["Try it again with:", "  crossreview review --push"]
        yield Check("background", "note", f"the last review failed: {failures[0]}", steps)
    elif queue.marker.exists() and not is_locked(queue.folder / "lock"):
        yield Check("background", "note", "a review is queued, and not started", ["  crossreview status --wait"])
    else:
        yield Check("background", "ok", "a review is queued or running" if queue.busy else "idle")
