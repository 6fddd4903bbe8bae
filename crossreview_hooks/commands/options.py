"""Options that several commands share."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from crossreview_hooks.report.formats import FORMATS

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def format_option(*names: str) -> Callable[[F], F]:
    choice = click.Choice(names or FORMATS, case_sensitive=False)
    return click.option("--format", "output", type=choice, default="text", help="The form of the output.")


base_option = click.option("--base", metavar="REF", help="What the branch is compared with.")
policy_option = click.option("--policy-from", metavar="REF", help="Take .crossreview.yaml from this trusted revision.")


# Named as the settings that they override.
setting_options = together(
    click.option("--mode", type=click.Choice(["block", "warn"], case_sensitive=False), help="`warn` always exits 0."),
    click.option("--reviewer", metavar="NAME", help="A provider, or provider/model."),
    click.option("--timeout", metavar="S", type=float, help="Seconds for one reviewer call."),
    policy_option,
)

rounds_option = click.option(
    "--rounds", "max_rounds", type=click.IntRange(min=1), metavar="N", help="Rounds before DEADLOCK."
)
plan_option = click.option(
    "--plan", type=click.Path(path_type=Path), metavar="FILE", help="Also check that the code follows this plan."
)

round_options = together(
    click.option("--council", is_flag=True, help="Ask several reviewers, then have their answers challenged."),
    click.option("--focus", metavar="TEXT", default="", help="What the reviewer should look at hardest."),
    click.option(
        "--respond", "response", metavar="TEXT", default="", help="Reply to the open findings. This uses a round."
    ),
    click.option(
        "--finding", "finding_ids", metavar="ID", multiple=True, help="The finding to reply to. May be repeated."
    ),
    click.option("--fresh", is_flag=True, help="Count rounds from 1 again. Open findings are kept."),
    click.option("--show-prompt", is_flag=True, help="Print what would be sent, and send nothing."),
)


def to_be_repeated(flags: Mapping[str, Any]) -> tuple[str, ...]:
    """The options without which the next round would be another review. A variable may be gone by then."""
    reviewer = flags.get("reviewer") or os.environ.get("CROSSREVIEW_REVIEWER", "")
    words = []
    if reviewer and reviewer != "none" and "," not in reviewer and not reviewer.startswith("["):
        words += ["--reviewer", reviewer]
    if flags.get("policy_from"):
        words += ["--policy-from", flags["policy_from"]]
    if flags.get("max_rounds"):
        words += ["--rounds", str(flags["max_rounds"])]
    return tuple(words)
