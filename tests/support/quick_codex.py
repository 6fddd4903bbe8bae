"""Enough of `codex exec` to pass a review to the stand-in and back, in a fraction of Codex's time.

It is for tests of hooks, jobs and ledgers, in which the client is not the point. It calls no tool for the model.
"""

import json
import os
import socket
import sys

HOME = os.path.expanduser("~/.codex")


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def ask_for_tools(arguments):
    """Or crossreview would report that they were dropped."""
    servers = next(argument for argument in arguments if argument.startswith("mcp_servers="))
    for address in [word for word in servers.split('"') if word.endswith("/tools")]:
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(address)
            server.sendall(b'{"id": 1, "method": "tools/list"}\n')
            server.recv(1)


def effort(arguments):
    chosen = [argument for argument in arguments if argument.startswith("model_reasoning_effort=")]
    return chosen[-1].partition("=")[2].strip('"') if chosen else None


def post(document):
    """The status and the body."""
    with open(f"{HOME}/config.toml") as config:
        port = config.read().partition("http://127.0.0.1:")[2].partition("/")[0]
    body = json.dumps(document).encode()
    with socket.socket() as model:
        model.connect(("127.0.0.1", int(port)))
        model.sendall(b"POST /v1/responses HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        head, _, answer = model.makefile(encoding="utf-8").read().partition("\n\n")
    return int(head.split()[1]), answer


def main(arguments):
    thread = arguments[-2] if "resume" in arguments else "00000000-0000-7000-8000-" + os.urandom(6).hex()
    transcript = f"{HOME}/sessions/{thread}"
    messages = []
    if "resume" in arguments:
        if not os.path.exists(transcript):
            sys.exit("no rollout found")
        with open(transcript) as file:
            messages = json.load(file)
    messages.append({"role": "user", "content": [{"text": sys.stdin.buffer.read().decode()}]})
    ask_for_tools(arguments)
    emit("thread.started", thread_id=thread)
    emit("turn.started")

    status, answer = post({"input": messages, "prompt_cache_key": thread, "reasoning": {"effort": effort(arguments)}})
    if status != 200:
        return emit("turn.failed", error={"message": f"unexpected status {status}: {answer}"})
    _, said, *ending = [json.loads(line[6:]) for line in answer.split("\n") if line.startswith("data: ")]
    if not ending:
        return emit("turn.failed", error={"message": json.dumps(said)})
    if said["item"]["type"] != "message":
        sys.exit("The quick Codex calls no tools. This test needs the real one.")
    messages.append(said["item"])
    os.makedirs(os.path.dirname(transcript), exist_ok=True)
    with open(transcript, "w") as file:
        json.dump(messages, file)
    emit("item.completed", item={"type": "agent_message", "text": said["item"]["content"][0]["text"]})
    turns = len(messages) // 2  # Codex counts the whole thread's tokens
    return emit("turn.completed", usage={name: count * turns for name, count in ending[0]["response"]["usage"].items()})


if __name__ == "__main__":
    main(sys.argv[1:])
