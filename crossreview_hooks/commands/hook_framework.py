"""A hook under pre-commit or prek, which stash unstaged edits and pass on only one ref of a push.

So the id puts a `<hook>.legacy` script in place. From then on the framework starts us twice: through that script,
which reviews, and as the id, which repeats the outcome. Until then, the id does what it safely can by itself.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from crossreview_hooks.change.destination import Update
from crossreview_hooks.change.hooks import upload_lfs_objects, uses_lfs
from crossreview_hooks.change.index import edited_tree, staged_tree
from crossreview_hooks.change.push_command import all_updates
from crossreview_hooks.change.refs import resolve
from crossreview_hooks.change.repo import Repo, enter_repo, open_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.commands.hook_reports import HookOutcome
from crossreview_hooks.commands.options import setting_options
from crossreview_hooks.commands.running import settings_unless_skipped
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.install import framework, legacy, lfs
from crossreview_hooks.install.framework import HookCall, HookRun
from crossreview_hooks.install.framework_config import FrameworkEntry, find_entries, find_entries_below
from crossreview_hooks.reviewers.environment import in_ci
from crossreview_hooks.text import visible

Review = Callable[[Repo, HookCall], int]
_NO_ENTRY = "none"  # stands for the environment of an id that cannot be found in the configuration
_HIDDEN_REFS = "The framework shows only one ref of a push, and this one may have more."
_NAME_THE_REFS = "Name each ref, as in `git push origin a b`, or run `crossreview install`."
_UPLOAD_UNDER_STASH = "Git LFS would have to upload while the framework has your unstaged edits stashed."
_PUSH_AGAIN = "Push again: a hook that runs before the framework is now in place."


def run_as_legacy_script(call: HookCall, review: Callable[[Repo, HookCall], HookOutcome], for_id: str | None) -> int:
    """`for_id` is the environment of the id that wrote the script. One from `install` reviews whatever is listed."""
    run = framework.hook_run()
    if not run:
        if for_id:
            return 0
        return review(enter_repo(), call).exit_code

    entry = _only_entry(run, call.hook)
    flags = None
    if entry and entry.command and run.runs(entry.names) and for_id in (None, entry.environment):
        flags = _parse_flags(entry.command.arguments)
        os.environ.update(entry.command.variables)
    if flags is None and for_id:
        if entry and for_id == entry.environment and not entry.names.isdisjoint(run.skipped):
            review(enter_repo(), replace(call, skipped_by=f"SKIP={','.join(run.skipped)}"))
        legacy.leave_note(run, legacy.Note(call.refs))
        return 0

    repo = enter_repo()
    call = replace(call, flags=flags or call.flags)
    code, ending = review(repo, call)
    tree = None
    if call.hook == "pre-commit" and code == 0:
        tree = staged_tree(repo)
    legacy.leave_note(run, legacy.Note(call.refs, call.flags, code, tree, ending))
    return code


def run_as_id(call: HookCall, review: Review) -> int:
    run = framework.hook_run()
    if run and run.hook == "pre-push":
        return _push(run, replace(call, hook="pre-push"), review)
    if run and run.hook == call.hook:
        return _commit(run, call, review)
    if run and run.hook == "pre-merge-commit":
        terminal.show("Git made this merge by itself, so it holds nothing new to review.", err=True)
        return 0
    if run:  # a stage for which we have no script
        return review(enter_repo(), call)
    return _by_hand(call, review)


def prepare_for_push(repo: Repo) -> None:
    """For the post-commit id. It never waits, so it needs no script of its own."""
    run = framework.hook_run()
    if run:
        _place_scripts(repo, run)


def _place_scripts(repo: Repo, run: HookRun) -> bool:
    """True if the script will do the review at this hook's next run."""
    if not run.directory:
        return False
    entry = _only_entry(run, run.hook)
    environment = entry.environment if entry else _NO_ENTRY
    understood = bool(entry and entry.command)

    placed = False
    if run.hook == "pre-push":  # even if it cannot review, it can note the refs
        placed = legacy.place(repo, run.directory, "pre-push", environment)
    if run.hook == "pre-commit" and understood:
        placed = legacy.place(repo, run.directory, "pre-commit", environment)
    if run.hook != "pre-push":
        # A commit usually comes before the first push, which then finds its script ready.
        push_entry = _only_entry(run, "pre-push")
        if push_entry and push_entry.environment == environment:
            legacy.place(repo, run.directory, "pre-push", environment)
    return placed and understood


def _commit(run: HookRun, call: HookCall, review: Review) -> int:
    repo = enter_repo()
    reviews_next_time = _place_scripts(repo, run)
    note = legacy.read_note(run)
    # A formatter that ran in between may have staged more.
    if note and note.settles(call) and (note.exit_code or note.staged_tree == staged_tree(repo)):
        return _repeat(note)
    return review(repo, _insisting(call, reviews_next_time))


