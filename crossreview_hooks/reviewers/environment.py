"""What the environment says about who is running us, and what of it a reviewer may have."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct, field

from crossreview_hooks.change.repo import REPOSITORY_VARIABLES
from crossreview_hooks.files import cache_dir
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.base import ReviewerError

INSIDE_REVIEWER = "CROSSREVIEW_INSIDE_REVIEWER"

# Variables that coding agents set for their commands, with the vendor of the model where the tool has only one.
AGENT_MARKERS = {
    "CLAUDE_CODE_CHILD_SESSION": "anthropic",
    "CODEX_THREAD_ID": "openai",
    "CODEX_SANDBOX": "openai",
    "CODEX_CI": "openai",
    "GEMINI_CLI": "google",
    "AI_AGENT": None,
    "CURSOR_AGENT": None,
    "COPILOT_CLI": None,
    "OPENCODE": None,
    "ANTIGRAVITY_AGENT": None,
    "AUGMENT_AGENT": None,
}
# These describe the hook, shell or agent that is running us, and would mislead a client.
# Any other may be one that a token command reads.
_CALLERS = frozenset({*AGENT_MARKERS, *REPOSITORY_VARIABLES, "AGENT", "CLAUDECODE", "PWD", "OLDPWD"})
_CALLERS_PREFIXES = (
    *("GIT_CONFIG_PARAMETERS", "PRE_COMMIT", "CROSSREVIEW_"),
    *("CODEX_SANDBOX", "CODEX_SESSION", "CODEX_EXEC_SERVER", "CODEX_INTERNAL", "CODEX_PERMISSION"),
)
_VARIABLE_NAME = Regex(r"[A-Z_][A-Z0-9_]*|[a-z_]+")
_KEY = Regex(r"[!-~]+")


class Host(Struct, frozen=True, kw_only=True):
    """The circumstances in which a reviewer is called."""

    project: Path | None = None  # the repository's root. No program in it is run.
    background: bool = False  # nobody is waiting for the answer
    variables: dict[str, str] = field(default_factory=lambda: dict(os.environ))
    authors: tuple[str, ...] = ()  # the vendors whose agents wrote the change
    stored_keys: dict[str, str] = {}  # from a file. Only the provider that names one gets it, and `variables` win.


def under_agent() -> bool:
    """Whether a coding agent is running us.

    CLAUDECODE counts here, where a mistake only shortens a wait. It does not name an author, since editors set it too.
    """
    return any(map(os.environ.get, (*AGENT_MARKERS, "CLAUDECODE"))) or os.environ.get("AGENT") == "amp"


def in_ci() -> bool:
    """Jenkins and Azure Pipelines may not set `CI`."""
    names = ("CI", "GITHUB_ACTIONS", "GITLAB_CI", "JENKINS_URL", "TF_BUILD")
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in names)


def in_unattended_ci() -> bool:
    """A coding agent may set `CI` on a person's machine."""
    return in_ci() and not under_agent()


def inside_reviewer() -> bool:
    """Whether one of our own reviewers is running us."""
    return bool(os.environ.get(INSIDE_REVIEWER))


def client_environment(host: Host, *, keep: Collection[str] = (), drop: Collection[str] = ()) -> dict[str, str]:
    """The user's environment, as a login or a proxy needs it. The model has no tool that could read it."""
    env = {}
    for name, value in host.variables.items():
        is_callers = name in _CALLERS or name.startswith(_CALLERS_PREFIXES)
        if name == "BASH_ENV":  # bash expands this and runs the file, which must not be the repository's
            is_callers = "$" in value or not os.path.isabs(value) or is_in_project(Path(value), host)
        if name in keep or not (is_callers or name in drop):
            env[name] = value
    env["PATH"] = os.pathsep.join(search_path(host))
    env[INSIDE_REVIEWER] = "1"
    return env


def claudes_variables(host: Host) -> set[str]:
    """When Claude Code is running us, most of these describe its session."""
    return {name for name in host.variables if name.startswith("CLAUDE_")}


def search_path(host: Host) -> list[str]:
    """PATH without the repository's own directories, which a relative entry can be too."""
    directories = []
    for directory in os.get_exec_path(host.variables):
        if os.path.isabs(directory) and not is_in_project(Path(directory), host):
            directories.append(directory)
    return directories or os.defpath.split(os.pathsep)


def is_in_project(path: Path, host: Host) -> bool:
    # A home directory that is kept in git holds the user's own programs.
    if not host.project or Path.home().resolve().is_relative_to(host.project):
        return False
    return Path(os.path.realpath(path)).is_relative_to(host.project)


def key_from(variables: Sequence[str], provider: str, host: Host) -> str:
    """The key in the first of these variables that has one."""
    for source in (host.variables, host.stored_keys):
        for variable in variables:
            key = source.get(variable, "").strip()
            if key and not _KEY.fullmatch(key):
                raise ReviewerError("auth", f"{variable} holds a space or another character that no key has.")
            if key:
                return key
    # A key pasted in place of its variable's name must not be printed.
    if not _VARIABLE_NAME.fullmatch(variables[0]):
        raise ReviewerError("auth", f"`api_key_env` of `{provider}` must be the name of a variable that holds the key.")
    raise ReviewerError("auth", f"There is no key for `{provider}`.", f"Set {variables[0]}.")


def keys_in(env: dict[str, str], variables: Collection[str]) -> list[str]:
    """The values to mask in a client's words. A short one would be found in every other word."""
    return [env[name] for name in variables if len(env.get(name, "")) >= 8]


def empty_dir() -> Path:
    return cache_dir("reviewers", "empty").resolve()


def scratch_dir() -> Path:
    return cache_dir("reviewers", "scratch")


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
