"""The user's own Codex: its program, login and configuration, and what it can do here, which is remembered."""

import os
import sys
import time
import tomllib
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks import __version__
from crossreview_hooks.files import remove_old, write_atomic
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.base import Deadline, ReviewerError
from crossreview_hooks.reviewers.codex.confinement import (
    CATALOG,
    SAFETY,
    SYSTEM_DIR,
    as_arguments,
    has_global_instructions,
    home_without_instructions,
    lean_model,
    mcp_servers,
    return_login,
)
from crossreview_hooks.reviewers.codex.events import CodexTurn, login_remedy, startup_failure
from crossreview_hooks.reviewers.codex.managed import LayerQuery, forced_settings
from crossreview_hooks.reviewers.environment import (
    claudes_variables,
    client_environment,
    codex_home,
    key_from,
    keys_in,
    scratch_dir,
)
from crossreview_hooks.reviewers.programs import (
    StartingPlace,
    does_not_run,
    find_program,
    in_a_working_place,
    not_installed,
    run_client,
)
from crossreview_hooks.reviewers.registry import Setup
from crossreview_hooks.system.child import Exit, Finished
from crossreview_hooks.text import digest
from crossreview_hooks.view.server import SERVER_NAME

OLDEST = (0, 145)
_INSTALL = "npm install -g @openai/codex@latest"
_LOGIN_VARIABLES = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_IDENTITY_TOKEN_FILE", "OPENAI_FEDERATION_RULE_ID")
# The vendor's list of models, a shim's target and an organisation's policy can all change with no file to show it.
_FACTS_SECONDS = 6 * 3600
_VERSION = Regex(r"codex\S* ((\d+)\.(\d+)\S*)")
# Plugins bring MCP servers of their own, and naming one of those while plugins are off is an error.
_NO_PLUGINS = as_arguments({"features.plugins": False, "features.apps": False, "project_root_markers": []})
# Or a renewed login could be filed in the keyring under our home, where the user's Codex would not find it.
_LOGIN_IN_FILE = as_arguments({"cli_auth_credentials_store": "file"})

_MANAGED_FILE = SYSTEM_DIR / "managed_config.toml"
_QUERY_SECONDS = 20

_Run = Callable[..., Exit]  # takes Codex's arguments, and the options of `run_client`


class UserConfig(Struct, frozen=True, kw_only=True):
    """The little that we need from config.toml."""

    model: str | None = None
    effort: str | None = None
    service_tier: str | None = None
    custom_provider: bool = False  # one that may need no login
    own_endpoint: bool = False
    uses_keyring: bool = False
    falls_back_to_file: bool = False  # for its login, where there is no keyring
    key_variables: tuple[str, ...] = ()  # those from which its provider takes credentials
    has_token_command: bool = False  # which may read any variable


class Model(Struct, frozen=True):
    name: str
    efforts: tuple[str, ...]
    default_effort: str | None


class CodexFacts(Struct, frozen=True, kw_only=True):
    subscription: bool
    mcp_servers: tuple[str, ...]  # the user's
    why_no_tools: str  # empty unless Codex cannot be given ours
    forced: tuple[str, ...]  # the settings in which a managed policy overrides ours
    models: tuple[Model, ...]  # the default first; empty when Codex would not list them
    rejected: tuple[str, ...] = ()  # economy options that this Codex does not take


class _Server(Struct):
    name: str
    enabled: bool = True
    disabled_reason: str | None = None


class Codex:
    """One Codex program, with one configuration, that is known to run."""

    def __init__(
        self, setup: Setup, program: Path, config: UserConfig, place: StartingPlace, facts: CodexFacts, file: Path
    ) -> None:
        self.program = program
        self.config = config
        self.facts = facts
        self.catalog = catalog_beside(file)
        # What a provider rejects today it may take tomorrow, so these last for one review.
        self.why_no_tools = facts.why_no_tools
        self.provider_rejects_catalog = False
        self._setup = setup
        self._place = place
        self._file = file

    @property
    def sends_instructions(self) -> bool:
        """A login in the system's keyring is filed under the home's path, so no other home can use it."""
        return self._needs_keyring and has_global_instructions(codex_home())

    @property
    def _needs_keyring(self) -> bool:
        if not self.config.uses_keyring or self.config.custom_provider:
            return False
        if self._environment().get("CODEX_API_KEY"):
            return False
        return not (self.config.falls_back_to_file and os.path.exists(codex_home() / "auth.json"))

    @property
    def has_catalog(self) -> bool:
        return bool(self.facts.models) and CATALOG not in self.facts.rejected and not self.provider_rejects_catalog

    def home(self) -> Path:
        if self._needs_keyring or not has_global_instructions(codex_home()):
            return codex_home()
        return home_without_instructions(codex_home())

    def keys(self) -> list[str]:
        return keys_in(self._environment(), (*_LOGIN_VARIABLES[:2], *self.config.key_variables))

    def run(self, arguments: Sequence[str], deadline: Deadline, stdin: str, turn: CodexTurn) -> Exit:
        command = [str(self.program), *arguments]
        env = self._environment()
        env["RUST_LOG"] = "error"  # the turn reads the log
        home = self.home()
        if home != codex_home():
            env["CODEX_HOME"] = str(home)
            if self.config.uses_keyring:
                command[2:2] = _LOGIN_IN_FILE  # after the subcommand, like all our options
        try:
            return run_client(
                command,
                cwd=self._place.directory,
                env=env,
                deadline=deadline,
                stdin=stdin,
                on_line=turn.read,
                on_errors=turn.read_log,
            )
        finally:
            if home != codex_home():
                return_login(home, codex_home())

    def reject_options(self, options: Collection[str]) -> None:
        self.facts = replace(self.facts, rejected=(*self.facts.rejected, *options))
        write_atomic(self._file, msgspec.json.encode(self.facts))

    def forget(self) -> None:
        """Have the next review look again, after something that stale facts could explain."""
        self._file.unlink(missing_ok=True)

    def _environment(self) -> dict[str, str]:
        return _environment(self._setup, self.config, self._place, subscription=self.facts.subscription)


