"""Who sits on a council. Members answer side by side; then two devils attack what they concluded."""

from msgspec import Struct

from crossreview_hooks.review.texts import prompt_text
from crossreview_hooks.settings.model import Settings

_VIEWPOINTS = ("attacker", "operator", "maintainer")
_DEVILS = ("technique", "premises")


class Seat(Struct, frozen=True):
    reviewer: str
    voice: str = ""
    brief: str = ""  # added to the task


def members(settings: Settings, reviewer: str) -> list[Seat]:
    """The configured models or, short of two, one model from three viewpoints."""
    models = list(dict.fromkeys(settings.council)) or [reviewer]
    if len(models) > 1:
        return [Seat(model, model) for model in models]
    return [Seat(models[0], f"{models[0]} as {name}", prompt_text(f"viewpoint_{name}")) for name in _VIEWPOINTS]


def devils(answered: list[str]) -> list[Seat]:
    """Seated with reviewers that have just answered, so that one outage is not reported three times."""
    return [
        Seat(answered[number % len(answered)], f"devil on {name}", prompt_text(f"devil_{name}"))
        for number, name in enumerate(_DEVILS)
    ]
