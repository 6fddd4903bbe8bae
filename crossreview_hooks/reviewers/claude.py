"""Ask Claude Code: one `claude --print` for each call, under the user's own login and endpoint."""

import json
import os
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import read_text, remove_old
from crossreview_hooks.records import ReviewerInfo, Usage
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.base import (
    Answer,
    Deadline,
    FailureKind,
    Readiness,
    Request,
    ReviewerError,
    ShowActivity,
    failure,
    kind_of,
    reporting,
)
from crossreview_hooks.reviewers.environment import (
    claude_home,
    claudes_variables,
    client_environment,
    key_from,
    keys_in,
    scratch_dir,
)
from crossreview_hooks.reviewers.lookups import Served, check_attempts, serving, tools_dropped, with_lookups
from crossreview_hooks.reviewers.programs import (
    StartingPlace,
    does_not_run,
    find_program,
    in_a_working_place,
    not_installed,
    run_client,
)
from crossreview_hooks.reviewers.registry import Setup
from crossreview_hooks.reviewers.truncation import Tally, text_of
from crossreview_hooks.system.child import Exit
from crossreview_hooks.view.server import SERVER_NAME
from crossreview_hooks.view.tools import TOOLS

_TITLE = "Claude Code"
_INSTALL = "npm install -g @anthropic-ai/claude-code@latest"
_LOGIN = "Run `claude auth login`, or correct the key that Claude Code is given."
_PREPARE_SECONDS = 60

_METERED_KEY = "ANTHROPIC_API_KEY"
_TOKENS = (_METERED_KEY, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_CLOUD = Regex(r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY\w*|ANTHROPIC_\w+)")
# Claude's variables that choose the account and the way to it. The rest describe an agent that is running us.
_OWN = Regex(
    rf"{_CLOUD.pattern}|CLAUDE_CONFIG_DIR|CLAUDE_CODE_(OAUTH_TOKEN|SKIP_\w+_AUTH|CLIENT_(CERT|KEY\w*)|CERT_STORE"
    r"|\w*PROXY\w*|API_KEY_HELPER_\w+|DISABLE_\w+|MAX_OUTPUT_TOKENS|MAX_RETRIES)"
)
_PREMIUM_TIER = "ANTHROPIC_BEDROCK_SERVICE_TIER"
# A variable that is kept from Claude itself travels to its credential helpers under this prefix.
_FOR_HELPERS = "CROSSREVIEW_HELPER_"
_SHELL_NAME = Regex(r"[A-Za-z_]\w*")
_HELPERS = ("api_key_helper", "proxy_auth_helper", "aws_auth_refresh", "aws_credential_export", "gcp_auth_refresh")

_OUR_TOOLS = tuple(f"mcp__{SERVER_NAME}__{name}" for name in TOOLS)
_FLAGS = (
    *("--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json"),
    # It ignores every settings file, and so their hooks and plugins. --safe-mode would also drop our MCP server.
    "--restricted",
    *("--tools=", "--disable-slash-commands", "--permission-mode=dontAsk"),
)
_MANAGED_SERVERS = "when an enterprise MCP config is present"
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or an @path in a diff would attach that file
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_RETRY": "1",  # or a flagged request is sent twice
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "ENABLE_TOOL_SEARCH": "false",
    "MAX_STRUCTURED_OUTPUT_RETRIES": "2",
}
_DEFAULTS = {"CLAUDE_CODE_MAX_RETRIES": "3"}  # it retries by itself, and its own ten take minutes


class UserSettings(Struct, frozen=True, rename="camel", omit_defaults=True):
    """The part of settings.json that a review keeps. Claude is told to ignore the file, with its permissions."""

    model: str | None = None
    env: dict[str, str | int | float | bool] = {}
    api_key_helper: str | None = None
    proxy_auth_helper: str | None = None
    aws_auth_refresh: str | None = None
    aws_credential_export: str | None = None
    gcp_auth_refresh: str | None = None

    @property
    def helpers(self) -> dict[str, str]:
        """The commands that fetch credentials. They may read any variable."""
        return {name: getattr(self, name) for name in _HELPERS if getattr(self, name)}


