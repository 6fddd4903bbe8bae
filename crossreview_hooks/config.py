"""Resolve the settings from their layers: defaults, user, repository, variables, flags."""

import os
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from crossreview_hooks.change.git import Repo
from crossreview_hooks.change.objects import read_file
from crossreview_hooks.change.revisions import require_commit
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_bytes
from crossreview_hooks.settings.document import convert, parse_yaml
from crossreview_hooks.settings.gates import expand_shorthand
from crossreview_hooks.settings.model import PERSONAL, USER_ONLY, Settings

POLICY_FILE = ".crossreview.yaml"
_LISTS = ("reviewer", "council", "exclude", "withhold")
_MAPPINGS = ("gates", "providers")


def user_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "crossreview" / "config.yaml"


def load_settings(repo: Repo | None, *, policy_from: str | None = None, **flags: Any) -> Settings:
    """`flags` are setting names; one whose value is None was not given."""
    user = _layer(_read(user_file(), str(user_file())), str(user_file()))
    policy = _policy(repo, policy_from) if repo else {}
    policy = {key: value for key, value in policy.items() if not (key in PERSONAL and key in user)}
    # A repository adds to what the user keeps from reviewers, and cannot take from it.
    if "withhold" in policy:
        policy["withhold"] += user.get("withhold", ())
    if "gates" in policy:
        policy["gates"] = user.get("gates", {}) | policy["gates"]
    given = _layer({key: value for key, value in flags.items() if value is not None}, "the command line")
    return replace(Settings(), **(user | policy | _variables() | given))


def with_withheld_at(repo: Repo, tree: str, settings: Settings) -> Settings:
    """The policy is the working tree's. What another branch withholds must still not be sent when it is reviewed."""
    where = f"the reviewed branch's {POLICY_FILE}"
    document = parse_yaml(read_file(repo, tree, POLICY_FILE) or b"", where)
    theirs = _layer({"withhold": document.get("withhold")}, where).get("withhold", ())
    return replace(settings, withhold=(*theirs, *settings.withhold)) if theirs else settings


def _read(path: Path, where: str) -> dict[str, Any]:
    if not path.exists() and (misnamed := path.with_suffix(".yml")).exists():
        raise UsageError(f"{misnamed} is not read. Rename it to {path.name}.")
    return parse_yaml(read_bytes(path), where) if path.exists() else {}


def _policy(repo: Repo, revision: str | None) -> dict[str, Any]:
    if revision:
        where = f"{revision}:{POLICY_FILE}"
        document = parse_yaml(read_file(repo, require_commit(repo, revision), POLICY_FILE) or b"", where)
    else:
        where = POLICY_FILE
        if not (repo.root / POLICY_FILE).resolve().is_relative_to(repo.root):
            raise UsageError(f"{POLICY_FILE} is a link that leads out of the repository")
        document = _read(repo.root / POLICY_FILE, where)
    if forbidden := sorted(USER_ONLY & document.keys()):
        raise UsageError(f"{where}: `{forbidden[0]}` cannot come from a repository. Set it in {user_file()}.")
    return _layer(document, where)


def _variables() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key in Settings.__struct_fields__:
        name = f"CROSSREVIEW_{key.upper()}"
        if text := os.environ.get(name):
            document: dict[str, Any] = {key: text}
            if key in _MAPPINGS or (key in _LISTS and text.startswith("[")):
                document = parse_yaml(os.fsencode(f"{key}: {text}"), name)
            elif key in _LISTS:
                document = {key: [item.strip() for item in text.split(",")]}
            values |= _layer(document, name)
    return values


def _layer(document: dict[str, Any], where: str) -> dict[str, Any]:
    """Validate one source alone, so that an error names it, and return the settings that it sets."""
    if not document:
        return {}
    if document.get("reviewer") is False:
        document = document | {"reviewer": "none"}
    if "gates" in document:
        document = document | {"gates": expand_shorthand(document["gates"])}
    settings = convert(document, Settings, where)
    names = (key.replace("-", "_") for key, value in document.items() if value is not None)
    return {name: getattr(settings, name) for name in names}
