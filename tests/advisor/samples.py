"""Transcript lines in the shapes that the real clients write."""

import json
import random
import string

THREAD = "01a2d572-b331-73d0-8230-bf8d95ef392c"


def fake_key():
    return "AKIA" + "".join(random.Random(7).choices(string.ascii_uppercase + "234567", k=16))


def item(**payload):
    return {"type": "response_item", "payload": payload}


def said(role, text):
    return item(type="message", role=role, content=[{"type": "input_text", "text": text}])


def ran(command, output):
    call = f"call_{random.getrandbits(64)}"
    return [
        item(type="function_call", name="exec_command", arguments=json.dumps({"cmd": command}), call_id=call),
        item(type="function_call_output", call_id=call, output=json.dumps({"output": output})),
    ]


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows))
    return path


def codex_transcript(project, *rows, thread=THREAD, cwd=None):
    path = project.home / f".codex/sessions/2027/01/02/rollout-2027-01-02T08-00-00-{thread}.jsonl"
    return write_lines(path, [{"type": "session_meta", "payload": {"cwd": str(cwd or project.root)}}, *rows])
