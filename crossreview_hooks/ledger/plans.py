"""What the ledger keeps of a plan. One file holds many plans in its time, so each is known by its task."""

from msgspec import Struct


class PlanRecord(Struct, frozen=True, kw_only=True):
    path: str
    task: str  # an id
    text: str  # as it was last reviewed, masked
    approved_text: str = ""  # masked
    approved_blob: str = ""
    approved_at: str = ""  # the commit that was checked out then
    branch: str | None = None  # on which it was last reviewed, or had code held against it
    shipped_blob: str = ""  # the text with which that branch was shipped
    is_finished: bool = False  # `plan --init` has replaced it
