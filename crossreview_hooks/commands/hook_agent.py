"""`crossreview hook agent`: it always exits 0, as an agent takes exit code 2 for a block."""

import json
import os
import sys
from pathlib import Path

from crossreview_hooks.agents.events import Event, HookAnswer, as_document, parse_event
from crossreview_hooks.agents.feedback import clipped
from crossreview_hooks.agents.hook import judge, sole_handler
from crossreview_hooks.agents.optin import AGENTS, Agent, read_opt_in
from crossreview_hooks.change.repo import Repo, enter_repo
from crossreview_hooks.commands.running import settings_unless_skipped, skip_reason
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.privacy.mask import mask_record
from crossreview_hooks.reviewers.environment import inside_reviewer
from crossreview_hooks.text import one_line


def serve(arguments: tuple[str, ...]) -> None:
    """The one optional argument names the agent. The plugin serves both, and leaves that to the event."""
    if inside_reviewer():
        return
    event = None
    try:
        named = next((agent for agent in AGENTS if arguments == (agent,)), None)
        if (arguments and not named) or sys.stdin.isatty():
            raise UsageError(f"`hook agent [{'|'.join(AGENTS)}]` takes an agent's hook event on stdin")
        event = parse_event(sys.stdin.buffer.read())
        answer = _answer(event, named or event.agent)
    except Exception as error:
        cause = f"internal error: {error!r}"
        if isinstance(error, CrossreviewError | OSError):
            cause = str(error)
        answer = HookAnswer(clipped(f"crossreview: UNREVIEWED, and the agent goes on: {one_line(cause)}", 2000))
    if answer:
        sys.stdout.write(json.dumps(mask_record(as_document(answer, event))) + "\n")


def _answer(event: Event, agent: Agent) -> HookAnswer | None:
    if not (event.stopping or event.leaving_plan_mode):
        return None
    # The agent's shell may have left the project.
    for directory in filter(None, (event.cwd, os.environ.get("CLAUDE_PROJECT_DIR"))):
        repo = _repository(Path(directory))
        if not repo:
            continue
        opt_in = read_opt_in(repo, agent)
        if not opt_in:
            continue
        with sole_handler(repo, event) as sole:
            if not sole:
                return None
            return judge(repo, settings_unless_skipped(repo), event, agent, opt_in, skip_reason())
    return None


def _repository(directory: Path) -> Repo | None:
    if not directory.is_dir():
        return None
    try:
        repo = enter_repo(directory)
    except UsageError:
        return None
    if repo.is_in_git_dir(directory):
        return None
    return repo
