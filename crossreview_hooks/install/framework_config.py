"""Our hooks in the configuration of pre-commit or prek."""

import shlex
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import yaml

from crossreview_hooks.change.index import staged_tree
from crossreview_hooks.change.listing import files_at
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text
from crossreview_hooks.text import digest

IDS = {"pre-commit": "crossreview", "pre-push": "crossreview-push", "post-commit": "crossreview-background"}
_FILES = ("prek.toml", ".pre-commit-config.yaml", ".pre-commit-config.yml")
_OLD_STAGE_NAMES = {"commit": "pre-commit", "push": "pre-push"}
# Any other program in front of ours may give it a key or settings, which the `.legacy` script would lack.
_PLAIN_LAUNCHERS: list[list[str]] = [[], ["uv", "run"], ["poetry", "run"]]


class Command(msgspec.Struct, frozen=True):
    arguments: list[str]  # those after `crossreview hook NAME`
    variables: dict[str, str]


class FrameworkEntry(msgspec.Struct, frozen=True):
    names: frozenset[str]  # its id and alias
    environment: str  # the same for entries that get the same installation of the program
    command: Command | None  # None if only the framework can tell when and how to run it


class _Hook(msgspec.Struct):
    id: str
    alias: str = ""
    entry: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    stages: list[str] = []
    always_run: bool | None = None
    files: Any = None
    exclude: Any = None
    types: Any = None
    types_or: Any = None
    exclude_types: Any = None
    additional_dependencies: list[str] = []


class _Repo(msgspec.Struct):
    repo: str
    rev: str | float | None = None
    hooks: list[Any] = []


class _Config(msgspec.Struct):
    repos: list[_Repo] = []
    default_stages: list[str] = []


def find_entries(stage: str, directory: Path, file: Path | None = None) -> list[FrameworkEntry]:
    """The entries that run crossreview at this stage, from `file` or else the usual one in `directory`."""
    config = _read(file) if file else _read_usual(directory)
    entries = []
    for repo in config.repos:
        for fields in repo.hooks:
            # A fault is for the framework to report.
            with suppress(msgspec.ValidationError, ValueError):
                hook = _with_manifest(msgspec.convert(fields, _Hook), repo)
                if _is_ours_at(stage, hook, config):
                    environment = digest(f"{repo.repo} {repo.rev} {hook.additional_dependencies}")[:16]
                    entries.append(
                        FrameworkEntry(frozenset({hook.id, hook.alias or hook.id}), environment, _command(hook))
                    )
    return entries


def find_entries_below(stage: str, repo: Repo) -> list[FrameworkEntry]:
    """Those of the sub-projects, which prek runs too."""
    paths = [repo.root / file.path for file in files_at(repo, staged_tree(repo))]
    folders = {path.parent for path in paths if path.name in _FILES}
    return [entry for folder in sorted(folders) for entry in find_entries(stage, folder)]


def _read_usual(directory: Path) -> _Config:
    for name in _FILES:
        if (directory / name).exists():
            return _read(directory / name)
    return _Config()


def _read(file: Path) -> _Config:
    parse = tomllib.loads if file.suffix == ".toml" else yaml.safe_load
    try:
        return msgspec.convert(parse(read_text(file)), _Config)
    except (UsageError, yaml.YAMLError, msgspec.ValidationError, ValueError):  # the framework will report it
        return _Config()


def _with_manifest(hook: _Hook, repo: _Repo) -> _Hook:
    """Fill in what .pre-commit-hooks.yaml says of our ids."""
    for stage, our_id in IDS.items():
        if hook.id == our_id and repo.repo != "local":
            hook.entry = hook.entry or f"crossreview hook {stage}"
            hook.stages = hook.stages or [stage]
            hook.always_run = hook.always_run is not False
    return hook


def _is_ours_at(stage: str, hook: _Hook, config: _Config) -> bool:
    stages = [_OLD_STAGE_NAMES.get(name, name) for name in hook.stages or config.default_stages]
    if stages and stage not in stages:
        return False
    text = " ".join([*hook.entry.split(), *hook.args])
    if "crossreview" not in text:
        return False
    if stage == "pre-push" and "hook pre-commit" in text:  # at a push, it reviews the push
        return True
    return f"hook {stage}" in text


def _command(hook: _Hook) -> Command | None:
    has_filter = any([hook.files, hook.exclude, hook.types, hook.types_or, hook.exclude_types])
    if has_filter and not hook.always_run:
        return None
    words = [*shlex.split(hook.entry), *hook.args]
    if "hook" not in words:  # it is inside a shell command
        return None
    program = words[: words.index("hook")]
    arguments = words[words.index("hook") + 2 :]
    variables = dict(hook.env)
    if program[:1] == ["env"]:
        program.pop(0)
        while program and "=" in program[0]:
            name, _, value = program.pop(0).partition("=")
            variables[name] = value
    if not _is_plainly_ours(program):
        return None
    return Command(arguments, variables)


def _is_plainly_ours(program: list[str]) -> bool:
    if program[-2:] == ["-m", "crossreview_hooks"]:
        return program[:-3] in _PLAIN_LAUNCHERS
    return bool(program) and Path(program[-1]).name == "crossreview" and program[:-1] in _PLAIN_LAUNCHERS
