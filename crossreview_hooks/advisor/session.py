"""What the advisor's tools do, for one agent's session. Every call reads the settings afresh."""

import threading
from collections import Counter
from collections.abc import Mapping
from typing import Any

from crossreview_hooks.advisor.ask import choose_advisor, gather, question_section, refuse_recursion
from crossreview_hooks.advisor.config import AdvisorConfig, config_file, load_config, update_config
from crossreview_hooks.advisor.context import recent_conversation
from crossreview_hooks.advisor.transcripts import codex_thread, find_transcript
from crossreview_hooks.advisor.workspace import Workspace
from crossreview_hooks.errors import CrossreviewError, UsageError
from crossreview_hooks.review.calls import Watcher
from crossreview_hooks.review.sections import fenced
from crossreview_hooks.reviewers.registry import open_reviewer

_ALONE = "Only the question and the hint were sent: no transcript of this session in this project was found."
_NO_ROOM = "Only the question and the hint were sent: no message could be read within `max_context_chars`."


class Session:
    def __init__(self) -> None:
        self._consults: Counter[str | None] = Counter()  # by thread, as one server can outlive a Codex session
        self._lock = threading.Lock()

    def consult(
        self, question: str, hint: str, meta: Mapping[str, Any], agent: str | None, cancel: threading.Event
    ) -> str:
        config = load_config()
        if not config.enabled:
            return "The advisor is switched off. Carry on without it."
        workspace = Workspace()
        advisor = choose_advisor(workspace, config, agent=agent)
        asked = question_section(question, hint)
        count = self._count(codex_thread(meta), config.max_consults_per_session)
        transcript = find_transcript(meta, workspace.root)
        conversation = recent_conversation(transcript, config.max_context_chars, workspace) if transcript else ""
        sections = [fenced("conversation", conversation), asked]
        (opinion,) = gather(sections, advisor, workspace.view(), watcher=Watcher(cancel=cancel))
        if opinion.failure:
            raise CrossreviewError(opinion.failure)
        notes = [
            f"Advice from {advisor.spec}, consultation {count} of {config.max_consults_per_session}.",
            *opinion.notes,
        ]
        if not conversation:
            notes.append(_NO_ROOM if transcript else _ALONE)
        return f"{opinion.text}\n\n[{' '.join(notes)}]"

    def configure(self, action: str, model: str, meta: Mapping[str, Any], agent: str | None) -> str:
        refuse_recursion()
        if action == "off":
            update_config(enabled=False)
            return "The advisor is switched off. The action `set` switches it on again."
        workspace = Workspace()
        if action == "set" and model.strip():
            advisor = choose_advisor(workspace, load_config(), spec=model)
            open_reviewer(
                advisor.spec, advisor.settings, advisor.host
            ).prepare()  # a model that cannot work is not saved
            update_config(enabled=True, model=advisor.spec)
        elif action == "set":
            update_config(enabled=True)
        config = load_config()
        advisor = choose_advisor(workspace, config, agent=agent)
        return self._describe(config, advisor.spec, advisor.settings.reasoning, codex_thread(meta))

    def _describe(self, config: AdvisorConfig, spec: str, reasoning: str, thread: str | None) -> str:
        facts = {
            "enabled": str(config.enabled).lower(),
            "model": spec,
            "reasoning": reasoning,
            "max_context_chars": config.max_context_chars,
            "consultations": f"{self._consults[thread]} of {config.max_consults_per_session}",
            "file": config_file(),
        }
        return "\n".join(f"{name}: {value}" for name, value in facts.items())

    def _count(self, thread: str | None, limit: int) -> int:
        """Failed calls count too, so that an agent cannot loop on an outage."""
        with self._lock:
            if self._consults[thread] >= limit:
                raise UsageError(f"This session has had its {limit} consultations (`max_consults_per_session`).")
            self._consults[thread] += 1
            return self._consults[thread]