def open_codex(setup: Setup, deadline: Deadline) -> Codex:
    """Find out what this Codex can do, with no model request. While nothing has changed, that starts no process."""
    program = find_codex(setup)
    config = read_config()

    def open_in(place: StartingPlace) -> Codex:
        def run(arguments: Sequence[str], deadline: Deadline = deadline, **streams: Any) -> Exit:
            env = _environment(setup, config, place, subscription=True)
            return run_client([str(program), *arguments], cwd=place.directory, env=env, deadline=deadline, **streams)

        file = facts_file(setup, program, place)
        facts = _remembered(file)
        if not facts:
            remove_old(scratch_dir().iterdir(), days=2)
            _check_version(run, program)
            needs_login = not (config.custom_provider or _has_key(setup))
            facts = _find_facts(run, program, needs_login, catalog_beside(file))
            write_atomic(file, msgspec.json.encode(facts))
        return Codex(setup, program, config, place, facts, file)

    return in_a_working_place(setup.host, open_in)


def find_codex(setup: Setup) -> Path:
    program = find_program("codex", "Codex", setup.spec.provider.command, setup.host)
    if program:
        return program
    try:
        from codex_cli_bin import bundled_codex_path  # only the `codex` extra has it

        return Path(bundled_codex_path())
    except (ImportError, FileNotFoundError):
        raise not_installed("codex", "Codex", f"{_INSTALL} && codex login", setup.host) from None


def appears_logged_in(setup: Setup) -> bool:
    if _has_key(setup) or os.path.exists(codex_home() / "auth.json"):
        return True
    config = read_config()
    return config.custom_provider or config.uses_keyring


def read_config() -> UserConfig:
    """A file that we cannot read counts for nothing here: Codex reports it in its own words."""
    document: dict[str, Any] = {}
    for path in _config_files():
        document |= _read_toml(path)
    try:
        name = document.get("model_provider", "openai")
        provider = document.get("model_providers", {}).get(name, {})
        variables = [provider.get("env_key"), *provider.get("env_http_headers", {}).values()]
    except (AttributeError, TypeError):
        return UserConfig()
    uses_login = provider.get("requires_openai_auth") and not provider.get("env_key")
    return UserConfig(
        model=document.get("model"),
        effort=document.get("model_reasoning_effort"),
        service_tier=document.get("service_tier"),
        custom_provider=name != "openai" and not uses_login,
        own_endpoint=name != "openai" or bool(document.get("openai_base_url") or os.environ.get("OPENAI_BASE_URL")),
        uses_keyring=document.get("cli_auth_credentials_store") in ("keyring", "auto"),
        falls_back_to_file=document.get("cli_auth_credentials_store") == "auto",
        key_variables=tuple(variable for variable in variables if isinstance(variable, str)),
        has_token_command="auth" in provider,
    )


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _config_files() -> tuple[Path, ...]:
    """Weakest first."""
    return SYSTEM_DIR / "config.toml", codex_home() / "config.toml", _MANAGED_FILE


def _has_key(setup: Setup) -> bool:
    """Raises if the provider names a variable that holds none."""
    provider = setup.spec.provider
    if provider.api_key_env:
        return bool(key_from([provider.api_key_env], setup.spec.name, setup.host))
    return any(map(setup.host.variables.get, _LOGIN_VARIABLES))


def _environment(setup: Setup, config: UserConfig, place: StartingPlace, *, subscription: bool) -> dict[str, str]:
    dropped: set[str] = set()
    if not config.has_token_command:
        dropped = {*setup.other_keys, *claudes_variables(setup.host)}
        if subscription:  # Codex prefers a key to that, which only the user's setting may choose
            dropped.add("CODEX_API_KEY")
    env = client_environment(setup.host, keep=config.key_variables, drop=dropped) | place.variables
    if "CODEX_HOME" in env:
        env["CODEX_HOME"] = str(codex_home())  # made absolute
    if setup.spec.provider.api_key_env:
        env["CODEX_API_KEY"] = key_from([setup.spec.provider.api_key_env], setup.spec.name, setup.host)
    return env


