"""The MCP server: the advisor, and the same reviews as the commands'. A tool's docstring is what the agent reads."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import anyio.to_thread
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent
from msgspec.structs import replace

from crossreview_hooks import __version__
from crossreview_hooks.advisor import advisor_text
from crossreview_hooks.advisor.ask import choose_advisor, gather, question_section, refuse_recursion
from crossreview_hooks.advisor.config import AdvisorConfig, config_file, load_config, update_config
from crossreview_hooks.advisor.shareable import open_workspace, recent_conversation
from crossreview_hooks.agents.transcripts import codex_thread, find_transcript
from crossreview_hooks.change.repo import Repo, open_repo
from crossreview_hooks.config.load import load_settings
from crossreview_hooks.ctx.bases import branch_change
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.jobs.client import Patience, get_report, mark_shown
from crossreview_hooks.jobs.continuing import ending_of, this_or_the_push
from crossreview_hooks.plan import default_plan, log_for
from crossreview_hooks.privacy.mask import mask_text
from crossreview_hooks.report.text import render
from crossreview_hooks.review.calls import Watcher
from crossreview_hooks.review.job import Job, checked
from crossreview_hooks.review.scope import ScopeName, change_of, default_change, plan_job
from crossreview_hooks.review.sections import fenced
from crossreview_hooks.reviewers.registry import open_reviewer
from crossreview_hooks.text import visible

_Request = Context[Any, Any]

_ALONE = "Only the question and the hint were sent: no transcript of this session in this project was found."
_NO_ROOM = "Only the question and the hint were sent: no message could be read within `max_context_chars`."

_CALLS_TO_WAIT = 3  # within the tool timeout that the registration sets


def build_server() -> MCPServer:
    server = MCPServer("crossreview", instructions=advisor_text("guidance"), version=__version__, log_level="WARNING")
    session = Session()

    @server.tool()
    async def consult_advisor(request: _Request, question: str, context_hint: str = "") -> CallToolResult:
        """Ask a second model for advice: before planning, after repeated errors, and before declaring work done.

        This conversation is sent too. `context_hint` says which part of it matters, or adds what it lacks.
        """
        return await _run(
            lambda cancel: session.consult(question, context_hint, _meta(request), _agent(request), cancel)
        )

    @server.tool()
    async def advisor_config(
        request: _Request, action: Literal["get", "set", "off"] = "get", model: str = ""
    ) -> CallToolResult:
        """Show the advisor's settings, switch it on with `set`, or switch it off. Change them only if the user asks.

        `model` is for `set`: `provider` or `provider/model`.
        """
        return await _run(lambda _: session.configure(action, model, _meta(request), _agent(request)))

    @server.tool()
    async def review_change(
        request: _Request,
        scope: Literal["auto", "staged", "worktree", "branch", "push"] = "auto",
        base: str = "",
        focus: str = "",
        response: str = "",
    ) -> CallToolResult:
        """Have a second model attack a change in this repository, and return its findings and verdict.

        `auto` is the uncommitted work or, without any, the branch. `base` is what a branch is compared with, and
        `focus` what to look at most. After fixing, call again; `response` says what you changed or rejected, and why.
        """
        return await _run(lambda cancel: _review_change(scope, base, focus, response, _agent(request), cancel))

    @server.tool()
    async def review_plan(request: _Request, path: str = "", text: str = "", response: str = "") -> CallToolResult:
        """Have a second model attack a plan against the repository as it stands, and return its findings and verdict.

        The plan is the file at `path` (PLAN.md by default), or `text` if unsaved. After revising it, call again with
        the same `path`; `response` says what you changed or rejected, and why.
        """
        return await _run(lambda cancel: _review_plan(path, text, response, _agent(request), cancel))

    return server


async def _run(work: Callable[[threading.Event], str]) -> CallToolResult:
    """A failure comes back as text, so that the agent can read it and carry on."""
    cancel = threading.Event()
    try:
        text = await anyio.to_thread.run_sync(work, cancel, abandon_on_cancel=True)
        failed = False
    except (CrossreviewError, OSError) as error:
        text = f"crossreview: {mask_text(str(error))}"
        failed = True
    finally:
        cancel.set()  # the agent may have given up on the call, or gone
    return CallToolResult(content=[TextContent(type="text", text=visible(text))], is_error=failed)


def _meta(request: _Request) -> dict[str, Any]:
    return dict(request.request_context.meta or {})


def _agent(request: _Request) -> str | None:
    client = request.session.client_params
    if not client:
        return None
    return str(client.client_info.name)


class Session:
    """What the advisor's tools do, for one agent's session. Every call reads the settings afresh."""

    def __init__(self) -> None:
        self._consults: Counter[str | None] = Counter()  # by thread, as one server can outlive a Codex session
        self._lock = threading.Lock()

    def consult(
        self, question: str, hint: str, meta: Mapping[str, Any], agent: str | None, cancel: threading.Event
    ) -> str:
        config = load_config()
        if not config.enabled:
            return "The advisor is switched off. Carry on without it."
        workspace = open_workspace()
        advisor = choose_advisor(workspace, config, agent=agent)
        asked = question_section(question, hint)
        count = self._count(codex_thread(meta), config.max_consults_per_session)
        transcript = find_transcript(meta, workspace.root)
        conversation = ""
        if transcript:
            conversation = recent_conversation(transcript, config.max_context_chars, workspace)
        sections = [fenced("conversation", conversation), asked]
        (opinion,) = gather(sections, advisor, workspace.view(), watcher=Watcher(cancel=cancel))
        if opinion.failure:
            raise CrossreviewError(opinion.failure)
        notes = [
            f"Advice from {advisor.spec}, consultation {count} of {config.max_consults_per_session}.",
            *opinion.notes,
        ]
        if not transcript:
            notes.append(_ALONE)
        elif not conversation:
            notes.append(_NO_ROOM)
        return f"{opinion.text}\n\n[{' '.join(notes)}]"

    def configure(self, action: str, model: str, meta: Mapping[str, Any], agent: str | None) -> str:
        refuse_recursion()
        workspace = open_workspace()
        unchanged = {}
        if not config_file().exists():  # a file that is silent on the effort would lower it
            unchanged["reasoning"] = workspace.settings.reasoning
        if action == "off":
            update_config(enabled=False, **unchanged)
            return "The advisor is switched off. The action `set` switches it on again."
        if action == "set" and model.strip():
            advisor = choose_advisor(workspace, load_config(), spec=model)
            reviewer = open_reviewer(advisor.spec, advisor.settings, advisor.host)
            reviewer.prepare()  # a model that cannot work is not saved
            update_config(enabled=True, model=advisor.spec, **unchanged)
        elif action == "set":
            update_config(enabled=True, **unchanged)
        config = load_config()
        advisor = choose_advisor(workspace, config, agent=agent)
        return self._describe(config, advisor.spec, advisor.settings.reasoning, codex_thread(meta))

    def _describe(self, config: AdvisorConfig, spec: str, reasoning: str, thread: str | None) -> str:
        facts = {
            "enabled": str(config.enabled).lower(),
            "model": spec,
            "reasoning": reasoning,
            "max_context_chars": config.max_context_chars,
            "consultations": f"{self._consults[thread]} of {config.max_consults_per_session}",
            "file": config_file(),
        }
        return "\n".join(f"{name}: {value}" for name, value in facts.items())

    def _count(self, thread: str | None, limit: int) -> int:
        """Failed calls count too, so that an agent cannot loop on an outage."""
        with self._lock:
            if self._consults[thread] >= limit:
                raise UsageError(f"This session has had its {limit} consultations (`max_consults_per_session`).")
            self._consults[thread] += 1
            return self._consults[thread]


def _review_change(
    scope: ScopeName | Literal["auto"], base: str, focus: str, response: str, agent: str | None, cancel: threading.Event
) -> str:
    refuse_recursion()
    if base and scope not in ("auto", "branch"):
        raise UsageError("`base` goes with the scope `branch`")
    repo = open_repo()
    settings = load_settings(repo, base=base or None)
    if base:
        change = branch_change(repo, settings, against=base)
    elif scope == "auto":
        # Not the staged part first, as on the command line: an agent that asks means all of its work.
        change = default_change(repo, settings, staged_first=False)
    else:
        change = change_of(repo, settings, scope)
    job = Job(change=change, settings=settings, origin="mcp", agent=agent, focus=focus)
    if response:
        job = replace(this_or_the_push(repo, job), response=response)
    return _report_text(repo, job, cancel, has_scope=bool(base) or scope != "auto")


def _review_plan(name: str, text: str, response: str, agent: str | None, cancel: threading.Event) -> str:
    refuse_recursion()
    repo = open_repo()
    workspace = open_workspace()
    path = repo.root / name if name else default_plan(repo.root)
    log: Path | None = None
    if not text:
        # The server runs outside the agent's sandbox, and must not read for it what it could not read itself.
        if not path.resolve().is_relative_to(repo.root) or path.resolve().is_relative_to(repo.common_dir):
            raise UsageError(f"{name} is outside the repository's files. Pass the plan as `text`.")
        workspace.check_shareable(path)
        log = log_for(path, repo.root)
    job = plan_job(repo, workspace.settings, path, text or None)
    return _report_text(repo, replace(job, origin="mcp", agent=agent, response=response), cancel, log)


def _report_text(
    repo: Repo, job: Job, cancel: threading.Event, plan_log: Path | None = None, *, has_scope: bool = True
) -> str:
    patience = Patience.of(_CALLS_TO_WAIT * job.settings.timeout)
    report = get_report(repo, checked(repo, job), patience)
    if not has_scope:
        ending = ending_of(repo, job, report)
        report = ending.report
        if ending.push:
            report = get_report(repo, ending.push, patience)
    # An agent that gave up on the call has not seen the report, so it must not cost a round.
    if not cancel.is_set():
        mark_shown(repo, report, plan_log)
    if report.verdict == "UNREVIEWED":
        raise CrossreviewError(f"the review failed, and this is no approval.\n{render(report)}")
    return render(report)
