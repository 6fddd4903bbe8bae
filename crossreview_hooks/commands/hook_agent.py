"""`crossreview hook agent`: it always exits 0, as an agent takes exit code 2 for a block."""

import json
import os
import sys
from pathlib import Path

from crossreview_hooks.agents import gate, memory
from crossreview_hooks.agents.events import Answer, Event, as_document, parse_event
from crossreview_hooks.agents.feedback import clipped
from crossreview_hooks.agents.optin import AGENTS, read_opt_in
from crossreview_hooks.change.git import Repo
from crossreview_hooks.commands.running import settings_unless_skipped, skip_reason
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.reviewers.choice import inside_reviewer
from crossreview_hooks.text import one_line


def serve(arguments: tuple[str, ...]) -> None:
    """The one optional argument names the agent. The plugin serves both, and leaves that to the event."""
    if inside_reviewer():
        return
    event = None
    try:
        if arguments not in [(), *((agent,) for agent in AGENTS)] or sys.stdin.isatty():
            raise UsageError(f"`hook agent [{'|'.join(AGENTS)}]` takes an agent's hook event on stdin")
        event = parse_event(sys.stdin.buffer.read())
        answer = _answer(event, arguments)
    except Exception as error:
        from crossreview_hooks.privacy.mask import mask_text

        cause = str(error) if isinstance(error, CrossreviewError | OSError) else f"internal error: {error!r}"
        answer = Answer(clipped(f"crossreview: UNREVIEWED, and the agent goes on: {one_line(mask_text(cause))}", 2000))
    if answer:
        sys.stdout.write(json.dumps(as_document(answer, event)) + "\n")


def _answer(event: Event, arguments: tuple[str, ...]) -> Answer | None:
    if not (event.stopping or event.leaving_plan_mode):
        return None
    agent = next((agent for agent in AGENTS if agent in arguments), event.agent)
    # The agent's shell may have left the project.
    for directory in filter(None, (event.cwd, os.environ.get("CLAUDE_PROJECT_DIR"))):
        if (repo := _repository(Path(directory))) and (opt_in := read_opt_in(repo, agent)):
            with memory.sole_handler(repo, event) as sole:
                return (
                    gate.judge(repo, settings_unless_skipped(repo), event, agent, opt_in, skip_reason())
                    if sole
                    else None
                )
    return None


def _repository(directory: Path) -> Repo | None:
    try:
        repo = Repo(directory) if directory.is_dir() else None
    except UsageError:
        return None
    # Tracked files can pose as a bare repository, opt-in and all, but only to someone who stands inside it.
    return None if not repo or directory.resolve().is_relative_to(repo.git_dir.resolve()) else repo
