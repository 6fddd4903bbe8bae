"""The roles in a council. Its members answer side by side, and then two devils challenge what they concluded."""

from msgspec import Struct

from crossreview_hooks.config.model import Settings
from crossreview_hooks.review.sections import prompt_text

_VIEWPOINTS = ("attacker", "operator", "maintainer")
_DEVILS = ("technique", "premises")


class Role(Struct, frozen=True):
    reviewer: str
    label: str = ""  # who speaks, where there are several
    brief: str = ""  # added to the task


def members(settings: Settings, reviewer: str) -> list[Role]:
    """The configured models or, short of two, one model from three viewpoints."""
    models = list(dict.fromkeys(settings.council)) or [reviewer]
    if len(models) > 1:
        return [Role(model, label=model) for model in models]
    return [Role(models[0], f"{models[0]} as {name}", prompt_text(f"viewpoint_{name}")) for name in _VIEWPOINTS]


def devils(answered: list[str]) -> list[Role]:
    """Played by reviewers that have just answered, so that one outage is not reported three times."""
    roles = []
    for number, name in enumerate(_DEVILS):
        reviewer = answered[number % len(answered)]
        roles.append(Role(reviewer, f"devil on {name}", prompt_text(f"devil_{name}")))
    return roles
