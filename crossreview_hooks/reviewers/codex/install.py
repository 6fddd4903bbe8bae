"""One Codex program with one configuration: how to start it, and the cached facts about it."""

import os
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from crossreview_hooks import __version__
from crossreview_hooks.files import write_atomic
from crossreview_hooks.reviewers.codex.exposure import exposed_directories
from crossreview_hooks.reviewers.codex.home import (
    KEY_VARIABLES,
    SYSTEM_DIR,
    UserConfig,
    codex_home,
    config_files,
    find_codex,
    read_config,
)
from crossreview_hooks.reviewers.codex.probe import Facts, probe
from crossreview_hooks.reviewers.codex.steering import has_global_instructions, home_without_instructions, return_login
from crossreview_hooks.reviewers.environment import client_environment, key_from, secret_values
from crossreview_hooks.reviewers.process import Deadline, Exit, run_client
from crossreview_hooks.reviewers.scratch import empty_dir, scratch_dir, sweep
from crossreview_hooks.settings.model import Provider
from crossreview_hooks.text import digest

# The vendor's list of models, a shim's target and the kernel's rules can all change with no file to show it.
_FACTS_SECONDS = 6 * 3600
_FAULT_SECONDS = 300  # so that a repaired sandbox is soon noticed
_OWN_VARIABLES = (
    *("CODEX_HOME", "CODEX_SQLITE_HOME", "CODEX_CA_CERTIFICATE", "CODEX_OSS_BASE_URL", "CODEX_OSS_PORT"),
    *("CODEX_ACCESS_TOKEN", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
)


class Install:
    def __init__(self, provider: Provider, foreign_keys: Collection[str], deadline: Deadline) -> None:
        self.program = find_codex(provider)
        self.hidden = exposed_directories()
        self._provider, self._foreign_keys = provider, foreign_keys
        self._file = scratch_dir() / f"codex-{self._fingerprint()}.json"
        self.catalog = self._file.with_suffix(".models.json")
        self.facts = self._remembered() or self._probe(deadline)
        # A login in the system's keyring is filed under the home's path, so no other home can use it.
        self.sends_instructions = has_global_instructions() and self.facts.config.uses_keyring
        self._mirrored = has_global_instructions() and not self.sends_instructions
        self.home = home_without_instructions() if self._mirrored else codex_home()

    def run(self, arguments: Sequence[str], deadline: Deadline, stdin: str, on_line: Callable[[bytes], None]) -> Exit:
        env = self._environment(self.facts.config, self.facts.subscription)
        if self._mirrored:
            env["CODEX_HOME"] = str(self.home)
        try:
            # Not started in the snapshot: version managers act on the files of the current directory.
            command = [str(self.program), *arguments]
            return run_client(command, cwd=empty_dir(), env=env, deadline=deadline, stdin=stdin, on_line=on_line)
        finally:
            if self._mirrored:
                return_login(self.home)

    def keys(self) -> list[str]:
        config = self.facts.config
        return secret_values(self._environment(config, self.facts.subscription), config.variables)

    def reject(self, options: Collection[str]) -> None:
        self.facts = msgspec.structs.replace(self.facts, rejected=(*self.facts.rejected, *options))
        write_atomic(self._file, msgspec.json.encode(self.facts))

    def forget(self) -> None:
        """Have the next review look again, after a failure that stale facts could explain."""
        self._file.unlink(missing_ok=True)

    def _environment(self, config: UserConfig, subscription: bool) -> dict[str, str]:
        # Codex prefers a key to the subscription. Only the user's own setting may choose that.
        own = (*_OWN_VARIABLES, *config.variables, *(() if subscription else ("CODEX_API_KEY",)))
        env = client_environment(own, self._foreign_keys)
        if "CODEX_HOME" in env:
            env["CODEX_HOME"] = str(codex_home())
        if self._provider.api_key_env:
            env["CODEX_API_KEY"] = key_from(self._provider.api_key_env)
        return env

    def _fingerprint(self) -> str:
        files = [self.program, *config_files(), SYSTEM_DIR / "requirements.toml", codex_home() / "auth.json"]
        files += [Path(bubblewrap) for bubblewrap in [shutil.which("bwrap")] if bubblewrap]
        keys = [name for name in (*KEY_VARIABLES, self._provider.api_key_env) if name and os.environ.get(name)]
        # Containers that share a home directory differ in what their sandbox can do.
        return digest(__version__, *os.uname(), *map(_stamp, files), *keys, *self.hidden)[:32]

    def _remembered(self) -> Facts | None:
        with suppress(OSError, ValueError):
            facts = msgspec.json.decode(self._file.read_bytes(), type=Facts)
            age = abs(time.time() - self._file.stat().st_mtime)
            files = [*facts.programs, *([str(self.catalog)] if facts.models else [])]
            if age < (_FAULT_SECONDS if facts.sandbox_fault else _FACTS_SECONDS) and all(map(os.path.exists, files)):
                return facts
        return None

    def _probe(self, deadline: Deadline) -> Facts:
        sweep()
        config = read_config()

        def run(arguments: Sequence[str]) -> Exit:
            env = self._environment(config, subscription=True)
            return run_client([str(self.program), *arguments], cwd=empty_dir(), env=env, deadline=deadline)

        has_key = bool(self._provider.api_key_env) or any(map(os.environ.get, KEY_VARIABLES))
        facts = probe(run, self.program, config, has_key, self.hidden, self.catalog)
        write_atomic(self._file, msgspec.json.encode(facts))
        return facts


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return str(path)
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns}"
