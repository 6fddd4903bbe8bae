"""`crossreview ask`: a second opinion from a shell."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path

import click

from crossreview_hooks.advisor.ask import choose_advisor, file_section, gather, question_section
from crossreview_hooks.advisor.config import load_config
from crossreview_hooks.advisor.shareable import Workspace, open_workspace, without_private_files
from crossreview_hooks.change.repo import forget_git_variables
from crossreview_hooks.commands import terminal
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.jobs.client import GRACE_SECONDS
from crossreview_hooks.records import Progress
from crossreview_hooks.review.calls import Watcher
from crossreview_hooks.system.paths import piped_input
from crossreview_hooks.system.process import time_limit
from crossreview_hooks.text import one_line, plural

MAX_FILES_CHARS = 800_000  # Codex takes a million in all
_INPUT_WAIT = 5  # seconds; some programs hand on a pipe that they never write to or close


@click.command("ask")
@click.argument("question")
@click.option("--file", "files", multiple=True, type=Path, metavar="FILE", help="Send this file too, masked.")
@click.option("--reviewer", metavar="NAME", help="`provider` or `provider/model`.")
@click.option("--council", is_flag=True, help="Ask several models, then have their answers challenged.")
@click.option("--timeout", type=float, metavar="S", help="Seconds for one call.")
def command(question: str, files: tuple[Path, ...], reviewer: str | None, council: bool, timeout: float | None) -> int:
    """Ask another model for a second opinion.

    What is piped in is sent too, masked: git diff | crossreview ask "Is this safe?"
    """
    workspace = open_workspace(timeout=timeout)
    forget_git_variables()
    advisor = choose_advisor(workspace, load_config(), spec=reviewer)
    with _time_to_mask(workspace):
        sections = _file_sections(workspace, files)
    sections += [*_input_sections(workspace), question_section(question)]
    if advisor.notice and not council:
        terminal.show(one_line(advisor.notice), err=True)
    opinions = gather(sections, advisor, workspace.view(), council=council, watcher=Watcher(_show_progress))
    for note in dict.fromkeys(note for opinion in opinions for note in opinion.notes):
        terminal.show(one_line(note), err=True)
    if council:
        terminal.show("\n\n".join(f"## {one_line(opinion.label)}\n\n{opinion}" for opinion in opinions))
    elif opinions[0].failure:
        raise CrossreviewError(opinions[0].failure)
    else:
        terminal.show(opinions[0].text)
    if any(opinion.failure for opinion in opinions):
        return 3
    return 0


def _file_sections(workspace: Workspace, files: tuple[Path, ...]) -> list[str]:
    sections = []
    size = 0
    for path in dict.fromkeys(files):
        text = workspace.read(path)
        size += len(text)
        if size > MAX_FILES_CHARS:
            raise UsageError(f"the files hold more than the limit of {MAX_FILES_CHARS:,} characters")
        sections.append(file_section(str(path), text))
    return sections


def _input_sections(workspace: Workspace) -> list[str]:
    data = piped_input(MAX_FILES_CHARS + 1, _INPUT_WAIT)
    if data is None:
        terminal.show(f"Nothing came on standard input within {_INPUT_WAIT} s, so it is not sent.", err=True)
        return []
    if len(data) > MAX_FILES_CHARS:
        raise UsageError(f"standard input holds more than the limit of {MAX_FILES_CHARS:,} bytes")
    if not data.strip():
        return []
    text, left_out = without_private_files(data, workspace)
    if left_out:
        terminal.show(f"Left out of the input: {plural(left_out, 'part')} on credential or withheld files.", err=True)
    with _time_to_mask(workspace):
        return [file_section("standard input", text)]


def _time_to_mask(workspace: Workspace) -> AbstractContextManager[None]:
    return time_limit(workspace.settings.timeout + GRACE_SECONDS)


def _show_progress(news: Progress) -> None:
    if sys.stderr.isatty():
        terminal.show(one_line(news.text), err=True)
