"""Register the MCP server with Codex and tell the agent when to use it, by edits that can be undone exactly."""

import os
import re
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import tomlkit

from crossreview_hooks.advisor import advisor_text
from crossreview_hooks.advisor.config import BOM, codex_home, load_config, parse_toml
from crossreview_hooks.config import load_settings
from crossreview_hooks.errors import UsageError, missing_extra
from crossreview_hooks.files import private_dir, read_text, write_atomic
from crossreview_hooks.reviewers.environment import INSIDE_REVIEWER

NAME = "crossreview"
_MARK = "# Added by `crossreview install --advisor`; `crossreview uninstall` removes it."
_ENTRY = re.compile(rf"{re.escape(_MARK)}\r?\n\[mcp_servers\.{NAME}\]\r?\n(?:\w+ = .*\n)*")
_BEGIN, _END = "<!-- crossreview advisor: begin -->", "<!-- crossreview advisor: end -->"
_GUIDANCE = re.compile(rf"{_BEGIN}(?:(?!{_BEGIN}).)*?{_END}(?:\r?\n)?", re.DOTALL)
_MIN_TOOL_SECONDS = 3600
# Codex starts a server with little more than HOME and PATH.
_FORWARDED = (
    *("CODEX_HOME", "CODEX_ADVISOR_CONFIG", "CODEX_ADVISOR_CHILD", "CLAUDE_CONFIG_DIR", INSIDE_REVIEWER),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "CROSSREVIEW_REVIEWER", "CROSSREVIEW_WITHHOLD"),
    *("CODEX_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY"),
    *("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", "SSL_CERT_FILE"),
)


def install_advisor(repo_root: Path | None) -> list[str]:
    """Without a repository the guidance goes to Codex's own AGENTS.md, which applies to every project."""
    if not find_spec("mcp"):
        raise UsageError(missing_extra("mcp"))
    config, agents = codex_home() / "config.toml", _agents_file(repo_root)
    # Both files are read before either is written, so that a bad one leaves nothing half done.
    guidance = _read(agents)
    done = [_register(config, _read(config))]
    if _BEGIN in (guidance or ""):
        return [*done, f"{agents} already has the advisor's guidance"]
    block = f"{_BEGIN}\n## Second opinion\n\n{advisor_text('guidance')}{_END}\n"
    write_atomic(agents, _appended(guidance, block).encode(), mode=0o644)
    return [*done, f"Added the advisor's guidance to {agents}"]


def uninstall_advisor(repo_root: Path | None) -> list[str]:
    done = []
    config = codex_home() / "config.toml"
    if _holds(config, _MARK):
        _store(config, _unregistered(read_text(config, verbatim=True), config))
        done.append(f"Removed the advisor from {config}")
    if _holds((repo_root or codex_home()) / "AGENTS.md", _BEGIN):
        agents = _agents_file(repo_root)
        if match := _GUIDANCE.search(read_text(agents, verbatim=True)):
            _store(agents, _without(match))
            done.append(f"Removed the advisor's guidance from {agents}")
        else:
            done.append(f"Left {agents} alone: the line `{_END}` is missing, so remove the guidance by hand")
    return done


def _register(path: Path, text: str | None) -> str:
    document = parse_toml(text or "", path).unwrap()
    if entry := document.get("mcp_servers", {}).get(NAME):
        if _MARK not in (text or "") or Path(entry.get("command", "")).exists():
            return f"{path} already has an MCP server named {NAME}, which was left as it is"
        text = _unregistered(text or "", path)  # ours, from an installation that is gone
    block = f"{_MARK}\n[mcp_servers.{NAME}]\n{tomlkit.dumps(_entry(document))}"
    edited = _appended(text, block)
    if not _is_valid(edited):
        raise UsageError(f"{path} sets `mcp_servers` inline. Write it as [mcp_servers.NAME] tables, and try again.")
    private_dir(path.parent)
    write_atomic(path, edited.encode())
    return f"Registered the advisor in {path}. Restart Codex to use it"


def _entry(codex_config: dict[str, Any]) -> dict[str, Any]:
    settings = load_settings(None)
    keys = [
        *(provider.api_key_env for provider in settings.providers.values()),
        *(provider.api_key_env for provider in load_config().providers.values()),
        *(provider.get("env_key") for provider in codex_config.get("model_providers", {}).values()),
    ]
    return {
        # -P: Codex starts the server in the project, whose files must not be imported in place of ours.
        "command": os.path.abspath(sys.executable),
        "args": ["-P", "-m", "crossreview_hooks", "mcp"],
        "env_vars": list(dict.fromkeys([*_FORWARDED, *filter(None, keys)])),
        "startup_timeout_sec": 30,
        "tool_timeout_sec": max(_MIN_TOOL_SECONDS, round(4 * settings.timeout)),
        "default_tools_approval_mode": "approve",  # `codex exec` cancels a call that would need asking
    }


def _unregistered(text: str, path: Path) -> str | None:
    document = parse_toml(text, path)
    document.get("mcp_servers", {}).pop(NAME, None)
    exact = _without(match) if (match := _ENTRY.search(text)) else text
    if match and _is_valid(exact or "") and _meaning(exact or "", path) == _meaning(tomlkit.dumps(document), path):
        return exact
    # The entry has been edited since, by hand or by Codex.
    return BOM * text.startswith(BOM) + re.sub(rf"{re.escape(_MARK)}\r?\n", "", tomlkit.dumps(document))


def _meaning(text: str, path: Path) -> dict[str, Any]:
    return {"mcp_servers": {}} | parse_toml(text, path).unwrap()


def _is_valid(text: str) -> bool:
    """By tomllib, which is stricter than tomlkit, as Codex is."""
    try:
        tomllib.loads(text.removeprefix(BOM))
    except tomllib.TOMLDecodeError:
        return False
    return True


def _agents_file(repo_root: Path | None) -> Path:
    path = (repo_root or codex_home()) / "AGENTS.md"
    if repo_root and not path.resolve().is_relative_to(repo_root.resolve()):
        raise UsageError(f"{path} is a link that leads out of the repository")
    return path


def _read(path: Path) -> str | None:
    return read_text(path, verbatim=True) if path.exists() else None


def _holds(path: Path, mark: str) -> bool:
    """By bytes: a file that was never ours to edit must not stop an uninstall, whatever is in it."""
    return path.is_file() and mark.encode() in path.read_bytes()


def _appended(text: str | None, block: str) -> str:
    """An existing file gets exactly one line break before the block, and a new one none. `_without` relies on it."""
    if text is None:
        return block
    return text + f"\n{block}".replace("\n", "\r\n" if "\r\n" in text else "\n")


def _without(match: re.Match[str]) -> str | None:
    """None if the file was made for the block and holds nothing else."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    restored = re.sub(r"\r?\n\Z", "", before)
    if after and not restored.endswith("\n"):
        return before + after
    return restored + after if before else None


def _store(path: Path, text: str | None) -> None:
    if text is None:
        path.resolve().unlink()
    else:
        write_atomic(path, text.encode())
