"""A scripted model behind the Responses API, on loopback. It shows plumbing and cost, never review quality."""

import json
import re
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from crossreview_hooks.view.server import SERVER_NAME


@dataclass
class Request:
    body: dict
    size: int
    headers: dict

    @property
    def text(self):
        """Everything that was sent, for checking that something was not."""
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def prompts(self):
        """The user messages of the thread, oldest first."""
        messages = [item for item in self.body["input"] if item.get("role") == "user"]
        return ["".join(part.get("text", "") for part in item["content"]) for item in messages]

    @property
    def prompt(self):
        return self.prompts[-1]

    @property
    def thread(self):
        return self.body.get("prompt_cache_key")

    @property
    def gates(self):
        return re.findall(r'^<gate id="([^"]+)"', self.prompt, re.MULTILINE)

    @property
    def earlier(self):
        """The ids of the findings that the reviewer is asked to judge."""
        return re.findall(r'^<finding id="([^"]+)"', self.prompt, re.MULTILINE)

    @property
    def tools(self):
        listed = list(self.body.get("tools") or [])
        for item in self.body["input"]:
            if item.get("type") == "additional_tools":
                listed += item["tools"]
        return [inner.get("name", inner["type"]) for tool in listed for inner in tool.get("tools", [tool])]

    @property
    def tool_outputs(self):
        return [json.dumps(item["output"]) for item in self.body["input"] if item.get("type", "").endswith("_output")]


@dataclass
class Say:
    text: str
    phase: str = "final_answer"
    cut: bool = False  # end the stream before the response completes
    model: str | None = None  # the one that the server says has answered


@dataclass
class Shell:
    command: str


@dataclass
class Tool:
    name: str
    arguments: dict | str  # a string is the input of a freeform tool
    namespace: str | None = None


@dataclass
class Fail:
    status: int
    error: dict = field(default_factory=lambda: {"message": "scripted failure"})


@dataclass
class Abort:
    """An error inside a 200's stream."""

    code: str
    message: str = "Scripted."


@dataclass
class Hold:
    """Answer with `then` once `release` is set: a review in flight, without a sleep in the test."""

    then: object = None
    release: threading.Event = field(default_factory=threading.Event)
    reached: threading.Event = field(default_factory=threading.Event)


def look_up(name, **arguments):
    """A step that calls one of our tools, by the name under which this client offers it."""

    def step(request):
        if f"mcp__{SERVER_NAME}__{name}" in request.tools:
            return Tool(f"mcp__{SERVER_NAME}__{name}", arguments)
        return Tool(name, arguments, f"mcp__{SERVER_NAME}" if "list_mcp_resources" in request.tools else None)

    return step


def read(path, **arguments):
    return look_up("read", path=path, **arguments)


def finding(path, quote, **fields):
    return {
        "gate": "logic",
        "severity": "high",
        "introduced": True,
        "path": path,
        "line": 1,
        "quote": quote,
        "title": "Scripted defect",
        "problem": "It breaks.",
        "cause": "A scripted cause.",
        "impact": "A scripted impact.",
        "fix": "A scripted fix.",
    } | fields


def reply(*findings, earlier="resolved", **fields):
    """A step that examines every requested gate. `earlier` is the state of each earlier finding, or None to omit."""

    def step(request):
        judged = [{"id": id, "state": earlier, "note": f"Judged {earlier}."} for id in request.earlier if earlier]
        document = {
            "verdict": "REVISE" if findings or (judged and earlier == "open") else "APPROVED",
            "summary": "Scripted summary.",
            "gates": [{"id": gate, "note": "Examined."} for gate in request.gates],
            "findings": list(findings),
            "earlier": judged,
        }
        return Say(json.dumps(document | fields))

    return step


class StandIn(ThreadingHTTPServer):
    """Plays one step a request, and repeats the last. A step is one of the records above, or a function giving one."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.requests = []
        self.delay = 0
        self.input_tokens = lambda request: 100
        self._lock = threading.Lock()
        self.script(reply())

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, *steps):
        self._steps = list(steps)

    def next_step(self, request):
        with self._lock:
            self.requests.append(request)
            return self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]

    def play(self, request):
        """The next step as a plain record, once it is due."""
        step = self.next_step(request)
        time.sleep(self.delay)
        while callable(step) or isinstance(step, Hold):
            if isinstance(step, Hold):
                step.reached.set()
                step.release.wait(120)
                step = step.then or reply()
            else:
                step = step(request)
        return step

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in the fault tests."""

    def codex_config(self):
        return f"""\
model_provider = "standin"
check_for_update_on_startup = false
chatgpt_base_url = "{self.url}/backend-api/"
openai_base_url = "{self.url}/v1"
analytics.enabled = false
feedback.enabled = false

[model_providers.standin]
name = "standin"
base_url = "{self.url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._refuse(Fail(404))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.endswith("/responses"):
            return self._refuse(Fail(404))
        request = Request(json.loads(raw), len(raw), dict(self.headers))
        step = self.server.play(request)
        return self._refuse(step) if isinstance(step, Fail) else self._stream(step, request)

    def _refuse(self, failure):
        data = json.dumps({"error": failure.error}).encode()
        self.send_response(failure.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _stream(self, step, request):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(step, request, self.server.input_tokens(request)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def events(step, request, input_tokens=100):
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    rerouted = {"headers": {"openai-model": step.model}} if getattr(step, "model", None) else {}
    yield {"type": "response.created", "response": response | rerouted}
    if isinstance(step, Abort):
        yield {"type": "response.failed", "response": response | {"error": vars(step)}}
        return
    yield {"type": "response.output_item.done", "item": _item(step, request)}
    if not getattr(step, "cut", False):
        usage = {"input_tokens": input_tokens, "output_tokens": 10, "total_tokens": input_tokens + 10}
        yield {"type": "response.completed", "response": response | {"usage": usage}}


def _item(step, request):
    unique = uuid.uuid4().hex
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        return {"type": "message", "role": "assistant", "id": f"msg_{unique}", "phase": step.phase, "content": content}
    if isinstance(step, Shell):
        arguments = {"cmd": step.command}
        # Some models reach the shell only through a JavaScript tool.
        through_script = "exec" in request.tools and "exec_command" not in request.tools
        script = f"text(await tools.exec_command({json.dumps(arguments)}))"
        step = Tool("exec", script) if through_script else Tool("exec_command", arguments)
    call = {"call_id": f"call_{unique}", "name": step.name} | ({"namespace": step.namespace} if step.namespace else {})
    if isinstance(step.arguments, str):
        return call | {"type": "custom_tool_call", "input": step.arguments}
    return call | {"type": "function_call", "arguments": json.dumps(step.arguments)}
