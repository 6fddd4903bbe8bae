"""Ask Codex: one `codex exec` for each call, and a thread that a later round resumes."""

import json
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import UUID

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.records import ReviewerInfo, Usage
from crossreview_hooks.reviewers.base import (
    Answer,
    Deadline,
    Readiness,
    Request,
    ReviewerError,
    ShowActivity,
    as_flagged,
    reporting,
)
from crossreview_hooks.reviewers.codex import confinement, managed
from crossreview_hooks.reviewers.codex.confinement import CATALOG
from crossreview_hooks.reviewers.codex.events import CodexTurn
from crossreview_hooks.reviewers.codex.program import Codex, Model, appears_logged_in, find_codex, open_codex
from crossreview_hooks.reviewers.codex.transcript import Exchange, Transcript, read_transcript
from crossreview_hooks.reviewers.environment import codex_home, empty_dir, scratch_dir
from crossreview_hooks.reviewers.lookups import Served, serving, tools_dropped, with_lookups
from crossreview_hooks.reviewers.registry import Setup
from crossreview_hooks.reviewers.retry import with_retries
from crossreview_hooks.reviewers.truncation import Tally
from crossreview_hooks.system.child import Finished

_PREPARE_SECONDS = 60


class CodexThread(Struct, frozen=True, array_like=True):
    id: UUID  # given any other id, Codex silently starts a new thread
    totals: Usage  # Codex reports usage for the whole thread
    size: int | None  # of its transcript, which grows if anyone else continues it
    tokens: int = 0  # the fewest that it holds, where its server has to be watched


class CodexReviewer:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._lock = threading.Lock()
        self._codex: Codex | None = None

    def is_set_up(self) -> bool:
        try:
            find_codex(self._setup)
            return appears_logged_in(self._setup)
        except ReviewerError:
            return False

    def prepare(self) -> Readiness:
        with reporting():
            codex = self._open(Deadline(_PREPARE_SECONDS))
            return Readiness(self._info(codex), reads_files=not codex.why_no_tools)

    def ask(self, request: Request, cancel: threading.Event, progress: ShowActivity) -> Answer:
        deadline = Deadline(request.timeout, cancel)
        with reporting():
            codex = self._open(deadline)
        with reporting(codex.keys()):
            earlier = _resumable(request.thread, codex.home()) if request.thread else None
            try:
                return with_retries(
                    lambda: self._attempt(codex, request, earlier, deadline, progress),
                    self._setup.spec.name,
                    deadline,
                    progress,
                )
            except ReviewerError as error:
                if error.kind in ("setup", "model"):
                    codex.forget()
                raise

    def _open(self, deadline: Deadline) -> Codex:
        spec = self._setup.spec
        if spec.provider.base_url:
            message = f"Provider `{spec.name}` has a base_url, which Codex would not use."
            raise ReviewerError("setup", message, "Set the endpoint in Codex's own config.toml.")
        with self._lock:  # so that parallel calls share one look
            self._codex = self._codex or open_codex(self._setup, deadline)
            return self._codex

    def _model(self, codex: Codex) -> tuple[str | None, Model | None]:
        """The model that will be asked, and its entry in the catalogue if it has one."""
        name = self._setup.spec.model or codex.config.model
        for model in codex.facts.models:
            if name in (None, model.name):
                return model.name, model
        return name, None

    def _info(self, codex: Codex) -> ReviewerInfo:
        """Raises if this model cannot be asked as it should be."""
        name, known = self._model(codex)
        effort = self._setup.effort
        if known and known.efforts and effort and effort not in known.efforts:
            message = f"{name} has no reasoning level {effort!r}."
            raise ReviewerError("model", message, f"Set `reasoning` to one of {', '.join(known.efforts)}.")
        notes = managed.check_forced(
            codex.facts.forced,
            has_catalog=codex.has_catalog,
            is_listed=bool(known),
            background=self._setup.host.background,
        )
        if codex.why_no_tools:
            notes.append(tools_dropped("Codex", codex.why_no_tools))
        if codex.sends_instructions:
            notes.append("Codex also sent your global AGENTS.md, which cannot be left out with a keyring login.")
        default_effort = known.default_effort if known else None
        return ReviewerInfo(self._setup.spec.name, name, effort or codex.config.effort or default_effort, tuple(notes))

    def _attempt(
        self, codex: Codex, request: Request, earlier: CodexThread | None, deadline: Deadline, progress: ShowActivity
    ) -> Answer:
        """Run Codex, and again without whatever it or its provider rejects that a review can do without."""
        while True:
            reviewer = self._info(codex)
            economy = self._economy(codex)
            view = None if codex.why_no_tools else request.view
            with serving(view, progress) as served:
                turn = self._run(codex, request, economy, served, earlier, deadline, progress)
                rejected = turn.rejected_options(economy)
                if rejected:
                    codex.reject_options(rejected)
                elif turn.provider_rejected_tools and CATALOG in economy and self._model(codex)[1]:
                    codex.provider_rejects_catalog = True
                elif turn.provider_rejected_tools and served:
                    codex.why_no_tools = "its provider does not take them"
                elif turn.could_not_start_server and served:
                    codex.why_no_tools = "it could not start their MCP server"
                else:
                    return _answer(codex, reviewer, request, turn, served, earlier)

    def _economy(self, codex: Codex) -> dict[str, object]:
        options = dict(confinement.ECONOMY)
        if codex.has_catalog:
            options[CATALOG] = str(codex.catalog)
        return {key: value for key, value in options.items() if key not in codex.facts.rejected}

    def _run(
        self,
        codex: Codex,
        request: Request,
        economy: dict[str, object],
        served: Served | None,
        earlier: CodexThread | None,
        deadline: Deadline,
        progress: ShowActivity,
    ) -> CodexTurn:
        with TemporaryDirectory(dir=scratch_dir()) as scratch:
            required = self._required(codex, request, served, Path(scratch))
            # Every option goes before `resume`: some versions drop those on one side when both have some.
            arguments = ["exec", *self._flags(request, Path(scratch)), *confinement.as_arguments(economy | required)]
            thread = None
            if earlier:
                thread = str(earlier.id)
                arguments += ["resume", thread]
            turn = CodexTurn(thread, required, progress, codex.program)
            with suppress(Finished):
                turn.exit = codex.run([*arguments, "-"], deadline, request.prompt, turn)
        return turn

    def _required(self, codex: Codex, request: Request, served: Served | None, scratch: Path) -> dict[str, object]:
        instructions = scratch / "instructions.md"
        instructions.write_text(request.instructions.strip() or "Answer.", "utf-8", "backslashreplace")
        options = dict(confinement.SAFETY)
        options |= confinement.read_only(empty_dir())
        our_server = served.command if served else None
        options |= confinement.mcp_servers(codex.facts.mcp_servers, our_server)
        options |= confinement.skills_off(request.prompt, codex_home())
        options[managed.INSTRUCTIONS] = str(instructions)
        if self._setup.effort:
            options["model_reasoning_effort"] = self._setup.effort
        # A faster tier costs twice as much or more, and nobody is waiting. `flex` costs less.
        if self._setup.host.background and codex.config.service_tier != "flex":
            options[managed.TIER] = "default"
            if managed.TIER in codex.facts.forced:
                options[managed.FAST_MODE] = False  # Codex then asks for no tier at all
        return options

    def _flags(self, request: Request, scratch: Path) -> list[str]:
        flags = ["--json", "--ignore-rules", "--skip-git-repo-check", "--cd", str(empty_dir())]
        if request.schema is not None:
            (scratch / "schema.json").write_text(json.dumps(request.schema))
            flags += ["--output-schema", str(scratch / "schema.json")]
        if self._setup.spec.model:
            flags.append(f"--model={self._setup.spec.model}")
        if not request.keeps_thread:
            flags.append("--ephemeral")
        return flags


