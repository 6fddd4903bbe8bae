import json
import re
import shlex
from fnmatch import fnmatch

import click
import pytest
import yaml

from crossreview_hooks import __version__
from crossreview_hooks.agents.events import TIMEOUT
from crossreview_hooks.commands.main import cli
from tests.support.project import CHECKOUT

NAMES = ("build", "ctx", "devil", "grill", "ship")


def skill(name):
    _, front, body = (CHECKOUT / "skills" / name / "SKILL.md").read_text().split("---\n", 2)
    return yaml.safe_load(front), body


def context_for(words):
    """With its parents, as in a real run: a command keeps the help option of the first context that it is given."""
    context = click.Context(cli, **cli.context_settings)
    while isinstance(context.command, click.Group) and words and words[0] != "*":
        name = words.pop(0)
        command = context.command.get_command(context, name)
        assert command, f"there is no command {name}"
        context = click.Context(command, context, **command.context_settings)
    return context


def flags_of(command):
    return {flag for parameter in command.params for flag in parameter.opts}


@pytest.mark.parametrize("name", NAMES)
def test_a_skill_names_only_what_exists(name):
    front, body = skill(name)
    assert (front["name"], bool(front["description"])) == (name, True)
    calls = re.findall(r"[`(]crossreview ([^`)]+)", f"{front['allowed-tools']} {body}")
    known = {"--fresh"} & flags_of(context_for(["review"]).command)
    for call in calls:
        words = shlex.split(call)
        context = context_for(words)
        known |= flags_of(context.command)
        if "*" not in words:
            context.command.make_parser(context).parse_args(words)
    assert calls
    assert set(re.findall(r"--[a-z-]+", front["argument-hint"])) | set(re.findall(r"`(--[a-z-]+)", body)) <= known


@pytest.mark.parametrize("name", NAMES)
def test_a_skill_approves_nothing_that_is_the_persons_to_decide(name):
    approved = re.findall(r"Bash(?:\(([^)]*)\))?", skill(name)[0]["allowed-tools"])
    for command in ("crossreview dismiss 7f3a9c", "crossreview ship --create", "crossreview uninstall", "git push"):
        assert not any(fnmatch(command, pattern or "*") for pattern in approved)


def test_the_manifests_agree_with_the_package():
    for folder in (".claude-plugin", ".codex-plugin"):
        assert json.loads((CHECKOUT / folder / "plugin.json").read_text())["version"] == __version__
    events = json.loads((CHECKOUT / "hooks/hooks.json").read_text())["hooks"]
    assert {hook["timeout"] for groups in events.values() for hook in groups[0]["hooks"]} == {TIMEOUT}
