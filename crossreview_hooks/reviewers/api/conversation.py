"""One call: request, run the tools that the model asks for, and request again until it answers.

This uses pydantic-ai's direct requests rather than its Agent, which prints a banner and checks online for updates.
"""

import asyncio
import json
import uuid
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar, cast

from msgspec.structs import replace
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from crossreview_hooks.files import cache_dir, remove_old, write_atomic
from crossreview_hooks.records import ReviewerInfo, Usage
from crossreview_hooks.regex import Regex
from crossreview_hooks.reviewers.api.vendors import Connection
from crossreview_hooks.reviewers.base import (
    Answer,
    Deadline,
    FailureKind,
    Request,
    ReviewerError,
    ShowActivity,
    failure,
    kind_of,
)
from crossreview_hooks.reviewers.json_reply import find_objects
from crossreview_hooks.reviewers.lookups import counting, tools_dropped, with_lookups
from crossreview_hooks.reviewers.retry import with_retries
from crossreview_hooks.reviewers.truncation import Tally, all_tokens
from crossreview_hooks.text import digest
from crossreview_hooks.view.tools import Toolbox, definitions

T = TypeVar("T")

MAX_TOOL_TURNS = 30
THREAD_DAYS = 14
_POLL_SECONDS = 0.05
_SCHEMA_NOTE = "Your final answer is one JSON object, with no text around it, that follows this schema:"
_ANSWER_NOW = "There are no more tools. Give your final answer now, in the form that was asked for."
# As Ollama, OpenRouter, vLLM and llama.cpp put it.
_TAKES_NO_TOOLS = Regex(r"(?i)not support (tools|function)|that support tool use|enable-auto-tool-choice|--jinja")
_THREAD = Regex(r"([0-9a-f]{12})-[0-9a-f]{32}(?:-(\d+))?")  # its owner, its id and its tally

_CLASSES: tuple[tuple[type[Exception], FailureKind], ...] = (
    (exceptions.ModelQuotaExceededError, "quota"),
    (exceptions.ModelAuthenticationError, "auth"),
    (exceptions.ModelRateLimitError, "rate_limit"),
    (exceptions.ContentFilterError, "flagged"),
    (exceptions.ModelRequestRejectedError, "model"),
    (exceptions.UserError, "model"),
)
_STATUSES: dict[int, FailureKind] = {401: "auth", 402: "quota", 403: "auth", 408: "outage", 429: "rate_limit"}


def converse(
    connection: Connection, request: Request, reviewer: ReviewerInfo, deadline: Deadline, progress: ShowActivity
) -> Answer:
    # Not asyncio.run, which waits at its end for a name look-up that hangs.
    loop = asyncio.new_event_loop()
    conversation = _Conversation(connection, request, deadline, progress, loop)
    try:
        return conversation.answer(reviewer)
    except ReviewerError as error:
        error.usage += conversation.usage
        raise
    finally:
        loop.run_until_complete(connection.close())
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


