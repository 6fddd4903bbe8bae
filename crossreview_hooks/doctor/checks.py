"""What `doctor` checks. Nothing here makes a model request."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.hooks_dir import git_version
from crossreview_hooks.change.revisions import current_branch
from crossreview_hooks.config import POLICY_FILE, load_settings, user_file
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.gates.catalogue import load_gates
from crossreview_hooks.jobs.background import Queue
from crossreview_hooks.ledger.store import with_ledger
from crossreview_hooks.privacy.mask import mask_text, warm_up
from crossreview_hooks.reviewers.base import ReviewerError
from crossreview_hooks.reviewers.environment import Host
from crossreview_hooks.reviewers.registry import choose_reviewer, open_reviewer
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
    if version >= _OLDEST_GIT:
        yield Check("git", "ok", named)
    else:
        yield Check("git", "FAIL", named, ["Install 2.34 or later."])


def check_settings(repo: Repo | None) -> Iterator[Check]:
    settings = load_settings(repo)
    load_gates(settings)
    files = [str(path) for path in (user_file(), *([repo.root / POLICY_FILE] if repo else [])) if path.exists()]
    summary = f"mode {settings.mode}, block_on {settings.block_on}, on_error {settings.on_error}"
    yield Check("settings", "ok", f"{summary} ({', '.join(files) or 'no file'})")


def check_reviewers(repo: Repo | None, settings: Settings) -> Iterator[Check]:
    host = Host(project=repo.root if repo else None)
    chosen = choose_reviewer(settings, host=host).spec
    if chosen == "none":
        yield Check("reviewer", "note", "`reviewer` is none, so only the secret scan runs")
        return
    for spec in dict.fromkeys([chosen, *settings.reviewer, *settings.council, *settings.fallback]):
        name = "fallback" if spec in settings.fallback and spec != chosen else "reviewer"
        try:
            ready = open_reviewer(spec, replace(settings, fallback=()), host).prepare()
        except ReviewerError as error:
            # The others of a list are stand-ins, which need not all be set up.
            yield Check(name, "FAIL" if spec == chosen else "note", f"{spec}: {error.message}", [error.remedy])
            continue
        reach = "confined to the masked view" if ready.reads_files else "no tools, sees only the diff"
        yield Check(name, "note" if ready.info.notes else "ok", f"{ready.info.label}, {reach}", list(ready.info.notes))


def check_last_review(repo: Repo) -> Iterator[Check]:
    """Some faults show only in a review, such as tools that the client dropped or that always failed."""
    for run in with_ledger(repo.state_dir, lambda ledger: list(ledger.runs(called=True, limit=1))):
        if run.report.reviewer.notes:
            first, *others = run.report.reviewer.notes
            yield Check(
                "last review", "note", first, [*others, "Try the reviewer with:", "  crossreview doctor --live"]
            )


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
    branch = current_branch(repo)
    problems = with_ledger(repo.state_dir, lambda ledger: ledger.background_problems(branch))
    failures = [queue.error()] if queue.error() else []
    failures += [problem.with_remedy for problem in problems if problem.kind != "deferred"]
    if failures:
        steps = ["Try it again with:", "  crossreview review --push"]
        yield Check("background", "note", f"the last review failed: {failures[0]}", steps)
    elif queue.marker.exists() and not queue.is_served:
        yield Check("background", "note", "a review is queued, and not started", ["  crossreview status --wait"])
    else:
        yield Check("background", "ok", "a review is queued or running" if queue.is_busy else "idle")
