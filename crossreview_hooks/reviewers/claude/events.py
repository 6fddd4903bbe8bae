"""Follow the events of one `claude --print`, and say what came of it."""

import json
from collections.abc import Callable, Collection
from typing import Any

from crossreview_hooks.records import Usage
from crossreview_hooks.reviewers.claude.account import INSTALL
from crossreview_hooks.reviewers.failures import failure, kind_of
from crossreview_hooks.reviewers.process import Exit
from crossreview_hooks.reviewers.protocol import Answer, ReviewerError
from crossreview_hooks.text import one_line

LOGIN = "Run `claude auth login`, or correct the key that Claude Code is given."


class Turn:
    def __init__(self, tools: Collection[str], progress: Callable[[str], None]) -> None:
        self._tools, self._progress = {*tools, "StructuredOutput"}, progress
        self._model: str | None = None
        self._result: dict[str, Any] = {}
        self._renewals = 0

    def read(self, line: bytes) -> None:
        """Raises as soon as the turn cannot succeed."""
        try:
            event = json.loads(line)
        except ValueError:
            return
        match event:
            case {"type": "system", "subtype": "init"}:
                self._start(event)
            case {"type": "system", "subtype": "api_retry", "error_status": 401 | 403 as status}:
                self._renewals -= 1
                if self._renewals < 0:
                    raise failure("Claude Code", "auth", f"API Error: {status} {event.get('error')}.", login=LOGIN)
            case {"type": "system", "subtype": "api_retry"}:
                self._progress("reconnecting")
            case {"type": "assistant", "message": {"content": list(blocks), "model": str(model)}}:
                self._model = self._model if model == "<synthetic>" else model
                for block in blocks:
                    self._report(block)
            case {"type": "result"}:
                self._result = event

    def _start(self, event: dict[str, Any]) -> None:
        # A login's first 401 is how Claude learns to renew its token. A key's is final.
        self._renewals = 1 if event.get("apiKeySource") in ("none", "apiKeyHelper") else 0
        if extra := sorted(set(event.get("tools", ())) - self._tools):
            message = f"Claude Code started with tools that a reviewer may not have: {', '.join(extra)}."
            raise ReviewerError("setup", message, "Update crossreview, or choose another reviewer with --reviewer.")

    def _report(self, block: object) -> None:
        match block:
            case {"type": "tool_use", "name": "Read", "input": {"file_path": str(path)}}:
                self._progress(f"reading {one_line(path.rpartition('/')[2])}")
            case {"type": "tool_use", "name": "Grep" | "Glob", "input": {"pattern": str(pattern)}}:
                self._progress(f"searching for {one_line(pattern)}")

    def answer(self, exit: Exit, *, keeps_thread: bool) -> Answer:
        result = self._result
        if exit.code or result.get("is_error") or result.get("subtype") != "success":
            raise self._failure(exit)
        structured = result.get("structured_output")
        text = (result.get("result") or "") if structured is None else json.dumps(structured, ensure_ascii=False)
        if not text.strip():
            raise failure("Claude Code", "refusal", "the turn ended with no answer.")
        tokens = result.get("usage", {})
        cached = tokens.get("cache_read_input_tokens", 0)
        sent = tokens.get("input_tokens", 0) + tokens.get("cache_creation_input_tokens", 0) + cached
        return Answer(
            text=text,
            thread=result.get("session_id") if keeps_thread else None,
            usage=Usage(1, sent, cached, tokens.get("output_tokens", 0)),
            model=self._model,
        )

    def _failure(self, exit: Exit) -> ReviewerError:
        result = self._result
        words = result.get("result") or " ".join(result.get("errors", ())) or exit.errors.strip()
        words = words or f"ended with code {exit.code} and no answer."
        if "unknown option" in words and not result:
            return ReviewerError("setup", failure("Claude Code", "setup", words).message, f"Run: {INSTALL}")
        if result.get("stop_reason") == "refusal" or result.get("subtype") == "error_max_structured_output_retries":
            return failure("Claude Code", "refusal", words)
        kind = kind_of(
            f"status {result.get('api_error_status')} {words}", "outage" if result or exit.code <= 0 else "setup"
        )
        return failure("Claude Code", kind, words, login=LOGIN)