def _push(run: HookRun, call: HookCall, review: Review) -> int:
    note = legacy.read_note(run)
    if note and note.settles(call):
        if run.script and legacy.is_stale(run.script):
            _place_scripts(enter_repo(), run)
        return _repeat(note)

    repo = enter_repo()
    has_uploaded = bool(run.script and lfs.may_upload(run.script))
    reviews_next_time = _place_scripts(repo, run)
    call = _insisting(_with_remote(call), reviews_next_time)
    if note:
        return review(repo, replace(call, refs=note.refs))

    # No script of ours has run, so the refs and the upload are the id's to see to.
    has_script = bool(run.script and legacy.is_in_place(run.script))
    must_upload = has_script and not has_uploaded and uses_lfs(repo)
    if must_upload and framework.endangers_edits():
        return _turn_away(_UPLOAD_UNDER_STASH, _PUSH_AGAIN)

    shown = _shown_update(repo)
    arguments = framework.push_arguments()
    updates = None
    if arguments is not None:
        updates = all_updates(repo, call.remote, arguments, shown)
    if updates is None:
        if settings_unless_skipped(repo, **call.flags).mode != "warn":
            if has_script and not in_ci():
                return _turn_away(_HIDDEN_REFS, _PUSH_AGAIN)
            return _turn_away(_HIDDEN_REFS, _NAME_THE_REFS)
        updates = _only(shown)

    call = replace(call, refs=_as_input(updates))
    code = review(repo, call)
    if code == 0 and must_upload:
        upload_lfs_objects(repo, call.remote, call.url, call.refs)
    return code


def _by_hand(call: HookCall, review: Review) -> int:
    repo = enter_repo()
    if call.remote or call.refs or repo.committing:  # a native hook, under a git that one of the framework's hooks ran
        return review(repo, call)
    if call.hook == "pre-push" and os.environ.get("PRE_COMMIT_REMOTE_NAME"):
        updates = _only(_shown_update(repo))
        return review(repo, replace(_with_remote(call), refs=_as_input(updates)))

    named = framework.named_files()
    # Under a stash, or in CI, what differs from the index was written by a tool.
    if framework.given_range() or framework.endangers_edits() or (in_ci() and not named):
        return review(repo, call)
    edited = edited_tree(repo, named)
    if edited != staged_tree(repo):
        call = replace(call, edited_tree=edited)
    return review(repo, call)


def _only_entry(run: HookRun, hook: str) -> FrameworkEntry | None:
    entries = find_entries(hook, Path.cwd(), run.config)
    if not entries and "PREK_RUNNING_LEGACY" in os.environ:  # that runs at the root, and an id in its own project
        entries = find_entries_below(hook, open_repo())
    if len(entries) == 1:
        return entries[0]
    return None


def _parse_flags(arguments: list[str]) -> dict[str, Any] | None:
    """None if they are faulty, which the id will report."""
    parser = setting_options(click.Command("hook", add_help_option=False))
    try:
        return parser.make_context("hook", list(arguments)).params
    except click.UsageError:
        return None


def _insisting(call: HookCall, reviews_next_time: bool) -> HookCall:
    """`on_error` lets work pass when the reviewer fails. It must not when a second try would simply get a verdict."""
    if reviews_next_time and framework.endangers_edits():
        return replace(call, flags=call.flags | {"on_error": "block"})
    return call


def _repeat(note: legacy.Note) -> int:
    terminal.show("It ran before the other hooks, so any report is above.", err=True)
    if note.ending:
        terminal.show_verbatim(note.ending, err=True)
    return note.exit_code


def _turn_away(reason: str, remedy: str) -> int:
    terminal.show(f"{reason}\n{remedy}\nVERDICT: UNREVIEWED", err=True)
    return 3


def _with_remote(call: HookCall) -> HookCall:
    remote = os.environ.get("PRE_COMMIT_REMOTE_NAME", "")
    return replace(call, remote=remote, url=os.environ.get("PRE_COMMIT_REMOTE_URL", ""))


def _shown_update(repo: Repo) -> Update:
    """The one ref that the framework passes on. It gives no ids when the push includes the root commit."""
    local_ref = os.environ.get("PRE_COMMIT_LOCAL_BRANCH", "HEAD")
    remote_ref = os.environ.get("PRE_COMMIT_REMOTE_BRANCH", "HEAD")
    after = os.environ.get("PRE_COMMIT_TO_REF") or local_ref
    before = os.environ.get("PRE_COMMIT_FROM_REF", "")
    local_id, remote_id = resolve(repo, after, before)
    if not local_id:
        raise CrossreviewError(f"cannot tell what is being pushed: `{local_ref}` names no commit")
    return Update(local_ref, local_id, remote_ref, remote_id or "0" * len(local_id))


def _only(shown: Update) -> list[Update]:
    terminal.show(visible(f"{_HIDDEN_REFS} Only {shown.remote_ref} is reviewed."), err=True)
    return [shown]


def _as_input(updates: list[Update]) -> str:
    """As git gives them to a pre-push hook."""
    return "".join(f"{one.local_ref} {one.local_id} {one.remote_ref} {one.remote_id}\n" for one in updates)