class _Claude(Struct, frozen=True):
    """A Claude Code that is known to run, and to have a login."""

    program: Path
    directory: Path
    env: dict[str, str]
    settings: UserSettings
    notes: tuple[str, ...] = ()


class ClaudeReviewer:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._lock = threading.Lock()
        self._claude: _Claude | None = None

    def is_set_up(self) -> bool:
        try:
            _find_claude(self._setup)
            settings = _read_settings()
            env = _environment(self._setup, settings)
        except ReviewerError:
            return False
        return any(map(env.get, _TOKENS)) or _uses_cloud(env) or bool(settings.api_key_helper) or _has_stored_login()

    def prepare(self) -> Readiness:
        return Readiness(self._info(self._open(Deadline(_PREPARE_SECONDS))))

    def ask(self, request: Request, cancel: threading.Event, progress: ShowActivity) -> Answer:
        deadline = Deadline(request.timeout, cancel)
        claude = self._open(deadline)
        with (
            reporting(keys_in(self._setup.host.variables | claude.env, _TOKENS)),
            serving(request.view, progress) as served,
        ):
            tools = _OUR_TOOLS if served else ()
            turn = _ClaudeTurn(tools, progress, _tally(claude, request))
            exit = self._run(claude, request, _only_our_server(served), turn, deadline)
            if _MANAGED_SERVERS in exit.errors:  # it then takes no server from us, so we take no tool from it
                exit = self._run(claude, request, ["--disallowedTools=mcp__*"], turn, deadline)
            answer = turn.answer(exit, self._info(claude))
        if not request.keeps_thread:
            answer = replace(answer, thread=None)
        if served:
            return with_lookups(answer, served.server.toolbox, turn.lookups)
        return answer

    def _run(
        self, claude: _Claude, request: Request, servers: list[str], turn: "_ClaudeTurn", deadline: Deadline
    ) -> Exit:
        # client_composed: the text is taken as it is, never as a slash command.
        message = {"type": "user", "client_composed": True, "message": {"role": "user", "content": request.prompt}}
        stdin = json.dumps(message) + "\n"
        with TemporaryDirectory(dir=scratch_dir()) as scratch:
            command = [str(claude.program), *_FLAGS, *self._options(request), *servers]
            command.append(_instructions_flag(request, Path(scratch)))
            command.append(_settings_flag(claude.settings, claude.env, Path(scratch)))
            if turn.tally:
                command.append("--include-partial-messages")  # some servers count only at the end of a response
            return run_client(
                command, cwd=claude.directory, env=claude.env, deadline=deadline, stdin=stdin, on_line=turn.read
            )

    def _info(self, claude: _Claude) -> ReviewerInfo:
        spec = self._setup.spec
        model = spec.model or claude.env.get("ANTHROPIC_MODEL") or claude.settings.model
        return ReviewerInfo(spec.name, model, self._setup.effort, claude.notes)

    def _options(self, request: Request) -> list[str]:
        options = []
        if self._setup.spec.model:
            options.append(f"--model={self._setup.spec.model}")
        if self._setup.effort:
            options.append(f"--effort={self._setup.effort}")
        if request.schema:
            schema = {key: value for key, value in request.schema.items() if key != "$schema"}
            options.append(f"--json-schema={json.dumps(schema)}")
        if not request.keeps_thread:
            options.append("--no-session-persistence")
        if request.thread:
            # A fork leaves the earlier session as it was, so it can be neither busy nor moved on.
            options += [f"--resume={_parse_thread(request.thread)[0]}", "--fork-session"]
        return options

    def _open(self, deadline: Deadline) -> _Claude:
        with self._lock, reporting():
            if not self._claude:
                self._claude = in_a_working_place(self._setup.host, lambda place: self._open_in(place, deadline))
            return self._claude

    def _open_in(self, place: StartingPlace, deadline: Deadline) -> _Claude:
        program = _find_claude(self._setup)
        settings = _read_settings()
        env = _DEFAULTS | _environment(self._setup, settings) | _SWITCHES | place.variables
        remove_old(scratch_dir().iterdir(), days=2)
        with TemporaryDirectory(dir=scratch_dir()) as scratch:
            command = [str(program), "--restricted", _settings_flag(settings, env, Path(scratch)), "auth", "status"]
            status = run_client(command, cwd=place.directory, env=env, deadline=deadline)
        if "unknown option" in status.errors:
            raise ReviewerError(
                "setup", "This Claude Code is too old: it has no --restricted mode.", f"Run: {_INSTALL}"
            )
        if '"loggedIn"' not in status.output:
            words = status.errors or f"exit code {status.code}"
            raise does_not_run("claude", f"{program} did not report its login: {words}", _INSTALL)
        if status.code == 0 or _has_stored_login():
            return _Claude(program, place.directory, env, settings)
        # Claude prefers a key to a subscription, so an inherited one is passed on only when there is nothing else.
        inherited = self._setup.host.variables.get(_METERED_KEY)
        if not inherited:
            raise ReviewerError("auth", "Claude Code is not logged in.", _LOGIN)
        note = f"Claude Code is not logged in, so this review is billed to {_METERED_KEY}."
        return _Claude(program, place.directory, env | {_METERED_KEY: inherited}, settings, (note,))


