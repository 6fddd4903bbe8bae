"""The scripted model behind the Anthropic, OpenAI and Gemini APIs, on loopback.

Each is a `StandIn` and plays the same steps. `Say(cut=True)` is an answer that ran into the token limit.
"""

import json
import uuid
from dataclasses import dataclass

from tests.support import standin
from tests.support.standin import Fail, Request, Say, Shell, StandIn, Tool

OUTPUT_TOKENS = 10


@dataclass
class Refuse:
    """A refusal inside a 200."""

    text: str = "I cannot help with that."


@dataclass
class Hangup:
    """A 200 whose body ends before the answer does."""


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


class _VendorRequest(Request):
    """Adds `path`, `model`, `effort`, `schema` and `system`, so that one test can read any vendor's request."""

    path = ""

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompts(self):
        texts = (_text(message["content"]) for message in self.body["messages"] if message["role"] == "user")
        return [text for text in texts if text]


class AnthropicRequest(_VendorRequest):
    @property
    def system(self):
        return _text(self.body.get("system"))

    @property
    def effort(self):
        return self.body.get("output_config", {}).get("effort")

    @property
    def schema(self):
        native = self.body.get("output_config", {}).get("format", {}).get("schema")
        as_tool = (tool["input_schema"] for tool in self.body.get("tools", ()) if tool["name"] == "StructuredOutput")
        return native or next(as_tool, None)

    @property
    def tools(self):
        return [tool["name"] for tool in self.body.get("tools", ())]

    @property
    def tool_outputs(self):
        blocks = (block for m in self.body["messages"] if isinstance(m["content"], list) for block in m["content"])
        return [_text(block.get("content")) for block in blocks if block["type"] == "tool_result"]


class ChatRequest(_VendorRequest):
    @property
    def system(self):
        return "".join(_text(m["content"]) for m in self.body["messages"] if m["role"] in ("system", "developer"))

    @property
    def effort(self):
        return self.body.get("reasoning_effort")

    @property
    def schema(self):
        return self.body.get("response_format", {}).get("json_schema", {}).get("schema")

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", ())]

    @property
    def tool_outputs(self):
        return [_text(message["content"]) for message in self.body["messages"] if message["role"] == "tool"]


class ResponsesRequest(_VendorRequest):
    @property
    def prompts(self):
        return [_text(item["content"]) for item in self.body["input"] if item.get("role") == "user"]

    @property
    def system(self):
        leading = (item["content"] for item in self.body["input"] if item.get("role") in ("system", "developer"))
        return self.body.get("instructions") or "".join(map(_text, leading))

    @property
    def effort(self):
        return self.body.get("reasoning", {}).get("effort")

    @property
    def schema(self):
        return self.body.get("text", {}).get("format", {}).get("schema")


class GeminiRequest(_VendorRequest):
    @property
    def model(self):
        return self.path.rpartition("/")[2].partition(":")[0]

    @property
    def prompts(self):
        texts = (_text(content["parts"]) for content in self.body["contents"] if content["role"] == "user")
        return [text for text in texts if text]

    @property
    def system(self):
        return _text(self.body.get("systemInstruction", {}).get("parts"))

    @property
    def effort(self):
        thinking = self.body.get("generationConfig", {}).get("thinkingConfig", {})
        level = thinking.get("thinkingLevel") or thinking.get("thinking_level")
        return level and level.lower()

    @property
    def schema(self):
        return self.body.get("generationConfig", {}).get("responseJsonSchema")

    @property
    def tools(self):
        return [tool["name"] for group in self.body.get("tools", ()) for tool in group["functionDeclarations"]]

    @property
    def tool_outputs(self):
        parts = (part for content in self.body["contents"] for part in content["parts"] if "functionResponse" in part)
        return ["".join(map(str, part["functionResponse"]["response"].values())) for part in parts]


class _VendorHandler(standin._Handler):
    def do_POST(self):
        if self.path.partition("?")[0].endswith(self.server.endpoints):
            # The base handler plays the script, but only at its own path and with its own kind of request.
            self.headers[":path"], self.path = self.path, "/responses"
            return super().do_POST()
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        return self._refuse(Fail(404))

    def _refuse(self, failure):
        super()._refuse(Fail(failure.status, self.server.error_fields(failure.status) | failure.error))

    def _stream(self, step, request):
        streamed = request.body.get("stream") or "alt=sse" in request.path
        document = self.server.document(Say("") if isinstance(step, Hangup) else step, request)
        if streamed:
            events = list(self.server.events(document))
            body = "".join(events[:1] if isinstance(step, Hangup) else events)
        else:
            body = json.dumps(document)[: 20 if isinstance(step, Hangup) else None]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.end_headers()
        self.wfile.write(body.encode())


class _Vendor(StandIn):
    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _VendorHandler
        self.base_url = self.url

    def next_step(self, request):
        request.__class__, request.path = self.request_class, request.headers.pop(":path")
        return super().next_step(request)

    def error_fields(self, status):
        return {}


def _data(document):
    return f"data: {json.dumps(document)}\n\n"


