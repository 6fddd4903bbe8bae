"""Read one line of a Codex or Claude Code transcript. Neither format is stable, so what is unknown is passed over."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

_TEXT_PARTS = ("text", "input_text", "output_text")
_MEDIA_PARTS = ("image", "input_image", "input_audio", "document", "input_file")


class Message(NamedTuple):
    kind: Literal["user", "assistant", "tool call", "tool result"]
    text: str
    call: str = ""  # the id that joins a result to its call


def parse_line(line: bytes) -> list[Message]:
    try:
        row = json.loads(line.decode("utf-8-sig", errors="replace"))
        if row["type"] == "response_item":
            messages = list(_codex(row["payload"]))
        else:
            messages = list(_claude(row["type"], row["message"]["content"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        return []
    return [message for message in messages if message.text.strip() or message.call]


def _codex(item: dict[str, Any]) -> Iterator[Message]:
    match item["type"]:
        case "message" if item["role"] in ("user", "assistant"):
            yield Message(item["role"], _plain(item["content"], unwrap=False))
        case "function_call":
            yield Message("tool call", f"{item['name']}\n{_plain(item['arguments'])}", str(item["call_id"]))
        case "custom_tool_call":
            yield Message("tool call", f"{item['name']}\n{_plain(item['input'])}", str(item["call_id"]))
        case "function_call_output" | "custom_tool_call_output":
            yield Message("tool result", _plain(item["output"]), str(item["call_id"]))


def _claude(role: Any, content: Any) -> Iterator[Message]:
    if role not in ("user", "assistant"):
        return
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        match block["type"]:
            case "text":
                yield Message(role, str(block["text"]))
            case "tool_use":
                yield Message("tool call", f"{block['name']}\n{_plain(block['input'])}", str(block["id"]))
            case "tool_result":
                yield Message("tool result", _plain(block.get("content", "")), str(block["tool_use_id"]))


def _plain(value: Any, *, unwrap: bool = True) -> str:
    """As text, with JSON inside strings undone: its escapes would hide a secret from the scanner."""
    if isinstance(value, str):
        try:
            return _plain(json.loads(value)) if unwrap and value.startswith('{"') else value
        except ValueError:
            return value
    if isinstance(value, list):
        return "\n".join(_plain(item, unwrap=unwrap) for item in value)
    if not isinstance(value, dict):
        return json.dumps(value)
    if value.get("type") in _TEXT_PARTS and "text" in value:
        return _plain(value["text"], unwrap=unwrap)
    if value.get("type") in _MEDIA_PARTS:
        return "[an attachment, left out]"
    return "\n".join(f'"{key}": "{_plain(item)}"' for key, item in value.items())