class _ClaudeTurn:
    """Follows the events of one `claude --print`, and says what came of it."""

    def __init__(self, tools: Collection[str], progress: ShowActivity, tally: Tally | None) -> None:
        self.lookups = 0
        self.tally = tally
        self._attempts = 0
        self._tokens: dict[str, int] = {}  # of the response that is arriving
        self._results: list[str] = []  # of the tools that it calls
        self._tools = set(tools)
        self._progress = progress
        self._tools_dropped = False
        self._model: str | None = None
        self._result: dict[str, Any] = {}
        self._renewals_left = 0

    def read(self, line: bytes) -> None:
        """Raises as soon as the turn cannot succeed."""
        try:
            event = json.loads(line)
        except ValueError:
            return
        match event:
            case {"type": "system", "subtype": "init"}:
                self._start(event)
            case {"type": "system", "subtype": "api_retry", "error_status": 401 | 403 as status}:
                if not self._renewals_left:
                    raise failure(_TITLE, "auth", f"API Error: {status} {event.get('error')}.", _LOGIN)
                self._renewals_left -= 1
            case {"type": "system", "subtype": "api_retry"}:
                self._progress("reconnecting")
            case {"type": "assistant", "message": {"content": list(blocks), "model": str(model)}}:
                if model != "<synthetic>":
                    self._model = model
                called = [block.get("name") for block in blocks if block.get("type") == "tool_use"]
                self.lookups += sum(name in self._tools for name in called)
                self._attempts += len(called)
                check_attempts(_TITLE, self._attempts)
            case {"type": "result"}:
                self._result = event
        self._follow_tokens(event)

    def _follow_tokens(self, event: object) -> None:
        """A tool can finish before the response that called it, so each response is checked when the next begins."""
        match event:
            case {"type": "system", "subtype": "compact_boundary"}:  # Claude shortened the conversation itself
                self.tally = None
            case {"event": {"type": "message_start", "message": {"usage": dict(tokens)}}}:
                self._check_read_whole()
                self._tokens = tokens
            case {"event": {"type": "message_delta", "usage": dict(tokens)}} if _tokens_read(tokens):
                self._tokens = self._tokens | {name: count for name, count in tokens.items() if count}
            case {"type": "user", "message": {"content": list(blocks)}}:
                self._results += [text_of(block.get("content")) for block in blocks]
            case {"type": "result", "is_error": False}:
                self._check_read_whole()

    def _check_read_whole(self) -> None:
        if self.tally:
            self.tally.check(_tokens_read(self._tokens))
            self.tally.add_result("\n".join(self._results))
        self._tokens = {}
        self._results = []

    def _start(self, event: dict[str, Any]) -> None:
        # A login's first 401 is how Claude learns to renew its token. A key's is final.
        self._renewals_left = 1 if event.get("apiKeySource") in ("none", "apiKeyHelper") else 0
        given = set(event.get("tools", ())) - {"StructuredOutput"}
        extra = sorted(given - self._tools)
        if extra:
            message = f"Claude Code started with tools that a reviewer may not have: {', '.join(extra)}."
            raise ReviewerError("setup", message, "Update crossreview, or choose another reviewer with --reviewer.")
        self._tools_dropped = given != self._tools

    def answer(self, exit: Exit, reviewer: ReviewerInfo) -> Answer:
        result = self._result
        if exit.code or result.get("is_error") or result.get("subtype") != "success":
            raise self._failure(exit)
        text = result.get("result") or ""
        if result.get("structured_output") is not None:
            text = json.dumps(result["structured_output"], ensure_ascii=False)
        if not text.strip():
            raise failure(_TITLE, "refusal", "the turn ended with no answer.")
        tokens = result.get("usage", {})
        cached = tokens.get("cache_read_input_tokens", 0)
        thread = result.get("session_id")
        if thread and self.tally and self.tally.lasting:
            thread += f" {self.tally.lasting}"
        notes = reviewer.notes
        if self._tools_dropped:
            notes += (tools_dropped(_TITLE, "managed settings may not allow their MCP server"),)
        if any(denial.get("tool_name") in self._tools for denial in result.get("permission_denials", ())):
            advice = f"Their owner can add mcp__{SERVER_NAME} to `permissions.allow`."
            notes += (f"Managed settings made Claude Code deny look-ups. {advice}",)
        return Answer(
            text=text,
            thread=thread,
            usage=Usage(1, _tokens_read(tokens), cached, tokens.get("output_tokens", 0)),
            reviewer=replace(reviewer, model=self._model or reviewer.model, notes=notes),
        )

    def _failure(self, exit: Exit) -> ReviewerError:
        result = self._result
        words = result.get("result") or " ".join(result.get("errors", ())) or exit.errors.strip()
        words = words or f"ended with code {exit.code} and no answer."
        if "unknown option" in words and not result:
            return failure(_TITLE, "setup", words, f"Run: {_INSTALL}")
        if result.get("stop_reason") == "refusal":  # by Anthropic's classifiers
            return failure(_TITLE, "flagged", words)
        if result.get("subtype") == "error_max_structured_output_retries":
            return failure(_TITLE, "refusal", words)
        failed_to_start = not result and exit.code > 0
        default: FailureKind = "setup" if failed_to_start else "outage"
        kind = kind_of(f"status {result.get('api_error_status')} {words}", default)
        if kind == "auth":
            return failure(_TITLE, kind, words, _LOGIN)
        return failure(_TITLE, kind, words)


