"""Resolve the settings from their layers: defaults, user, repository, variables, flags."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from crossreview_hooks.change.objects import blob_at, read_blobs, read_file, read_object
from crossreview_hooks.change.records import Change
from crossreview_hooks.change.refs import require_commit, resolve
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.change.trunk import Remotes, find_trunk, published_copy
from crossreview_hooks.config.document import convert, parse_yaml
from crossreview_hooks.config.gates import as_one_text, expand_shorthand
from crossreview_hooks.config.model import PERSONAL, POLICY_FILE, USER_ONLY, Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import MAX_TEXT_BYTES, read_bytes
from crossreview_hooks.patterns import any_of, branch_pattern_fault, typing_fault
from crossreview_hooks.text import word_set

_LISTS = ("reviewer", "fallback", "council", "exclude", "withhold", "rules", "secrets_allow", "wait_on")
_MAPPINGS = ("gates", "providers")
# These change when, how long or in which language a review runs, and not what it lets through.
HARMLESS = word_set("""
    timeout wait max_rounds max_diff_kb background background_quiet background_per_day council language receipts
""")
_STRICTEST_FIRST = {
    "mode": ("block", "warn"),
    "on_error": ("block", "warn"),
    "block_on": ("low", "medium", "high", "critical"),
    "reasoning": ("max", "xhigh", "high", "medium", "default", "low", "minimal", "none"),
    "chain": ("always", "auto", "never"),
}


def user_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "crossreview" / "config.yaml"


def load_settings(repo: Repo | None, *, policy_file: Path | None = None, **flags: Any) -> Settings:
    """`flags` are setting names; one whose value is None was not given. `policy_file` replaces the repository's."""
    given = {key: value for key, value in flags.items() if value is not None}
    return _merged(repo, _variables(), _layer(given, "the command line"), policy_file=policy_file)


def weakening(repo: Repo, settings: Settings, flags: Mapping[str, Any]) -> tuple[str, ...]:
    """What makes these settings less strict than the user's file and the committed policy would have them."""
    return (*_weakening_overrides(repo, settings, flags), *_weakening_edits(repo, settings))


def uncommitted(key: str) -> str:
    """How a report names an edit to the policy that weakened its review."""
    return f"uncommitted {key} in {POLICY_FILE}"


def _weakening_edits(repo: Repo, settings: Settings) -> list[str]:
    """Nobody else sees an edit that is not committed. With no committed policy, the file is just the user's own."""
    if settings.policy_from:
        return []
    blob = policy_blob(repo, "HEAD")
    if not blob:
        return []
    committed = read_object(repo, blob)
    path = repo.root / POLICY_FILE
    if path.is_file() and read_bytes(path) == committed:
        return []
    try:
        usual = _merged(repo, {"policy_from": "HEAD"})
        edited = _weaker_keys(_merged(repo), usual)
    except UsageError:  # the edit may be its repair
        return []
    return [uncommitted(key) for key in _weaker_keys(settings, usual) if key in edited]


def _weaker_keys(settings: Settings, usual: Settings) -> list[str]:
    return [key for key in Settings.__struct_fields__ if _is_weaker(key, getattr(settings, key), getattr(usual, key))]


def _weakening_overrides(repo: Repo, settings: Settings, flags: Mapping[str, Any]) -> tuple[str, ...]:
    """The variables and flags that make these settings less strict than the files alone would have them."""
    sources = {}  # of each setting that was given
    for key in Settings.__struct_fields__:
        if flags.get(key) is not None:
            sources[key] = f"--{key.replace('_', '-')}"
        elif os.environ.get(_variable_for(key)):
            sources[key] = _variable_for(key)
    if sources.keys() <= HARMLESS:
        return ()
    try:
        usual = _merged(repo)
    except UsageError:
        usual = Settings()
    found = []
    for key in _weaker_keys(settings, usual):
        # A setting that was not given can differ only because the policy was taken from elsewhere.
        source = sources.get(key) or sources.get("policy_from")
        if source:
            found.append(source)
    return tuple(dict.fromkeys(found))


def with_every_withhold_list(repo: Repo, remotes: Remotes, change: Change, settings: Settings) -> Settings:
    """Add what the trunks and the change's own trees withhold: the policy in the working tree may know none of it.

    Under `policy_from` the head has no say, or a change could withhold itself from review.
    """
    revisions = [*_trunks(repo, remotes, settings, change.branch), change.base, change.head]
    *policies, head_policy = (policy_blob(repo, revision) for revision in revisions)
    if settings.policy_from:
        head_policy = None

    lists = _withhold_lists(repo, [*policies, head_policy], must_be_valid=head_policy)
    return replace(settings, withhold=any_of(settings.withhold, *lists))


def withheld_at(repo: Repo, revisions: list[str]) -> tuple[str, ...]:
    """What the policy file of any of these revisions withholds."""
    policies = [policy_blob(repo, revision) for revision in revisions]
    return any_of(*_withhold_lists(repo, policies, must_be_valid=None))


def policy_blob(repo: Repo, revision: str) -> str | None:
    """None only if there is no such revision or file. A damaged policy must not pass for one that withholds nothing."""
    (found,) = resolve(repo, revision)
    if not found:
        return None
    return blob_at(repo, found, POLICY_FILE)