class AnthropicStandIn(_Vendor):
    """Also serves Claude Code, which takes a structured answer as a call to its `StructuredOutput` tool."""

    endpoints, request_class = ("/v1/messages",), AnthropicRequest

    def error_fields(self, status):
        kinds = {401: "authentication", 403: "permission", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        return {"type": f"{kinds.get(status, 'invalid_request' if status < 500 else 'api')}_error"}

    def document(self, step, request):
        if isinstance(step, Shell):
            step = Tool("Bash", {"command": step.command})
        if isinstance(step, Say) and not step.cut and "StructuredOutput" in request.tools and step.text[:1] == "{":
            step = Tool("StructuredOutput", json.loads(step.text))
        if isinstance(step, Tool):
            block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step.name, "input": step.arguments}
            stop = "tool_use"
        else:
            block = {"type": "text", "text": step.text}
            stop = "refusal" if isinstance(step, Refuse) else "max_tokens" if step.cut else "end_turn"
        return {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": [block],
            "stop_reason": stop,
            "stop_sequence": None,
            "usage": {"input_tokens": self.input_tokens(request), "output_tokens": OUTPUT_TOKENS},
        }

    def events(self, message):
        (block,) = message["content"]
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        start = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 0}}
        end = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        for kind, fields in (
            ("message_start", {"message": message | start}),
            ("content_block_start", {"index": 0, "content_block": block | empty}),
            ("content_block_delta", {"index": 0, "delta": delta}),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": end, "usage": {"output_tokens": OUTPUT_TOKENS}}),
            ("message_stop", {}),
        ):
            yield f"event: {kind}\n" + _data({"type": kind} | fields)


class ChatStandIn(_Vendor):
    """OpenAI's Chat Completions, which compatible endpoints speak too."""

    endpoints, request_class = ("/chat/completions",), ChatRequest

    def __init__(self):
        super().__init__()
        self.base_url = f"{self.url}/v1"

    def document(self, step, request):
        if isinstance(step, Tool):
            function = {"name": step.name, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
            message, finish = {"tool_calls": [call]}, "tool_calls"
        elif isinstance(step, Refuse):
            message, finish = {"refusal": step.text}, "stop"
        else:
            message, finish = {"content": step.text}, "length" if step.cut else "stop"
        read = self.input_tokens(request)
        usage = {"prompt_tokens": read, "completion_tokens": OUTPUT_TOKENS}
        return {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion",
            "created": 1,
            "model": request.model,
            "choices": [{"index": 0, "message": {"role": "assistant"} | message, "finish_reason": finish}],
            "usage": usage | {"total_tokens": read + OUTPUT_TOKENS},
        }

    def events(self, completion):
        (choice,) = completion["choices"]
        chunk = completion | {"object": "chat.completion.chunk", "usage": None}
        yield _data(chunk | {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]})
        yield _data(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
        yield _data(chunk | {"choices": [], "usage": completion["usage"]})
        yield "data: [DONE]\n\n"


class ResponsesStandIn(ChatStandIn):
    """OpenAI's Responses API with the events that its SDK needs, which are more than Codex does."""

    endpoints, request_class = ("/responses",), ResponsesRequest

    def document(self, step, request):
        unique = uuid.uuid4().hex
        if isinstance(step, Tool):
            call = {"call_id": f"call_{unique}", "name": step.name, "arguments": json.dumps(step.arguments)}
            item = {"type": "function_call", "id": f"fc_{unique}"} | call
        else:
            text = {"type": "output_text", "text": step.text, "annotations": []}
            part = {"type": "refusal", "refusal": step.text} if isinstance(step, Refuse) else text
            item = {"type": "message", "role": "assistant", "id": f"msg_{unique}", "content": [part]}
        cut = getattr(step, "cut", False)
        return {
            "id": f"resp_{unique}",
            "object": "response",
            "created_at": 1,
            "model": request.model,
            "status": "incomplete" if cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
            "output": [item],
            "usage": {"input_tokens": self.input_tokens(request), "output_tokens": OUTPUT_TOKENS},
        }

    def events(self, response):
        (item,) = response["output"]
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        start = {"status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
        yield _data({"type": "response.created", "response": response | start})
        yield _data({"type": "response.output_item.added", "item": item | {"content": []}} | place)
        for part in item.get("content", ()):
            if part["type"] == "refusal":
                yield _data(part | place | {"type": "response.refusal.done"})
            else:
                yield _data({"type": "response.output_text.delta", "delta": part["text"]} | place)
        yield _data({"type": "response.output_item.done", "item": item} | place)
        yield _data({"type": f"response.{response['status']}", "response": response})


class GeminiStandIn(_Vendor):
    endpoints, request_class = (":generateContent", ":streamGenerateContent"), GeminiRequest

    def error_fields(self, status):
        names = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
        return {"code": status, "status": names.get(status, "INVALID_ARGUMENT" if status < 500 else "INTERNAL")}

    def document(self, step, request):
        if isinstance(step, Tool):
            part, finish = {"functionCall": {"name": step.name, "args": step.arguments}}, "STOP"
        else:
            part = {"text": step.text}
            finish = "SAFETY" if isinstance(step, Refuse) else "MAX_TOKENS" if step.cut else "STOP"
        return {
            "responseId": uuid.uuid4().hex,
            "modelVersion": request.model,
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": finish}],
            "usageMetadata": {"promptTokenCount": self.input_tokens(request), "candidatesTokenCount": OUTPUT_TOKENS},
        }

    def events(self, response):
        (candidate,) = response["candidates"]
        yield _data(response | {"candidates": [{"content": candidate["content"]}]})
        yield _data(response | {"candidates": [candidate | {"content": {"role": "model", "parts": []}}]})