def _tally(claude: _Claude, request: Request) -> Tally | None:
    """Only an endpoint of the user's own needs watching."""
    if not claude.env.get("ANTHROPIC_BASE_URL"):
        return None
    lasting = _parse_thread(request.thread)[1] if request.thread else 0
    tally = Tally(_TITLE, resumed=bool(request.thread), lasting=lasting)
    tally.add_prompt(request.prompt)
    return tally


def _tokens_read(tokens: dict[str, int]) -> int:
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return sum(tokens.get(kind) or 0 for kind in kinds)


def _find_claude(setup: Setup) -> Path:
    program = find_program("claude", _TITLE, setup.spec.provider.command, setup.host)
    if not program:
        raise not_installed("claude", _TITLE, f"{_INSTALL} && claude auth login", setup.host)
    return program


def _read_settings() -> UserSettings:
    """A broken file is an error: it may name the only endpoint that this user's code is allowed to reach."""
    path = claude_home() / "settings.json"
    try:
        text = read_text(path) if path.exists() else ""
        return msgspec.json.decode(text.strip() or "{}", type=UserSettings)
    except (UsageError, msgspec.DecodeError) as error:
        message = f"Cannot use Claude Code's settings, {path}: {error}"
        raise ReviewerError("setup", message, "Correct the file.") from error


