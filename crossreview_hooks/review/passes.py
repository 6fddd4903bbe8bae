"""A pass: one question to one reviewer."""

from collections.abc import Hashable
from typing import Literal

from msgspec import Struct


class Pass(Struct, frozen=True, kw_only=True):
    title: str  # for progress, such as "part 2 of 3, Security"
    reviewer: str
    instructions: str
    opening: str  # the prompt for a new thread
    follow_up: str = ""  # the prompt for a thread that has seen the change
    lane: Hashable  # the passes of one lane run in order, on one thread
    thread: str | None = None  # an earlier round's thread, for a lane's first pass
    # "findings" and "dispute" get a Reply; only a dispute may say REVISE without a finding. "text" gets prose.
    expects: Literal["findings", "dispute", "text"] = "findings"
    voice: str = ""  # who speaks, in a council
    subject: str = ""
    part: int = 0
    gates: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()  # ids of the findings that it is asked to judge
