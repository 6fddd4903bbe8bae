"""advisor.toml and advisor.env, in the format that other advisor servers for Codex use."""

import difflib
import io
import os
from pathlib import Path
from typing import Annotated, Literal

import tomlkit
from dotenv.parser import parse_stream
from msgspec import Meta, Struct
from tomlkit.exceptions import TOMLKitError

from crossreview_hooks.config.document import convert
from crossreview_hooks.config.model import BackendKind, Reasoning
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import private_dir, read_for_edit, read_text, write_atomic
from crossreview_hooks.reviewers.environment import codex_home

BOM = "\ufeff"


class AdvisorProvider(Struct, frozen=True, forbid_unknown_fields=True):
    kind: BackendKind | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    auth_method: Literal["chatgpt", "api"] | None = None


class AdvisorConfig(Struct, frozen=True):
    enabled: bool = True
    model: str = ""  # empty: crossreview's reviewer
    reasoning: Literal["", Reasoning] = "medium"
    max_context_chars: Annotated[int, Meta(ge=0, le=10_000_000)] = 400_000
    max_consults_per_session: Annotated[int, Meta(ge=0)] = 20
    providers: dict[str, AdvisorProvider] = {}


def config_file() -> Path:
    return Path(os.environ.get("CODEX_ADVISOR_CONFIG") or codex_home() / "advisor.toml").expanduser()


def parse_toml(text: str, path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text.removeprefix(BOM))
    except TOMLKitError as error:
        raise UsageError(f"{path}: {error}") from error


def load_config() -> AdvisorConfig:
    """A broken file is an error. Defaults in its place could send a conversation to a vendor that it ruled out."""
    path = config_file()
    if not path.exists():
        return AdvisorConfig()
    document = parse_toml(read_text(path), path).unwrap()
    known = AdvisorConfig.__struct_fields__
    for key, value in document.items():
        if _name(key) in known:
            continue
        # Another program's keys are left alone, but not a misspelt or misplaced one of ours.
        close = difflib.get_close_matches(_name(key), known, n=1, cutoff=0.75)
        if close:
            raise UsageError(f"{path}: unknown key `{key}`. Did you mean `{close[0]}`?")
        if isinstance(value, dict):
            for inner in value:
                if _name(inner) in known:
                    raise UsageError(f"{path}: `{inner}` belongs at the top of the file, not under [{key}].")
    return convert(document, AdvisorConfig, str(path))


def update_config(**values: str | bool) -> None:
    """Set keys, keeping the rest of the file as it was written."""
    path = config_file()
    text = read_for_edit(path) or ""
    document = parse_toml(text.replace("\r\n", "\n"), path)
    spellings = {_name(key): key for key in document}
    for name, value in values.items():
        document[spellings.get(name, name)] = value
    edited = tomlkit.dumps(document)
    if "\r\n" in text:
        edited = edited.replace("\n", "\r\n")
    if text.startswith(BOM):
        edited = BOM + edited
    private_dir(path.parent)
    write_atomic(path, edited.encode())


def load_keys() -> dict[str, str]:
    """The variables of advisor.env, from beside advisor.toml or else from Codex's directory."""
    path = config_file().with_name("advisor.env")
    if not path.exists():
        path = codex_home() / "advisor.env"
    if not path.exists():
        return {}
    keys = {}
    for entry in parse_stream(io.StringIO(read_text(path))):
        if entry.error or (entry.key and (entry.value is None or "\0" in entry.original.string)):
            raise UsageError(f"{path}:{entry.original.line}: expected KEY=VALUE")
        if entry.key and entry.value:
            keys[entry.key] = entry.value
    return keys


def _name(key: str) -> str:
    return key.strip().lower().replace("-", "_")
