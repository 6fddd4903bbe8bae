"""The test command in .claude/ship.yml: the only command that crossreview takes from a repository."""

import difflib
from typing import Any

from msgspec import Struct

from crossreview_hooks.change.objects import read_file
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.config.document import convert, parse_yaml
from crossreview_hooks.ctx.folder import within
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_bytes

SHIP_FILE = ".claude/ship.yml"
_EXAMPLE = "Write `test:`, and `command: …` indented on the next line."


class Suite(Struct, frozen=True):
    command: str = ""
    required: bool = True


class _ShipFile(Struct, frozen=True):
    test: Suite = Suite()


def read_suite(repo: Repo, tree: str) -> Suite:
    """As committed in the tree or, if the tree has no such file, as it is on disk."""
    file = within(repo, SHIP_FILE)
    if not file and (repo.root / SHIP_FILE).exists():
        raise UsageError(f"{SHIP_FILE} is behind a link that leads out of the repository")
    name = file.relative_to(repo.root).as_posix() if file else SHIP_FILE
    data = read_file(repo, tree, name)
    if data is None and file and file.exists():
        data = read_bytes(file)
    if data is not None:
        return parse_suite(data)
    for other in (repo.root / SHIP_FILE).parent.glob("*"):
        if other.name.lower() in ("ship.yml", "ship.yaml"):
            raise UsageError(f"{other} is not read. It must be a file named ship.yml.")
    return Suite()


def parse_suite(data: bytes) -> Suite:
    """Other tools keep their own keys in the file, so the rest of it is ignored."""
    document = parse_yaml(data, SHIP_FILE)
    section = document.get("test") or {}
    if not isinstance(section, dict) or (not section and "command" in document):
        raise UsageError(f"{SHIP_FILE}: `test` has no `command` under it. {_EXAMPLE}")
    keys: dict[str, Any] = {}
    for key, value in document.items():
        if key.startswith("test."):  # `test.command: …`, as the docs name the setting
            keys[key.removeprefix("test.")] = value
    for key, value in section.items():
        keys[str(key).strip().lower()] = value
    if "command" not in keys:
        _refuse_misspelling(document, keys)
    if isinstance(keys.get("command"), bool):  # the shell's `true` and `false`, which YAML takes for its own
        keys["command"] = str(keys["command"]).lower()
    suite = convert({"test": keys}, _ShipFile, SHIP_FILE).test
    if "\0" in suite.command:
        raise UsageError(f"{SHIP_FILE}: test.command holds a NUL character")
    if not suite.command.strip():
        return Suite()
    return Suite(suite.command.strip(), suite.required)


def _refuse_misspelling(document: dict[str, Any], test_keys: dict[str, Any]) -> None:
    """Where no command is set, a key that is nearly ours would be ignored, and the branch would ship untested."""
    for key in test_keys:
        if key == "cmd" or _resembles(key, "command"):
            raise UsageError(f"{SHIP_FILE}: `test` has no `command`. Did you mean that by `{key}`?")
    for key, value in document.items():
        if isinstance(value, dict) and "command" in value and _resembles(key, "test"):
            raise UsageError(f"{SHIP_FILE}: there is no `test.command`. Did you mean that by `{key}.command`?")


def _resembles(key: str, ours: str) -> bool:
    return sorted(key) == sorted(ours) or bool(difflib.get_close_matches(key, [ours], cutoff=0.8))
