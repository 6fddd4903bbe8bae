"""The JSON report."""

import json

import msgspec


def render(report: object) -> str:
    # ASCII, so that it is the same in any locale and no control character reaches a terminal.
    return json.dumps(msgspec.to_builtins(report), indent=2).replace("\x7f", "\\u007f") + "\n"
