"""The end of a transcript, as text that may be sent to a model."""

import uuid
from pathlib import Path

from crossreview_hooks.advisor.messages import Message, parse_line
from crossreview_hooks.advisor.transcripts import lines_backwards
from crossreview_hooks.advisor.workspace import Workspace
from crossreview_hooks.privacy.mask import mask_text

_DROPPED = "[Earlier messages were dropped.]"
_TOO_LONG = Message("tool result", "[Left out: too long to read.]")
_PRIVATE = "[Left out: it concerns a credential file or a withheld one.]"
_LARGEST_SHARE = 4  # one long output must not push the rest of the conversation out


def recent_conversation(path: Path, limit: int, workspace: Workspace) -> str:
    """The newest whole messages that fit in `limit` characters, masked."""
    share = limit // _LARGEST_SHARE
    messages, complete = _tail(path, limit, share)
    # Masked before anything is cut, since half of a secret is not recognised.
    separator = f"\n\n{uuid.uuid4().int}\n\n"
    masked = mask_text(separator.join(_shareable(messages, workspace))).split(separator)
    kept: list[str] = []
    room = limit - len(_DROPPED)
    for text in reversed(masked):
        text = _clip(text, share)
        room -= len(text) + 2
        if room < 0:
            complete = False
            break
        kept.append(text)
    return "\n\n".join(reversed(kept if complete or not kept else [*kept, _DROPPED]))


def _tail(path: Path, limit: int, share: int) -> tuple[list[Message], bool]:
    """At least the messages that will fit, oldest first, and whether they are all that there are."""
    newest_first: list[Message] = []
    size = 0
    for line in lines_backwards(path):
        if size >= limit:
            return newest_first[::-1], False
        for message in [_TOO_LONG] if line is None else reversed(parse_line(line)):
            newest_first.append(message)
            size += min(len(message.kind) + len(message.text), share) + 2
    return newest_first[::-1], True


def _shareable(messages: list[Message], workspace: Workspace) -> list[str]:
    private: dict[str, bool] = {}  # by call
    texts = []
    for kind, text, call in messages:
        if kind == "tool call":
            private[call] = workspace.names_private_file(text, is_output=False)
            text = _PRIVATE if private[call] else text
        elif kind == "tool result" and call:
            if call not in private:
                continue  # its call was dropped, so nothing says what it holds
            text = _PRIVATE if private[call] or workspace.names_private_file(text, is_output=True) else text
        texts.append(f"[{kind}]\n{text}")
    return texts


def _clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    half = max(limit - 60, 2) // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"
