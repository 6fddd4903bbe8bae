"""Register the MCP server with Codex, and tell the agent in AGENTS.md when to consult it.

Each is a block appended to one of the user's files, which can be taken out again exactly. None stands for no file.
"""

import os
import sys
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from crossreview_hooks.advisor import advisor_text
from crossreview_hooks.advisor.config import BOM, load_config, parse_toml
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import private_dir, read_for_edit, read_text, write_atomic
from crossreview_hooks.regex import Regex, escape
from crossreview_hooks.reviewers.environment import INSIDE_REVIEWER, codex_home
from crossreview_hooks.reviewers.registry import BACKENDS

NAME = "crossreview"
_MARK = "# Added by `crossreview install --advisor`; `crossreview uninstall` removes it."
_MARK_LINE = Regex(rf"{escape(_MARK)}\r?\n")
_ENTRY = Regex(rf"{_MARK_LINE.pattern}\[mcp_servers\.{NAME}\]\r?\n(?:\w+ = .*\n)*")
_MIN_TOOL_SECONDS = 3600
# -P: Codex starts the server in the project, whose files must not be imported in place of ours.
_ARGUMENTS = ["-P", "-m", "crossreview_hooks", "mcp"]
# Codex starts a server with little more than HOME and PATH.
_FORWARDED = (
    *("CODEX_HOME", "CODEX_ADVISOR_CONFIG", "CODEX_ADVISOR_CHILD", "CLAUDE_CONFIG_DIR", INSIDE_REVIEWER),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CROSSREVIEW_REVIEWER", "CROSSREVIEW_WITHHOLD"),
    "CODEX_API_KEY",
    *(variable for backend in BACKENDS.values() for variable in backend.key_variables),
    *("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", "ALL_PROXY", "all_proxy"),
    *("SSL_CERT_FILE", "CODEX_CA_CERTIFICATE", "OPENAI_IDENTITY_TOKEN_FILE", "OPENAI_FEDERATION_RULE_ID"),
)

_BEGIN, _END = "<!-- crossreview advisor: begin -->", "<!-- crossreview advisor: end -->"
_LAST_LINE = Regex(rf"{_END}(?:\r?\n)?")


def install_advisor(repo_root: Path | None) -> list[str]:
    """Without a repository the guidance goes to Codex's own AGENTS.md, which applies to every project."""
    config = codex_home() / "config.toml"
    agents = _agents_file(repo_root)
    # Both files are read before either is written, so that a bad one leaves nothing half done.
    text = read_for_edit(agents)
    registered = _register(config, read_for_edit(config))
    edited = _with_guidance(text)
    if edited == text:
        return [registered, f"{agents} already has the advisor's guidance"]
    write_atomic(agents, edited.encode(), mode=0o644)
    return [registered, f"Added the advisor's guidance to {agents}"]


def uninstall_advisor(repo_root: Path | None, *, still_used: bool = False) -> list[str]:
    """The registration is the user's, so it stays while it is `still_used` elsewhere."""
    config = codex_home() / "config.toml"
    if not _holds(config, _MARK):
        return _remove_guidance(repo_root)
    if still_used:
        kept = f"The advisor stays in {config}, as you installed it elsewhere too. `uninstall --advisor` removes it."
        return [*_remove_guidance(repo_root), kept]
    _store(config, _unregistered(read_text(config, verbatim=True), config))
    return [f"Removed the advisor from {config}", *_remove_guidance(repo_root)]


def _register(path: Path, text: str | None) -> str:
    document = parse_toml(text or "", path).unwrap()
    entry = document.get("mcp_servers", {}).get(NAME)
    if entry:
        return _point_here(path, text or "", entry)
    block = f"{_MARK}\n[mcp_servers.{NAME}]\n{tomlkit.dumps(_entry(document))}"
    edited = _with_block(text, block)
    if not _is_valid(edited):
        raise UsageError(f"{path} sets `mcp_servers` inline. Write it as [mcp_servers.NAME] tables, and try again.")
    private_dir(path.parent)
    write_atomic(path, edited.encode())
    return f"Registered the advisor in {path}. Restart Codex to use it"


