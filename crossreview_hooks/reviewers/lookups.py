"""Give a client program our tools for one call, and tell what came of a reviewer's look-ups."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from crossreview_hooks.records import Usage
from crossreview_hooks.reviewers.base import Answer, ReviewerError, ShowActivity, failure
from crossreview_hooks.text import plural
from crossreview_hooks.view.server import ToolServer
from crossreview_hooks.view.tools import MAX_LOOKUPS, Toolbox
from crossreview_hooks.view.view import View

# Past its limit a model is told to answer. One that goes on asking would spend the user's quota until the deadline.
_MAX_ATTEMPTS = MAX_LOOKUPS + 50


class Served(NamedTuple):
    server: ToolServer
    command: list[str]  # for the client's MCP configuration


@contextmanager
def serving(view: View | None, progress: ShowActivity) -> Iterator[Served | None]:
    if view is None:
        yield None
        return
    server = ToolServer(Toolbox(view, progress))
    with server.running() as command, counting(server.toolbox):
        yield Served(server, command)


@contextmanager
def counting(toolbox: Toolbox | None) -> Iterator[None]:
    """A call that fails has made its look-ups too."""
    try:
        yield
    except ReviewerError as error:
        if toolbox:
            error.usage += Usage(lookups=toolbox.lookups, failed_lookups=toolbox.lookups - toolbox.answered)
        raise


def check_attempts(who: str, attempts: int) -> None:
    """`attempts` are the calls of any tool, even one that does not exist."""
    if attempts > _MAX_ATTEMPTS:
        raise failure(who, "refusal", f"the model went on calling tools after its {MAX_LOOKUPS} look-ups.")


def tools_dropped(who: str, why: str) -> str:
    return f"{who} dropped crossreview's read tools ({why}), so it could not read files and saw only the diff."


def with_lookups(answer: Answer, toolbox: Toolbox, attempts: int = 0) -> Answer:
    """`attempts` are the calls that the client reported. It may have rejected some before they reached us."""
    lookups = max(attempts, toolbox.lookups)
    notes = list(answer.reviewer.notes)
    if lookups and not toolbox.answered:
        notes.append(
            f"Every look-up that {answer.reviewer.name} made with its read tools failed, so it saw only the diff."
        )
    if toolbox.not_searched:
        files = plural(toolbox.not_searched, "file")
        notes.append(f"The reviewer's searches left out {files} that this partial clone has not downloaded.")
    return replace(
        answer,
        usage=replace(answer.usage, lookups=lookups, failed_lookups=lookups - toolbox.answered),
        reviewer=replace(answer.reviewer, notes=tuple(notes)),
    )
