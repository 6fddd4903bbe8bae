"""What the search for related code is given, and what it returns."""

from collections.abc import Callable

from msgspec import Struct

from crossreview_hooks.ledger.links import SeenLines


class RelatedCode(Struct, frozen=True, kw_only=True):
    """For one part. `seen` is what a thread has been shown once it has had the text, and the part's diff."""

    text: str = ""
    seen: tuple[SeenLines, ...] = ()
    text_if_resumed: str = ""  # only what the earlier round's thread lacks
    seen_if_resumed: tuple[SeenLines, ...] = ()


class Limits(Struct, frozen=True, kw_only=True):
    most_bytes: int  # for each part
    seconds: float  # for all of the work
    may_quote: Callable[[str], bool]  # by its path
    is_cancelled: Callable[[], bool]
