"""Which agents this clone has opted in. It is kept in the git directory, where a checkout can put nothing."""

from pathlib import Path
from typing import Literal, get_args

import msgspec
from msgspec import Struct

from crossreview_hooks.change.hooks import own_directory
from crossreview_hooks.change.repo import Repo
from crossreview_hooks.errors import UsageError
from crossreview_hooks.files import write_atomic

Agent = Literal["claude", "codex"]
AGENTS: tuple[Agent, ...] = get_args(Agent)


class OptIn(Struct, frozen=True, kw_only=True):
    on_stop: bool
    since: str | None  # HEAD at the time: in a repository that was never pushed, older commits are not the agent's
    originals: dict[str, str | None]  # for each worktree, its settings file as it was before


def read_opt_in(repo: Repo, agent: Agent) -> OptIn | None:
    try:
        return msgspec.json.decode(opt_in_file(repo, agent).read_bytes(), type=OptIn)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        remedy = f"Delete it, and run: crossreview install --agent {agent}"
        raise UsageError(f"{opt_in_file(repo, agent)} is damaged. {remedy}") from error


def write_opt_in(repo: Repo, agent: Agent, opt_in: OptIn) -> None:
    write_atomic(opt_in_file(repo, agent), msgspec.json.encode(opt_in))


def opt_in_file(repo: Repo, agent: Agent) -> Path:
    return own_directory(repo) / f"{agent}.json"
