"""Ask Codex: one `codex exec` for each call."""

import json
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

from crossreview_hooks.records import ReviewerInfo
from crossreview_hooks.reviewers.codex.events import Turn
from crossreview_hooks.reviewers.codex.install import Install
from crossreview_hooks.reviewers.codex.options import CATALOG, ECONOMY, SAFETY, as_arguments, confinement
from crossreview_hooks.reviewers.codex.steering import skills_to_disable
from crossreview_hooks.reviewers.codex.threads import Thread, read_transcript, resumable, spent
from crossreview_hooks.reviewers.failures import disk_errors, masking
from crossreview_hooks.reviewers.process import Deadline, Exit
from crossreview_hooks.reviewers.protocol import Answer, Call, Readiness, ReviewerError
from crossreview_hooks.reviewers.scratch import empty_dir, scratch_dir
from crossreview_hooks.settings.model import Provider

_PROBE_SECONDS = 60


class CodexReviewer:
    def __init__(
        self, name: str, provider: Provider, model: str | None, reasoning: str, foreign_keys: Collection[str] = ()
    ) -> None:
        self._name, self._provider, self._model, self._foreign_keys = name, provider, model, foreign_keys
        self._effort = None if reasoning == "default" else reasoning
        self._lock = threading.Lock()

    def prepare(self) -> Readiness:
        with disk_errors():
            install = self._install(Deadline(_PROBE_SECONDS))
        notices = []
        if fault := install.facts.sandbox_fault:
            notices.append(f"Codex's sandbox does not work here ({fault}), so it had no shell and saw only the diff.")
        if install.sends_instructions:
            notices.append("Codex also sent your global AGENTS.md, which cannot be left out with a keyring login.")
        return Readiness(self._info(install), reads_files=not fault, notice=" ".join(notices))

    def ask(self, call: Call, cancel: threading.Event, progress: Callable[[str], None]) -> Answer:
        deadline = Deadline(call.timeout, cancel)
        with disk_errors():
            install = self._install(deadline)
            model = self._info(install).model
            earlier = resumable(call.thread, install.home) if call.thread and call.snapshot else None
            try:
                with masking(install.keys()):
                    turn, exit = self._run(install, call, earlier, deadline, progress)
                    text = turn.answer(exit)
            except ReviewerError as error:
                if error.kind in ("setup", "model"):
                    install.forget()
                raise
        assert turn.totals
        thread = None
        if call.snapshot and turn.thread:
            size, used = read_transcript(UUID(turn.thread), install.home)
            thread, model = Thread(UUID(turn.thread), turn.totals, size).encode(), used or model
        return Answer(text=text, thread=thread, usage=spent(turn.totals, earlier), model=model)

    def _install(self, deadline: Deadline) -> Install:
        if self._provider.base_url:
            message = f"Provider `{self._name}` has a base_url, which Codex would not use."
            raise ReviewerError("setup", message, "Set the endpoint in Codex's own config.toml.")
        with self._lock:  # so that parallel calls share one probe
            return Install(self._provider, self._foreign_keys, deadline)

    def _info(self, install: Install) -> ReviewerInfo:
        config, models = install.facts.config, install.facts.models
        name = self._model or config.model or (models[0].name if models else None)
        known = next((model for model in models if model.name == name), None)
        if known and known.efforts and self._effort and self._effort not in known.efforts:
            message = f"{name} has no reasoning level {self._effort!r}."
            raise ReviewerError("model", message, f"Set `reasoning` to one of {', '.join(known.efforts)}.")
        return ReviewerInfo(self._name, name, self._effort or config.effort or (known and known.default_effort) or None)

    def _run(
        self, install: Install, call: Call, earlier: Thread | None, deadline: Deadline, progress: Callable[[str], None]
    ) -> tuple[Turn, Exit]:
        """Run Codex, again without any economy option that it or its server rejects."""
        has_shell = bool(call.snapshot) and not install.facts.sandbox_fault
        workspace = call.snapshot.resolve() if call.snapshot and has_shell else empty_dir()
        with TemporaryDirectory(dir=scratch_dir()) as scratch:
            required = self._required(install, call, workspace, Path(scratch))
            if not has_shell:
                required["features.shell_tool"] = False
            flags = self._flags(call, workspace, Path(scratch))
            # Every option goes before `resume`: some versions drop those on one side when both have some.
            resume = ["resume", str(earlier.id)] if earlier else []
            while True:
                offered = dict(ECONOMY) | ({CATALOG: str(install.catalog)} if install.facts.models else {})
                economy = {key: value for key, value in offered.items() if key not in install.facts.rejected}
                turn = Turn(str(earlier.id) if earlier else None, required, progress, str(install.program))
                arguments = ["exec", *flags, *as_arguments(economy | required), *resume, "-"]
                exit = install.run(arguments, deadline, call.prompt, turn.read)
                if not (rejected := turn.rejected_options(exit, economy)):
                    return turn, exit
                install.reject(rejected)

    def _required(self, install: Install, call: Call, workspace: Path, scratch: Path) -> dict[str, object]:
        instructions = scratch / "instructions.md"
        instructions.write_text(call.instructions.strip() or "Answer.", "utf-8", "backslashreplace")
        options = dict(SAFETY) | confinement(workspace, install.facts.programs, install.hidden)
        options["model_instructions_file"] = str(instructions)
        options["mcp_servers"] = {name: {"enabled": False} for name in install.facts.mcp_servers}
        options["skills.config"] = skills_to_disable(call.prompt, workspace)
        return options | ({"model_reasoning_effort": self._effort} if self._effort else {})

    def _flags(self, call: Call, workspace: Path, scratch: Path) -> list[str]:
        flags = ["--json", "--ignore-rules", "--skip-git-repo-check", "--cd", str(workspace)]
        if call.schema is not None:
            (scratch / "schema.json").write_text(json.dumps(call.schema))
            flags += ["--output-schema", str(scratch / "schema.json")]
        if self._model:
            flags.append(f"--model={self._model}")
        return flags if call.snapshot else [*flags, "--ephemeral"]