def facts_file(setup: Setup, program: Path, place: StartingPlace) -> Path:
    """Its name changes with anything that could change the facts."""
    files = [program, *_config_files(), SYSTEM_DIR / "requirements.toml", codex_home() / "auth.json"]
    circumstances = (__version__, sys.executable, str(place.directory), str(_has_key(setup)))
    fingerprint = digest(*circumstances, *map(_stamp, files))[:32]
    return scratch_dir() / f"codex-{fingerprint}.json"


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return str(path)
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns}"


def catalog_beside(file: Path) -> Path:
    return file.with_suffix(".models.json")


def _remembered(file: Path) -> CodexFacts | None:
    try:
        facts = msgspec.json.decode(file.read_bytes(), type=CodexFacts)
        age = abs(time.time() - file.stat().st_mtime)
    except (OSError, ValueError):
        return None
    if age > _FACTS_SECONDS or (facts.models and not catalog_beside(file).exists()):
        return None
    return facts


def _check_version(run: _Run, program: Path) -> None:
    result = run(["--version"])
    found = _VERSION.search(result.output)
    if not found:
        words = result.errors or result.output
        raise does_not_run("codex", f"{program} did not give a Codex version: {words}", _INSTALL)
    if (int(found[2]), int(found[3])) < OLDEST:
        message = f"Codex {found[1]} is too old: {OLDEST[0]}.{OLDEST[1]} or later is needed."
        raise ReviewerError("setup", message, f"Run: {_INSTALL}")


def _find_facts(run: _Run, program: Path, needs_login: bool, catalog: Path) -> CodexFacts:
    """One command after another: each may renew the login, and a refresh token works only once."""
    servers = _servers(run)
    login = run(["login", "status"])
    if login.code and needs_login:
        raise ReviewerError("auth", "Codex is not logged in.", login_remedy(program))
    why_no_tools = ""
    for server in servers:
        if server.name == SERVER_NAME and not server.enabled:
            why_no_tools = f"the MCP server {SERVER_NAME} is not allowed by {server.disabled_reason}"
    models = _models(run, catalog)
    managed = _managed_configurations(run)  # last, since it is cut short, which must not happen to a renewal
    return CodexFacts(
        subscription="using ChatGPT" in login.errors + login.output,
        mcp_servers=tuple(server.name for server in servers if server.name != SERVER_NAME),
        why_no_tools=why_no_tools,
        forced=(*_forced_features(run), *forced_settings(managed)),
        models=models,
    )


def _servers(run: _Run) -> list[_Server]:
    """The user's, and ours as a managed policy leaves it. None is started."""
    result = run(["mcp", *_NO_PLUGINS, *as_arguments(mcp_servers([], [sys.executable])), "list", "--json"])
    if result.code == 0:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(result.output, type=list[_Server])
    raise startup_failure(result.errors or "its list of MCP servers cannot be read")


def _forced_features(run: _Run) -> tuple[str, ...]:
    """A policy overrides our switches without a word."""
    switches = {key: value for key, value in SAFETY.items() if key.startswith("features.")}
    switches.pop("features.unified_exec")  # it only chooses the kind of shell, and some versions keep it on
    forced = []
    for line in run([*as_arguments(switches), "features", "list"]).output.splitlines():
        words = line.split()
        if words and f"features.{words[0]}" in switches and words[-1] == "true":
            forced.append(f"features.{words[0]}")
    return tuple(forced)


def _managed_configurations(run: _Run) -> list[dict[str, Any]]:
    """Codex calls `app-server` experimental. One that does not answer still obeys the file."""
    query = LayerQuery()
    with suppress(Finished, ReviewerError):
        arguments = ["app-server", *as_arguments(SAFETY)]
        run(arguments, Deadline(_QUERY_SECONDS), stdin=query.requests(), ends_stdin=False, on_line=query.read)
    if query.managed is None:
        return [_read_toml(_MANAGED_FILE)]
    return query.managed


def _models(run: _Run, catalog: Path) -> tuple[Model, ...]:
    """List the user's models, and save their catalogue with fewer tools. Reviews work without it."""
    models = []
    try:
        document = msgspec.json.decode(run(["debug", *_NO_PLUGINS, "models"]).output)
        for entry in sorted(document["models"], key=lambda entry: (entry["visibility"] != "list", entry["priority"])):
            efforts = tuple(level["effort"] for level in entry["supported_reasoning_levels"])
            models.append(Model(entry["slug"], efforts, entry.get("default_reasoning_level")))
    except (msgspec.DecodeError, KeyError, TypeError):
        return ()
    lean = [lean_model(entry) for entry in document["models"]]
    write_atomic(catalog, msgspec.json.encode(document | {"models": lean}))
    return tuple(models)
