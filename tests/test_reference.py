"""What is generated from the program: the reference pages, the settings' schema and shell completion."""

import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext

import pytest
import yaml
from jsonschema import Draft7Validator

from crossreview_hooks.commands.main import COMMANDS, cli
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.config.schema import policy_schema
from crossreview_hooks.errors import UsageError
from crossreview_hooks.ledger.schema import FORMAT_VERSION
from crossreview_hooks.records import FileResult, Finding, GateResult, Report
from scripts.reference import generated
from tests.support.project import CHECKOUT

ACCEPTED = [
    "",
    "mode: warn\nblock-on: low\nbase: 2024\ntimeout: 0.5\nwait:\n",
    "reviewer: codex\nexclude: '*.lock'\nwithhold: [a, b]",
    "reviewer: off\nchain: off\nreasoning: 'no'\nbackground: 'off'",
    "gates:",
    "gates: {always: [logic], never: 'test, flow'}",
    "gates: {performance: never, test: off, logic: always, flow: }",
    "gates: {auth: {always: 'src/**', never: [a], guidance: [One., Two.], triggers: 'login\\('}}",
    "gates: {money: {checklist: Cents., step: Logic, triggers: [x, {words: pay*, kinds: code, lines: added}]}}",
]
REFUSED = [
    "- mode",
    "moed: warn",
    "mode: loud",
    "max-rounds: 0",
    "timeout: 0",
    "reviewer: []",
    "providers: {mine: {base_url: x}}",
    "gates: {logic: sometimes}",
    "gates: {logic: {guidanse: x}}",
    "gates: {logic: {triggers: [{kinds: [poem]}]}}",
]


def test_generated_files_are_up_to_date():
    # In a process of its own: click caches a command's help option from its first caller, which may be another test.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        texts = fresh.submit(generated).result()
    stale = [path.name for path, text in texts.items() if path.read_text("utf-8") != text]
    assert not stale, "Run: python scripts/reference.py"


def test_the_list_of_commands_quotes_each_ones_own_help():
    assert {name: cli.get_command(None, name).get_short_help_str(200) for name in COMMANDS} == COMMANDS


def test_the_schema_and_the_loader_agree(project, repo):
    Draft7Validator.check_schema(policy_schema())
    for text in ACCEPTED + REFUSED:
        project.write({".crossreview.yaml": text})
        with nullcontext() if text in ACCEPTED else pytest.raises(UsageError):
            load_settings(repo)
        assert Draft7Validator(policy_schema()).is_valid(yaml.safe_load(text)) == (text in ACCEPTED), text


def test_the_manuals_example_is_valid():
    manual = (CHECKOUT / "docs/configuration.md").read_text()
    example = manual.partition("```yaml\n")[2].partition("```")[0]
    Draft7Validator(policy_schema()).validate(yaml.safe_load(example))


def test_the_command_prints_the_checked_schema(project):
    assert project.at(project.home).crossreview("schema").stdout == (CHECKOUT / "crossreview.schema.json").read_text()


def test_bash_completes_commands_and_values(project):
    script = """
        eval "$(crossreview completion bash)"
        read -r _ _ _ _ function _ < <(complete -p crossreview)
        try() {
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
            "$function" crossreview
            echo "${COMPREPLY[*]}"
        }
        try crossreview sta
        try crossreview review --format sa
    """
    assert project.run("bash", "-c", script).output == "status stats\nsarif\n"


@pytest.mark.parametrize(
    ("shell", "script", "expected"),
    [
        ("fish", "crossreview completion fish | source; complete -C 'crossreview review --format sa'", "sarif\n"),
        (
            "zsh",
            'autoload compinit; compinit -uD; eval "$(crossreview completion zsh)"; echo $_comps[crossreview]',
            "_crossreview_completion\n",
        ),
    ],
    ids=["fish", "zsh"],
)
def test_other_shells_load_their_script(project, shell, script, expected):
    program = shutil.which(shell) or pytest.skip(f"{shell} is not installed")
    assert project.run(program, "-c", script).stdout == expected


def test_the_manual_names_every_field_of_the_json_report():
    manual = (CHECKOUT / "docs/reports.md").read_text()
    fields = [name for record in (Report, Finding, GateResult, FileResult) for name in record.__struct_fields__]
    assert [name for name in fields if f"`{name}`" not in manual] == []


def test_the_manual_gives_the_ledgers_format_version():
    assert f"`user_version`, now {FORMAT_VERSION}." in (CHECKOUT / "docs/reuse.md").read_text()
