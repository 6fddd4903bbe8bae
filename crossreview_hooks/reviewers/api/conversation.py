"""One call: request, run the tools that the model asks for, and request again until it answers.

This uses pydantic-ai's direct requests rather than its Agent, which prints a banner and checks online for updates.
"""

import asyncio
import json
import threading
import time
from collections.abc import Callable
from typing import Any, cast

from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from crossreview_hooks.records import Usage
from crossreview_hooks.reviewers.api import failures, tools
from crossreview_hooks.reviewers.api.clients import Connection
from crossreview_hooks.reviewers.api.history import History
from crossreview_hooks.reviewers.protocol import Answer, Call, ReviewerError
from crossreview_hooks.text import one_line

MAX_TOOL_TURNS = 30
MAX_TOOL_CHARS = 300_000
RETRY_PAUSES = (1.0, 4.0)  # only for outages and rate limits
_MAX_PAUSE = 60
_POLL_SECONDS = 0.05

_SCHEMA_NOTE = "Your final answer is one JSON object, with no text around it, that follows this schema:"
_ANSWER_NOW = "There are no more tools. Give your final answer now, in the form that was asked for."


def converse(connection: Connection, call: Call, cancel: threading.Event, progress: Callable[[str], None]) -> Answer:
    # Not asyncio.run, which waits at its end for a name look-up that hangs.
    loop = asyncio.new_event_loop()
    try:
        return loop.run_until_complete(_Conversation(connection, call, progress).within_limits(cancel))
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


class _Conversation:
    def __init__(self, connection: Connection, call: Call, progress: Callable[[str], None]) -> None:
        self.connection, self.endpoint, self.call, self.progress = connection, connection.endpoint, call, progress
        self.deadline = time.monotonic() + call.timeout
        self.stop = threading.Event()
        self.snapshot = call.snapshot and tools.Snapshot(call.snapshot, self.stop)
        self.history = History(self.endpoint.name, connection.model.base_url or "", connection.model.model_name)
        self.messages: list[ModelMessage] = []
        self.usage = Usage(calls=1)
        self.tool_chars = 0
        self.instructions = call.instructions
        if call.schema and not connection.schema_with_tools:
            self.instructions += f"\n\n{_SCHEMA_NOTE}\n{json.dumps(call.schema)}"

    async def within_limits(self, cancel: threading.Event) -> Answer:
        task = asyncio.ensure_future(self._answer())
        try:
            while not task.done():
                if cancel.is_set():
                    raise ReviewerError("cancelled", "The call was cancelled.")
                if time.monotonic() >= self.deadline:
                    message = f"{self.endpoint.name} gave no answer in {self.call.timeout:g} s."
                    raise ReviewerError("timeout", message, "Raise `timeout`, or lower `reasoning`.")
                await asyncio.wait([task], timeout=_POLL_SECONDS)
            return task.result()
        finally:
            self.stop.set()
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
            await self.connection.close()

    async def _answer(self) -> Answer:
        if self.call.thread:
            self.messages = self.history.load(self.call.thread)
        self._say(UserPromptPart(_encodable(self.call.prompt)))
        response = await self._explore(self.snapshot) if self.snapshot else None
        if response is None:
            response = await self._request(with_tools=False)
        if response.tool_calls or not (response.text or "").strip():
            raise ReviewerError("refusal", f"{self.endpoint.name}: the model ended without an answer.")
        thread = self.history.save(self.messages) if self.snapshot else None
        return Answer(text=response.text or "", thread=thread, usage=self.usage, model=response.model_name)

    async def _explore(self, snapshot: tools.Snapshot) -> ModelResponse | None:
        """Let the model use the tools. None means that it has yet to answer, and has been told to."""
        for _ in range(MAX_TOOL_TURNS):
            response = await self._request(with_tools=True)
            if not response.tool_calls:
                if self.connection.schema_with_tools or not self.call.schema or _fits(response.text, self.call.schema):
                    return response
                break
            results = []
            for request in response.tool_calls:
                result = await self._use_tool(snapshot, request.tool_name, request.args_as_json_str())
                results.append(ToolReturnPart(request.tool_name, result, request.tool_call_id))
            self._say(*results)
            if self.tool_chars >= MAX_TOOL_CHARS:
                break
        self._say(UserPromptPart(_ANSWER_NOW))
        return None

    async def _use_tool(self, snapshot: tools.Snapshot, name: str, arguments: str) -> str:
        if self.tool_chars >= MAX_TOOL_CHARS:
            return "Error: you have read as much as one review may."
        self.progress(one_line(f"{name} {arguments}"[:120]))
        result = _encodable(await asyncio.to_thread(tools.run_tool, snapshot, name, arguments))
        self.tool_chars += len(result)
        return result

    def _say(self, *parts: UserPromptPart | ToolReturnPart) -> None:
        self.messages.append(ModelRequest(parts, instructions=_encodable(self.instructions)))

    async def _request(self, *, with_tools: bool) -> ModelResponse:
        pauses = list(RETRY_PAUSES)
        while True:
            try:
                response = await self._stream(with_tools)
                break
            except ReviewerError as error:
                failure, asked_pause = error, None
            except Exception as error:  # the SDKs let their transports' and parsers' own errors through
                failure = failures.explain(error, self.endpoint, resumed=bool(self.call.thread))
                asked_pause = getattr(error, "retry_after", None)
            if failure.kind not in ("outage", "rate_limit") or not pauses:
                raise failure
            pause = max(pauses.pop(0), asked_pause or 0)
            if pause > min(_MAX_PAUSE, self.deadline - time.monotonic()):
                raise failure
            self.progress(f"trying again: {one_line(failure.message)}")
            await asyncio.sleep(pause)
        failures.check_read_whole(response, self.call.prompt, self.endpoint)
        self.messages.append(response)
        return response

    async def _stream(self, with_tools: bool) -> ModelResponse:
        """Streamed, since gateways drop a connection that stays silent while a model thinks."""
        settings: dict[str, Any] = self.connection.settings | {"timeout": self.call.timeout + 1}
        parameters = ModelRequestParameters()
        # Anthropic wants the tools of earlier turns defined even when they may not be called.
        if with_tools or (self.snapshot and self.endpoint.kind == "anthropic"):
            parameters.function_tools = [_definition(name) for name in tools.TOOLS]
            settings |= {} if with_tools else {"tool_choice": "none"}
        if self.call.schema and (self.connection.schema_with_tools or not with_tools):
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(self.call.schema, name="reply", strict=True)
        async with model_request_stream(
            self.connection.model,
            self.messages,
            model_settings=cast(ModelSettings, settings),
            model_request_parameters=parameters,
            instrument=False,
        ) as stream:
            async for _ in stream:
                pass
        response = stream.get()
        used = response.usage
        self.usage += Usage(0, used.input_tokens, used.cache_read_tokens, used.output_tokens)
        failures.check_finished(response, self.endpoint)
        return response


def _definition(name: str) -> ToolDefinition:
    description, schema = tools.describe(name)
    return ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)


def _fits(text: str | None, schema: dict[str, Any]) -> bool:
    """A first look only; the caller validates. Small models wrap the object in prose, or repeat the schema."""
    try:
        document = json.loads(text or "")
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and document.keys() >= set(schema.get("required", ()))


def _encodable(text: str) -> str:
    """A file name that is not UTF-8 arrives with surrogates, which no SDK can send."""
    return text.encode(errors="backslashreplace").decode()
