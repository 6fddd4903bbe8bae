"""The shape of a gate, in the catalogue and under `gates:` alike."""

from msgspec import Struct


class GateSettings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    guidance: str = ""