def _point_here(path: Path, text: str, entry: dict[str, Any]) -> str:
    """Have an entry that another installation of ours wrote start this one. The user's edits to it are kept."""
    python = os.path.abspath(sys.executable)
    written = tomlkit.dumps({"command": entry.get("command", "")}).rstrip()
    before, mark, ours = text.partition(_MARK)
    if written not in ours or entry.get("args") != _ARGUMENTS or entry["command"] == python:
        return f"{path} already has an MCP server named {NAME}, which was left as it is"
    ours = ours.replace(written, tomlkit.dumps({"command": python}).rstrip(), 1)
    write_atomic(path, (before + mark + ours).encode())
    return f"The advisor in {path} now starts this installation. Restart Codex to use it"


def _entry(codex_config: dict[str, Any]) -> dict[str, Any]:
    settings = load_settings(None)
    keys = [
        *(provider.api_key_env for provider in settings.providers.values()),
        *(provider.api_key_env for provider in load_config().providers.values()),
        *(provider.get("env_key") for provider in codex_config.get("model_providers", {}).values()),
    ]
    return {
        "command": os.path.abspath(sys.executable),
        "args": _ARGUMENTS,
        "env_vars": list(dict.fromkeys([*_FORWARDED, *filter(None, keys)])),
        "startup_timeout_sec": 30,
        "tool_timeout_sec": max(_MIN_TOOL_SECONDS, round(4 * settings.timeout)),
        "default_tools_approval_mode": "approve",  # `codex exec` cancels a call that would need asking
    }


def _unregistered(text: str, path: Path) -> str | None:
    document = parse_toml(text, path)
    document.get("mcp_servers", {}).pop(NAME, None)
    edited = tomlkit.dumps(document)
    entry = _ENTRY.search(text)
    if entry:
        exact = _without_block(text, entry.start(), entry.end())
        if _is_valid(exact or "") and _meaning(exact or "", path) == _meaning(edited, path):
            return exact
    # The entry has been edited since, by hand or by Codex.
    edited = _MARK_LINE.sub("", edited)
    if text.startswith(BOM):
        return BOM + edited
    return edited


def _meaning(text: str, path: Path) -> dict[str, Any]:
    return {"mcp_servers": {}} | parse_toml(text, path).unwrap()


def _is_valid(text: str) -> bool:
    """By tomllib, which is stricter than tomlkit, as Codex is."""
    try:
        tomllib.loads(text.removeprefix(BOM))
    except tomllib.TOMLDecodeError:
        return False
    return True


def has_guidance(repo_root: Path | None) -> bool:
    return _holds(_named(repo_root), _BEGIN)


def _with_guidance(text: str | None) -> str:
    block = f"{_BEGIN}\n## Second opinion\n\n{advisor_text('guidance')}{_END}\n"
    if text and _BEGIN in text:
        return text
    return _with_block(text, block)


def _remove_guidance(repo_root: Path | None) -> list[str]:
    if not has_guidance(repo_root):
        return []
    path = _agents_file(repo_root)
    text = read_text(path, verbatim=True)
    last_line = _LAST_LINE.search(text, text.index(_BEGIN))
    if not last_line:
        return [f"Left {path} alone: the line `{_END}` is missing, so remove the guidance by hand"]
    start = text.rindex(_BEGIN, 0, last_line.start())
    _store(path, _without_block(text, start, last_line.end()))
    return [f"Removed the advisor's guidance from {path}"]


def _agents_file(repo_root: Path | None) -> Path:
    path = _named(repo_root)
    if repo_root and not path.resolve().is_relative_to(repo_root.resolve()):
        raise UsageError(f"{path} is a link that leads out of the repository")
    return path


def _named(repo_root: Path | None) -> Path:
    return (repo_root or codex_home()) / "AGENTS.md"


def _holds(path: Path, mark: str) -> bool:
    """By bytes: a file that was never ours to edit must not stop an uninstall, whatever is in it."""
    return path.is_file() and mark.encode() in path.read_bytes()


def _with_block(text: str | None, block: str) -> str:
    """An existing file gets one line break before the block, and a new one none. `_without_block` relies on it."""
    if text is None:
        return block
    added = f"\n{block}"
    if "\r\n" in text:
        added = added.replace("\n", "\r\n")
    return text + added


def _without_block(text: str, start: int, end: int) -> str | None:
    """None if the file was made for the block and holds nothing else."""
    before = text[:start]
    after = text[end:]
    restored = before
    if before.endswith("\n"):
        restored = before.removesuffix("\n").removesuffix("\r")
    if after and not restored.endswith("\n"):
        return before + after
    if not before:
        return None
    return restored + after


def _store(path: Path, text: str | None) -> None:
    if text is None:
        path.resolve().unlink()
    else:
        write_atomic(path, text.encode())