def _answer(
    codex: Codex,
    reviewer: ReviewerInfo,
    request: Request,
    turn: CodexTurn,
    served: Served | None,
    earlier: CodexThread | None,
) -> Answer:
    transcript = read_transcript(turn.thread, codex.home())
    try:
        text = turn.answer()
    except ReviewerError as error:
        if transcript.flagged and error.kind != "flagged":  # whatever words the provider chose
            raise as_flagged(error) from None
        raise
    assert turn.totals and turn.thread
    usage = _spent(turn.totals, earlier)
    tokens = 0
    if codex.config.own_endpoint and not transcript.compacted:
        tokens = _check_read_whole(request.prompt, transcript, usage, earlier)
    notes = list(reviewer.notes)
    model = transcript.model or reviewer.model
    if turn.rerouted:
        asked, model = turn.rerouted
        notes.append(f"The provider had {model} answer in place of {asked}.")
    if served and not served.server.was_asked:
        notes.append(tools_dropped("Codex", "a managed policy may not allow their MCP server"))
        codex.forget()
    thread = None
    if request.keeps_thread:
        thread = msgspec.json.encode(CodexThread(UUID(turn.thread), turn.totals, transcript.size, tokens)).decode()
    reviewer = replace(reviewer, model=model, reasoning=transcript.effort or reviewer.reasoning, notes=tuple(notes))
    answer = Answer(text=text, thread=thread, usage=usage, reviewer=reviewer)
    if served:
        return with_lookups(answer, served.server.toolbox, turn.lookups)
    return answer


def _check_read_whole(prompt: str, transcript: Transcript, usage: Usage, earlier: CodexThread | None) -> int:
    """Returns the fewest tokens that the thread now holds."""
    tally = Tally("Codex", resumed=bool(earlier), lasting=earlier.tokens if earlier else 0)
    tally.add_prompt(prompt)
    exchanges = transcript.exchanges()
    for exchange in exchanges or [Exchange(usage.input_tokens, [])]:
        tally.check(exchange.tokens_read)
        for result in exchange.results:
            tally.add_result(result)
    return tally.lasting if exchanges else 0


def _resumable(token: str, home: Path) -> CodexThread:
    try:
        thread = msgspec.json.decode(token, type=CodexThread)
    except ValueError:
        raise ReviewerError("thread_gone", "The earlier thread is not one of Codex's.") from None
    size = read_transcript(str(thread.id), home).size
    if size and thread.size and size != thread.size:
        raise ReviewerError("thread_gone", "The Codex thread has moved on since that review.")
    return thread


def _spent(totals: Usage, earlier: CodexThread | None) -> Usage:
    if not earlier or earlier.totals.input_tokens > totals.input_tokens:
        return totals
    before = earlier.totals
    return Usage(
        calls=1,
        input_tokens=totals.input_tokens - before.input_tokens,
        cached_input_tokens=max(0, totals.cached_input_tokens - before.cached_input_tokens),
        output_tokens=max(0, totals.output_tokens - before.output_tokens),
    )
