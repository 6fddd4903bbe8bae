"""`crossreview doctor`"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import click

from crossreview_hooks.agents.optin import AGENTS
from crossreview_hooks.change.repo import enter_repo
from crossreview_hooks.commands import terminal
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.errors import CrossreviewError
from crossreview_hooks.install import doctor
from crossreview_hooks.install.doctor import Check, guarded
from crossreview_hooks.install.live_check import check_live
from crossreview_hooks.text import one_line, plural

_TONES = {"ok": "clean", "note": "findings", "FAIL": "high"}


@click.command()
@click.option("--live", is_flag=True, help="Also spend one real review on a built-in flawed change.")
@click.option("--reviewer", metavar="NAME", help="Check this reviewer, in place of the configured one.")
def command(live: bool, reviewer: str | None) -> int:
    """Check the whole set-up. Only --live makes a model request.

    Exits 3 if something must be fixed.
    """
    failures = 0
    for check in _checks(live, reviewer):
        _show(check)
        if check.status == "FAIL":
            failures += 1
    if failures:
        terminal.show(f"\n{plural(failures, 'problem')} to fix.")
        return 3
    terminal.show("\nReady.")
    return 0


def _show(check: Check) -> None:
    look = terminal.look()
    lines = look.hang(f"{check.status:<5} {check.name:<13} ", one_line(check.detail))
    lines[0] = look.paint(check.status, _TONES[check.status]) + lines[0].removeprefix(check.status)
    for step in map(one_line, check.steps):
        if step.startswith(" "):  # it is to be copied, so it is never wrapped
            lines.append(f"      {step}")
        elif step:
            lines += look.hang("      ", step)
    terminal.show("\n".join(lines))


def _checks(live: bool, reviewer: str | None) -> Iterator[Check]:
    yield from guarded("git", doctor.check_git)
    repo = settings = None
    try:
        repo = enter_repo()
    except CrossreviewError as error:
        yield Check("repository", "FAIL", str(error), ["Run it in the repository that you want reviewed."])
    yield from guarded("settings", partial(doctor.check_settings, repo))
    with suppress(CrossreviewError, OSError):  # told just above
        settings = load_settings(repo, reviewer=reviewer)
    if settings:
        yield from guarded("reviewer", partial(doctor.check_reviewers, repo, settings))
    else:
        yield Check("reviewer", "note", "not checked, as the settings cannot be read")
    yield from guarded("secret scan", doctor.check_scanner)
    if repo and settings:
        yield from guarded("trunk", partial(doctor.check_trunk, repo, settings))
    if repo:
        yield from guarded("hooks", partial(doctor.check_git_hooks, repo))
        for agent in AGENTS:
            yield from guarded(f"{agent} hooks", partial(doctor.check_agent, repo, agent))
        yield from guarded("ledger", partial(doctor.check_ledger, repo))
        if settings:
            yield from guarded("background", partial(doctor.check_background, repo, settings))
        with suppress(CrossreviewError, OSError):  # a ledger that cannot be read is told above
            yield from doctor.check_last_review(repo)
    if live and repo and settings:
        yield from guarded("live", partial(check_live, repo, settings))
