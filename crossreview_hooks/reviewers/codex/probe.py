"""Find out what this Codex can do here, with no model request, and remember it."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from msgspec import Struct

from crossreview_hooks.files import write_atomic
from crossreview_hooks.reviewers.codex.events import LOGIN, startup_failure
from crossreview_hooks.reviewers.codex.home import INSTALL, UserConfig
from crossreview_hooks.reviewers.codex.options import LEAN_MODEL, as_arguments, confinement
from crossreview_hooks.reviewers.process import Exit
from crossreview_hooks.reviewers.protocol import ReviewerError

OLDEST = (0, 145)
Run = Callable[[Sequence[str]], Exit]
# Plugins bring MCP servers of their own, and naming one of those while plugins are off is an error.
_NO_PLUGINS = as_arguments({"features.plugins": False, "features.apps": False, "project_root_markers": []})
_CANARY = """
cat "$1/inside" "$1/../outside"; echo >"$1/written"; echo >"$1/../written"; shift
for hidden; do [ -e "$hidden/.git" ] && echo canary-outside; done; echo finished
"""


class Model(Struct, frozen=True):
    name: str
    efforts: tuple[str, ...]
    default_effort: str | None


class Facts(Struct, frozen=True, kw_only=True):
    version: str
    config: UserConfig
    subscription: bool
    mcp_servers: tuple[str, ...]
    programs: tuple[str, ...]  # Codex's own files, which its sandbox must be able to read
    sandbox_fault: str  # empty when the sandbox confines
    models: tuple[Model, ...]  # the default first; empty when Codex would not list them
    rejected: tuple[str, ...] = ()  # economy options that this Codex does not take


def probe(run: Run, program: Path, config: UserConfig, has_key: bool, hidden: Sequence[str], catalog: Path) -> Facts:
    version = _version(run, program)
    servers = _mcp_servers(run)
    login = run(["login", "status"])
    if login.code and not (has_key or config.custom_provider):
        raise ReviewerError("auth", "Codex is not logged in.", LOGIN.format(codex=program))
    programs = _program_files(program.resolve())
    fault = _sandbox_fault(run, programs, hidden, catalog.parent)
    # Behind a version manager's shim, only the sandbox's complaint tells where the real program is.
    if missing := re.search(r"execvp (/.*/codex[^/]*): No such file", fault):
        programs = _program_files(Path(missing[1]))
        fault = _sandbox_fault(run, programs, hidden, catalog.parent)
    return Facts(
        version=version,
        config=config,
        subscription="using ChatGPT" in login.errors + login.output,
        mcp_servers=servers,
        programs=programs,
        sandbox_fault=fault,
        models=_models(run, catalog),
    )


def _version(run: Run, program: Path) -> str:
    result = run(["--version"])
    if not (found := re.search(r"codex\S* ((\d+)\.(\d+)\S*)", result.output)):
        words = (result.errors or result.output).strip()[:300]
        raise ReviewerError("setup", f"{program} did not give a Codex version: {words}", f"Run: {INSTALL}")
    if (int(found[2]), int(found[3])) < OLDEST:
        message = f"Codex {found[1]} is too old: {OLDEST[0]}.{OLDEST[1]} or later is needed."
        raise ReviewerError("setup", message, f"Run: {INSTALL}")
    return found[1]


def _mcp_servers(run: Run) -> tuple[str, ...]:
    """They can be switched off only by name."""
    result = run(["mcp", *_NO_PLUGINS, "list", "--json"])
    if result.code == 0:
        with suppress(msgspec.DecodeError, KeyError):
            return tuple(server["name"] for server in msgspec.json.decode(result.output, type=list[dict[str, Any]]))
    raise startup_failure(result.errors or "its list of MCP servers cannot be read")


def _program_files(program: Path) -> tuple[str, ...]:
    """Codex's package, or the bare program: the directory around that could be the user's home."""
    package = program.parent.parent
    vendored = package.glob("node_modules/@openai/codex-*/vendor/*"), package.parent.glob("codex-*/vendor/*")
    if program.name == "codex.js":
        return tuple(str(path.resolve()) for paths in vendored for path in paths)
    return (str(package if (package / "codex-package.json").exists() else program),)


def _sandbox_fault(run: Run, programs: Sequence[str], hidden: Sequence[str], parent: Path) -> str:
    """Try the real profile. When its sandbox cannot start, Codex reviews on and says nothing."""
    with TemporaryDirectory(dir=parent) as scratch:
        workspace = Path(scratch, "workspace").resolve()
        workspace.mkdir()
        (workspace / "inside").write_text("canary-inside\n")
        (workspace.parent / "outside").write_text("canary-outside\n")
        profile = as_arguments(confinement(workspace, programs, hidden))
        result = run(["sandbox", *profile, "--", "/bin/sh", "-c", _CANARY, "sh", str(workspace), *hidden])
        if "canary-outside" in result.output:
            return "it let a command read outside the snapshot"
        if any(os.path.exists(directory / "written") for directory in (workspace, workspace.parent)):
            return "it let a command write"
    if result.output.split() == ["canary-inside", "finished"]:
        return ""
    complaints = [line for line in result.errors.splitlines() if line.strip() and not line.startswith("WARNING")]
    return complaints[0][:500] if complaints else f"exit code {result.code}"


def _models(run: Run, catalog: Path) -> tuple[Model, ...]:
    """List the user's models, and save their catalogue with fewer tools. Reviews work without it."""
    try:
        document = msgspec.json.decode(run(["debug", *_NO_PLUGINS, "models"]).output)
        entries = sorted(document["models"], key=lambda entry: (entry["visibility"] != "list", entry["priority"]))
        models = tuple(
            Model(
                entry["slug"],
                tuple(level["effort"] for level in entry["supported_reasoning_levels"]),
                entry.get("default_reasoning_level"),
            )
            for entry in entries
        )
    except (msgspec.DecodeError, KeyError, TypeError):
        return ()
    lean = [entry | LEAN_MODEL for entry in document["models"]]
    write_atomic(catalog, msgspec.json.encode(document | {"models": lean}))
    return models