class _Conversation:
    def __init__(
        self,
        connection: Connection,
        request: Request,
        deadline: Deadline,
        progress: ShowActivity,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._connection = connection
        self._spec = connection.endpoint.spec
        self._request = request
        self._deadline = deadline
        self._progress = progress
        self._loop = loop
        self._messages: list[ModelMessage] = []
        self._tally = Tally(self._spec.name, resumed=False)
        self._takes_no_tools = False
        self.usage = Usage(calls=1)

    def answer(self, reviewer: ReviewerInfo) -> Answer:
        request = self._request
        model = self._connection.model
        owner = digest(self._spec.name, model.base_url or "", model.model_name)[:12]
        if request.thread:
            self._messages, lasting = _load_thread(request.thread, owner)
            self._tally = Tally(self._spec.name, resumed=True, lasting=lasting)
        self._say(UserPromptPart(_encodable(request.prompt)))
        toolbox = Toolbox(request.view, self._progress) if request.view else None
        with counting(toolbox):
            response = self._explore(toolbox) if toolbox else None
            if response is None:
                response = self._send(with_tools=False)
            if response.tool_calls or not response.text or not response.text.strip():
                raise failure(self._spec.name, "refusal", "the model ended without an answer.")
        if self._takes_no_tools:
            reviewer = replace(reviewer, notes=(tools_dropped(self._spec.name, "the model does not take tools"),))
        thread = None
        if request.keeps_thread:
            thread = _save_thread(self._messages, self._tally.lasting, owner)
        reviewer = replace(reviewer, model=response.model_name or reviewer.model)
        answer = Answer(text=response.text, thread=thread, usage=self.usage, reviewer=reviewer)
        if toolbox:
            return with_lookups(answer, toolbox)
        return answer

    def _explore(self, toolbox: Toolbox) -> ModelResponse | None:
        """Let the model use the tools. None means that it has yet to answer."""
        for _ in range(MAX_TOOL_TURNS):
            try:
                response = self._send(with_tools=True)
            except ReviewerError as error:
                if toolbox.lookups or not _TAKES_NO_TOOLS.search(error.message):
                    raise
                self._takes_no_tools = True
                return None
            if not response.tool_calls:
                if self._is_final(response):
                    return response
                break
            results = []
            for request in response.tool_calls:
                result = self._wait(asyncio.to_thread(toolbox.use, request.tool_name, request.args_as_dict()))
                results.append(ToolReturnPart(request.tool_name, result.text, request.tool_call_id))
            self._say(*results)
            if toolbox.is_spent:
                break
        self._say(UserPromptPart(_ANSWER_NOW))
        self._tally.remove_tools()
        return None

    def _is_final(self, response: ModelResponse) -> bool:
        """A first look only; the caller validates. Small models answer in prose, or repeat the schema."""
        if self._connection.schema_with_tools or not self._request.schema:
            return True
        return bool(find_objects(response.text or "", self._request.schema.get("required", ())).documents)

    def _say(self, *parts: UserPromptPart | ToolReturnPart) -> None:
        instructions = self._request.instructions
        if self._request.schema and not self._connection.schema_with_tools:
            instructions += f"\n\n{_SCHEMA_NOTE}\n{json.dumps(self._request.schema)}"
        self._messages.append(ModelRequest(parts, instructions=_encodable(instructions)))
        for part in parts:
            if isinstance(part, UserPromptPart):
                self._tally.add_prompt(str(part.content))
            else:
                self._tally.add_result(str(part.content))

    def _send(self, *, with_tools: bool) -> ModelResponse:
        """Only this request is tried again, so a rate limit does not cost the look-ups so far."""
        response = with_retries(
            lambda: self._wait(self._stream(with_tools)), self._spec.name, self._deadline, self._progress
        )
        if not self._connection.endpoint.is_vendors_own:
            self._tally.check(_tokens_read(response))
        self._messages.append(response)
        return response

    def _wait(self, work: Awaitable[T]) -> T:
        """Run it to its end, the deadline or a cancel."""
        task = asyncio.ensure_future(work, loop=self._loop)
        try:
            while not task.done():
                self._deadline.check(self._spec.name)
                self._loop.run_until_complete(asyncio.wait([task], timeout=_POLL_SECONDS))
            return task.result()
        finally:
            task.cancel()
            self._loop.run_until_complete(asyncio.wait([task]))

    async def _stream(self, with_tools: bool) -> ModelResponse:
        """Streamed, since gateways drop a connection that stays silent while a model thinks."""
        request = self._request
        settings: dict[str, Any] = self._connection.settings | {"timeout": request.timeout + 1}
        parameters = ModelRequestParameters()
        if with_tools:
            parameters.function_tools = _tool_definitions()
        elif request.view and self._spec.kind == "anthropic" and not self._takes_no_tools:
            # It wants the tools of earlier turns defined.
            parameters.function_tools = _tool_definitions()
            settings["tool_choice"] = "none"
        if request.schema and (self._connection.schema_with_tools or not with_tools):
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(request.schema, name="reply", strict=True)
        try:
            async with model_request_stream(
                self._connection.model,
                self._messages,
                model_settings=cast(ModelSettings, settings),
                model_request_parameters=parameters,
                instrument=False,
            ) as stream:
                async for _ in stream:
                    pass
            response = stream.get()
        except Exception as error:  # the SDKs let their transports' and parsers' own errors through
            raise _explain(error, self._spec.name, resumed=bool(request.thread)) from None
        used = response.usage
        self.usage += Usage(0, used.input_tokens, used.cache_read_tokens, used.output_tokens)
        _check_finished(response, self._spec.name)
        return response


def _tokens_read(response: ModelResponse) -> int:
    return all_tokens(response.usage.input_tokens, response.usage.cache_read_tokens)


def _tool_definitions() -> list[ToolDefinition]:
    return [
        ToolDefinition(name=name, description=description, parameters_json_schema=parameters, strict=False)
        for name, description, parameters in definitions()
    ]


def _encodable(text: str) -> str:
    """A file name that is not UTF-8 arrives with surrogates, which no SDK can send."""
    return text.encode(errors="backslashreplace").decode()


def _load_thread(thread: str, owner: str) -> tuple[list[ModelMessage], int]:
    """These APIs keep no threads, so the messages are in the user's cache. One endpoint's never go to another."""
    named = _THREAD.fullmatch(thread)
    if named and named[1] == owner:
        with suppress(OSError, ValueError):
            messages = ModelMessagesTypeAdapter.validate_json((cache_dir("threads") / thread).read_bytes())
            return messages, int(named[2] or 0)
    raise ReviewerError("thread_gone", "The earlier conversation is no longer kept.")


def _save_thread(messages: list[ModelMessage], lasting: int, owner: str) -> str | None:
    """Every answer is a new thread, so a failed call spoils none, and two calls can continue the same one."""
    thread = f"{owner}-{uuid.uuid4().hex}-{lasting}"
    try:
        remove_old(cache_dir("threads").iterdir(), days=THREAD_DAYS)
        write_atomic(cache_dir("threads") / thread, ModelMessagesTypeAdapter.dump_json(messages))
    except OSError:  # that costs the next round its context, but not this one its answer
        return None
    return thread


def _explain(error: Exception, who: str, *, resumed: bool) -> ReviewerError:
    words = _words(error)
    # The second is llama.cpp's name for it.
    if isinstance(error, exceptions.ModelContextWindowExceededError) or "exceed_context_size_error" in str(error):
        kind: FailureKind = "thread_gone" if resumed else "model"
        return failure(who, kind, words, "Use a larger context, or send less.")
    kind = _kind(error)
    in_words = kind_of(str(error))
    if in_words == "flagged" or (in_words == "thread_gone" and resumed and kind in ("model", "outage")):
        kind = in_words
    if kind in ("outage", "rate_limit"):
        return failure(who, kind, words, retry_after=getattr(error, "retry_after", None) or 0)
    return failure(who, kind, words)


def _kind(error: Exception) -> FailureKind:
    for error_class, kind in _CLASSES:
        if isinstance(error, error_class):
            return kind
    status = getattr(error, "status_code", 500)
    if status in _STATUSES:
        return _STATUSES[status]
    if 400 <= status < 500:
        return "model"
    return "outage"


def _words(error: Exception) -> str:
    if not isinstance(error, exceptions.ModelHTTPError):
        return str(error) or type(error).__name__
    body = error.body
    while isinstance(body, dict) and (body.get("error") or body.get("message")):
        body = body.get("error") or body.get("message")
    return f"HTTP {error.status_code}: {body}"


def _check_finished(response: ModelResponse, who: str) -> None:
    """A failure can hide inside a 200."""
    if response.finish_reason in ("stop", "tool_call"):
        return
    if response.finish_reason == "length":
        raise failure(who, "refusal", "the answer was cut off at the model's token limit.")
    details = response.provider_details or {}
    if details.get("refusal"):
        raise failure(who, "refusal", f"the model refused ({details['refusal']}).")
    reason = details.get("finish_reason") or details.get("block_reason") or response.finish_reason
    if response.finish_reason == "content_filter":
        raise failure(who, "flagged", f"the provider's filter stopped the request ({reason}).")
    if reason:
        raise failure(who, "refusal", f"the model gave up ({reason}).")
    raise failure(who, "outage", "the connection ended before the answer did.", retry_after=0)