def _environment(setup: Setup, settings: UserSettings) -> dict[str, str]:
    """It has a metered key only if the user set one for Claude itself."""
    configured = {name: str(value) for name, value in settings.env.items()}
    host = replace(setup.host, variables=setup.host.variables | configured)
    kept = {name for name in host.variables if _OWN.fullmatch(name)}
    if _METERED_KEY in configured:
        kept.add(_METERED_KEY)
    dropped = {_METERED_KEY, *claudes_variables(host), *setup.other_keys.difference(_TOKENS)}
    if host.background and host.variables.get(_PREMIUM_TIER) != "flex":
        dropped.add(_PREMIUM_TIER)
    env = client_environment(host, keep=kept, drop=dropped)
    if settings.helpers:
        for name in dropped - kept:
            if name in host.variables and _SHELL_NAME.fullmatch(name):
                env[_FOR_HELPERS + name] = host.variables[name]
    provider = setup.spec.provider
    if provider.base_url:
        env["ANTHROPIC_BASE_URL"] = provider.base_url
    if provider.api_key_env:
        env[_METERED_KEY] = key_from([provider.api_key_env], setup.spec.name, setup.host)
    return env


def _uses_cloud(env: dict[str, str]) -> bool:
    return any(_CLOUD.fullmatch(name) and value.lower() not in ("", "0", "false") for name, value in env.items())


def _has_stored_login() -> bool:
    """Whether the user signed in, even if that has expired. On macOS the tokens themselves are in the keychain."""
    state = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")
    for path, key in ((claude_home() / ".credentials.json", "claudeAiOauth"), (state, "oauthAccount")):
        with suppress(OSError, ValueError, AttributeError):
            if json.loads(path.read_bytes()).get(key):
                return True
    return False


def _parse_thread(thread: str) -> tuple[UUID, int]:
    """Claude's session, and the fewest tokens that it holds where its server has to be watched."""
    session, _, tokens = thread.partition(" ")
    try:
        return UUID(session), int(tokens or 0)
    except ValueError:
        raise ReviewerError("thread_gone", "The earlier thread is not one of Claude Code's.") from None


def _only_our_server(served: Served | None) -> list[str]:
    options = ["--strict-mcp-config"]
    if served:
        server = {"command": served.command[0], "args": served.command[1:], "alwaysLoad": True}
        options.append(f"--mcp-config={json.dumps({'mcpServers': {SERVER_NAME: server}})}")
        options.append(f"--allowedTools=mcp__{SERVER_NAME}")
    return options


def _instructions_flag(request: Request, scratch: Path) -> str:
    path = scratch / "instructions.md"
    path.write_text(request.instructions, "utf-8", "backslashreplace")
    return f"--system-prompt-file={path}"


def _settings_flag(settings: UserSettings, env: dict[str, str], scratch: Path) -> str:
    """In a file, since a helper's command line can hold a secret. `env` is passed as the environment, filtered."""
    carried = [name for name in env if name.startswith(_FOR_HELPERS)]
    exports = "".join(f'export {name.removeprefix(_FOR_HELPERS)}="${name}"; ' for name in carried)
    helpers: dict[str, Any] = {name: exports + command for name, command in settings.helpers.items()}
    path = scratch / "settings.json"
    path.write_bytes(msgspec.json.encode(replace(settings, env={}, **helpers)))
    return f"--settings={path}"