def _withhold_lists(repo: Repo, policies: list[str | None], must_be_valid: str | None) -> list[tuple[str, ...]]:
    where = f"the reviewed change's {POLICY_FILE}"
    lists = []
    for blob, content in read_blobs(repo, filter(None, policies), limit=MAX_TEXT_BYTES):
        try:
            written = parse_yaml(content, where).get("withhold")
            lists.append(convert({"withhold": written}, Settings, where).withhold)
        except UsageError:
            if blob == must_be_valid:  # an old fault elsewhere must not block its own repair
                raise
    return lists


def written_policy(repo: Repo, revision: str) -> dict[str, Any]:
    """The settings that a revision's policy file itself sets."""
    return _policy(repo, revision)


def _trunks(repo: Repo, remotes: Remotes, settings: Settings, branch: str | None) -> list[str]:
    """The trunk and every remote's default branch, in a form that no local branch of the same name can stand for."""
    push_remote = remotes.push_remote(branch)
    trunks = [remotes.default_branch(remote) for remote in remotes.branches]
    trunk = find_trunk(repo, remotes, settings.base, push_remote)
    if trunk:
        trunks += [trunk, published_copy(remotes, trunk, push_remote)]
    return [remotes.commit_of(trunk) or trunk.revision for trunk in trunks if trunk]


def _merged(repo: Repo | None, *overrides: dict[str, Any], policy_file: Path | None = None) -> Settings:
    where = str(user_file())
    user = _layer(_read(user_file(), where), where)
    policy_from = None
    for layer in (user, *overrides):
        policy_from = layer.get("policy_from", policy_from)

    policy = {}
    if policy_file:
        policy = _as_policy(parse_yaml(read_bytes(policy_file), str(policy_file)), str(policy_file))
    elif repo:
        policy = _policy(repo, policy_from)
    for key in PERSONAL.intersection(user):
        policy.pop(key, None)
    if "gates" in policy:
        policy["gates"] = user.get("gates", {}) | policy["gates"]

    layers = (user, policy, *overrides)
    merged: dict[str, Any] = {}
    for layer in layers:
        merged |= layer
    merged["withhold"] = any_of(*(layer.get("withhold", ()) for layer in layers))  # none takes from what another hides
    return replace(Settings(), **merged)


def _is_weaker(key: str, value: Any, usual: Any) -> bool:
    """In doubt, as with another reviewer or other gates, any difference is."""
    if value == usual or key in HARMLESS or key == "policy_from":
        return False
    order = _STRICTEST_FIRST.get(key)
    if order:
        return order.index(value) > order.index(usual)
    if key in ("max_file_kb", "max_commits"):  # what is past these is scanned less
        return bool(value < usual)
    return True


def _variable_for(key: str) -> str:
    return f"CROSSREVIEW_{key.upper()}"


def _read(path: Path, where: str) -> dict[str, Any]:
    if path.exists():
        return parse_yaml(read_bytes(path), where)
    if not path.parent.is_dir():
        return {}
    for name in os.listdir(path.parent):
        if name.lower() in (path.name, f"{path.stem}.yml"):
            raise UsageError(f"{path.with_name(name)} is not read. Rename it to {path.name}.")
    return {}


def _policy(repo: Repo, revision: str | None) -> dict[str, Any]:
    if revision:
        where = f"{revision}:{POLICY_FILE}"
        content = read_file(repo, require_commit(repo, revision), POLICY_FILE)
        document = parse_yaml(content or b"", where)
    else:
        where = POLICY_FILE
        if not (repo.root / POLICY_FILE).resolve().is_relative_to(repo.root):
            raise UsageError(f"{POLICY_FILE} is a link that leads out of the repository")
        document = _read(repo.root / POLICY_FILE, where)
    return _as_policy(document, where)


def _as_policy(document: dict[str, Any], where: str) -> dict[str, Any]:
    forbidden = sorted(USER_ONLY & document.keys())
    if forbidden:
        raise UsageError(f"{where}: `{forbidden[0]}` cannot come from a repository. Set it in {user_file()}.")
    return _layer(document, where)


def _variables() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key in Settings.__struct_fields__:
        name = _variable_for(key)
        text = os.environ.get(name)
        if text:
            values |= _layer(_as_document(key, text, name), name)
    return values


def _as_document(key: str, text: str, where: str) -> dict[str, Any]:
    """A variable's value, as a file would give it."""
    if key in _MAPPINGS or (key in _LISTS and text.startswith("[")):
        return parse_yaml(os.fsencode(f"{key}: {text}"), where)
    if key in _LISTS:
        return {key: [item.strip() for item in text.split(",")]}
    return {key: text}


def _layer(document: dict[str, Any], where: str) -> dict[str, Any]:
    """Validate one source alone, so that an error names it, and return the settings that it sets."""
    if not document:
        return {}
    if document.get("reviewer") is False:
        document = document | {"reviewer": "none"}
    if document.get("language") is False:  # YAML's reading of `no`, the code for Norwegian
        document = document | {"language": "no"}
    if "gates" in document:
        document = document | {"gates": expand_shorthand(document["gates"])}
    if "guidance" in document:
        document = document | {"guidance": as_one_text(document["guidance"])}
    settings = convert(document, Settings, where)
    for key in ("exclude", "withhold", "rules", "secrets_allow"):
        fault = typing_fault(document.get(key) or [])
        if fault:
            raise UsageError(f"{where}: {key}: {fault}")
    fault = branch_pattern_fault(settings.wait_on or ())
    if fault:
        raise UsageError(f"{where}: wait_on: {fault}")
    names = (key.replace("-", "_") for key, value in document.items() if value is not None)
    return {name: getattr(settings, name) for name in names}
