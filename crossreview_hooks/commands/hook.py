"""`crossreview hook`: what git, pre-commit and coding agents call."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import click

from crossreview_hooks.change import scopes
from crossreview_hooks.change.destination import Update
from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.index import staged_tree
from crossreview_hooks.change.push import has_other_unpushed_branches, next_push, parse_updates, pushed_changes
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.revisions import current_branch, resolve
from crossreview_hooks.commands import options as shared
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.main import describe
from crossreview_hooks.commands.running import deliver, run_job, settings_unless_skipped, skip_reason
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.jobs.queue import Queue
from crossreview_hooks.ledger.store import Ledger, owed_trees, with_ledger
from crossreview_hooks.report.wording import skip_command
from crossreview_hooks.review.job import make_job
from crossreview_hooks.review.verdict import exit_code
from crossreview_hooks.reviewers.choice import under_agent
from crossreview_hooks.settings.model import Settings

AGENT_WAIT = 100  # agents kill git after two minutes
_NO_REFS = "CI gave no refs, so there is nothing to compare. Pass them: pre-commit run --from-ref BASE --to-ref HEAD"
_ONE_REF = "The framework passes on one ref of a push. To have any others reviewed too, run: crossreview install"
Changes = Callable[[Repo, Settings, list[str]], Iterator[Change]]


@click.group()
def command() -> None:
    """What the hooks call."""


@command.command("pre-commit")
@shared.setting_options
def pre_commit(**flags: Any) -> int:
    """Review what is being committed."""

    def changes(repo: Repo, settings: Settings, notices: list[str]) -> Iterator[Change]:
        if revisions := _framework_range():
            yield scopes.commit_range(repo, revisions)
            return
        change = scopes.staged(repo)
        if change.empty and not repo.committing:
            if not os.environ.get("CI"):
                notices.append("Nothing is staged, so the branch is compared with its base.")
                yield scopes.branch(repo, settings)
                return
            notices.append(_NO_REFS)
        yield change
        # A `git add` made during the review would go into the commit unread.
        while staged_tree(repo) != change.head:
            notices.append("More was staged during the review, so this covers it too.")
            yield (change := scopes.staged(repo))

    return _run("pre-commit", changes, flags)


@command.command("pre-push")
@click.argument("remote", required=False)
@click.argument("url", required=False)
@shared.setting_options
def pre_push(remote: str | None, url: str | None, **flags: Any) -> int:
    """Review every ref that is being pushed."""

    def changes(repo: Repo, settings: Settings, notices: list[str]) -> Iterator[Change]:
        given = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="backslashreplace")
        if remote or given:
            yield from pushed_changes(repo, remote or "", parse_updates(given), settings, _owed(repo, notices), url)
        elif name := os.environ.get("PRE_COMMIT_REMOTE_NAME"):
            update = _framework_update(repo)
            beside_native = (repo.common_dir / "hooks/pre-push.legacy").exists()
            if not beside_native and has_other_unpushed_branches(repo, update.local_id):
                notices.append(_ONE_REF)
            yield from pushed_changes(repo, name, [update], settings, _owed(repo, notices))
        elif revisions := _framework_range():
            yield scopes.commit_range(repo, revisions)
        elif os.environ.get("CI"):
            notices.append(_NO_REFS)
            yield scopes.staged(repo)
        else:
            yield next_push(repo, settings, owed=owed_trees(repo))

    return _run("pre-push", changes, flags, stop_at_failure=False)


@command.command("post-commit")
def post_commit() -> None:
    """Queue a background review of what the next push would send."""
    if not skip_reason():
        repo = Repo()
        Queue(repo).add(current_branch(repo))


@command.command("agent", context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def agent(arguments: tuple[str, ...]) -> None:
    """Serve a Claude Code or Codex hook event, given as JSON on stdin."""
    from crossreview_hooks.commands.hook_agent import serve

    serve(arguments)


def _run(origin: str, changes: Changes, flags: dict[str, Any], stop_at_failure: bool = True) -> int:
    settings = Settings()
    try:
        repo = Repo()
        settings = settings_unless_skipped(repo, **flags)
        deadline = time.monotonic() + (min(settings.wait, AGENT_WAIT) if under_agent() else settings.wait)
        notices = Queue(repo).take_error()
        codes = []
        for change in changes(repo, settings, notices):
            job = make_job(repo, change, settings, origin=origin, skip_reason=skip_reason(), notices=notices)
            codes.append(deliver(repo, run_job(repo, job, wait=max(deadline - time.monotonic(), 0)), err=True))
            if codes[-1] and stop_at_failure:
                break
        return min(filter(None, codes), default=0)
    except Exception as error:  # even a bug of ours must honour a skip and `on_error`
        code = 2 if isinstance(error, UsageError) else exit_code("UNREVIEWED", settings)
        lines = [describe(error)]
        if skip_reason():
            code = 0
            lines.append("Going ahead as you asked. The skip was not recorded, and the secret scan did not finish.")
        elif code:
            lines += ["To go ahead without the review:", f"  {skip_command(origin)}"]
        terminal.show("\n".join([*lines, "VERDICT: UNREVIEWED"]), err=True)
        return code


def _owed(repo: Repo, notices: list[str]) -> set[str]:
    def read(ledger: Ledger) -> set[str]:
        notices.extend(filter(None, [ledger.notice]))
        return ledger.owed()

    return set() if skip_reason() else with_ledger(repo.state_dir, read)


def _framework_range() -> str | None:
    start, end = os.environ.get("PRE_COMMIT_FROM_REF"), os.environ.get("PRE_COMMIT_TO_REF")
    return f"{start}..{end}" if start and end else None


def _framework_update(repo: Repo) -> Update:
    """The one ref that pre-commit and prek pass on. They give no ids when the push includes the root commit."""
    local, remote = (os.environ.get(f"PRE_COMMIT_{side}_BRANCH", "HEAD") for side in ("LOCAL", "REMOTE"))
    (tip,) = resolve(repo, os.environ.get("PRE_COMMIT_TO_REF") or local)
    if not tip:
        raise CrossreviewError(f"cannot tell what is being pushed: `{local}` names no commit")
    return Update(local, tip, remote, os.environ.get("PRE_COMMIT_FROM_REF") or "0" * len(tip))
