"""The reviewer protocol for the API backends."""

import threading
from collections.abc import Callable

from crossreview_hooks.errors import missing_extra
from crossreview_hooks.records import ReviewerInfo
from crossreview_hooks.reviewers.api.endpoint import Endpoint, find_endpoint, kind_of
from crossreview_hooks.reviewers.protocol import Answer, Call, Readiness, ReviewerError
from crossreview_hooks.reviewers.registry import BACKENDS
from crossreview_hooks.settings.model import Provider

# The SDKs import in circles, which fails when two threads start on them at once.
_IMPORTING = threading.Lock()


class ApiReviewer:
    def __init__(self, name: str, provider: Provider, model: str | None, reasoning: str) -> None:
        self.name, self.provider, self.model, self.reasoning = name, provider, model, reasoning

    def prepare(self) -> Readiness:
        self._check()
        return Readiness(ReviewerInfo(self.name, self.model, self.reasoning))

    def ask(self, call: Call, cancel: threading.Event, progress: Callable[[str], None]) -> Answer:
        endpoint, model = self._check()
        try:
            with _IMPORTING:
                from crossreview_hooks.reviewers.api.clients import connect
                from crossreview_hooks.reviewers.api.conversation import converse

                connection = connect(endpoint, model, None if self.reasoning == "default" else self.reasoning)
        except ImportError as error:
            raise ReviewerError("setup", f"{error}.", missing_extra("api")) from error
        return converse(connection, call, cancel, progress)

    def _check(self) -> tuple[Endpoint, str]:
        if not self.model:
            raise ReviewerError("setup", f"`{self.name}` has no default model.", f"Name one: `{self.name}/MODEL`.")
        efforts = ("default", *BACKENDS[kind_of(self.name, self.provider)].efforts)
        if self.reasoning not in efforts:
            remedy = f"Set `reasoning` to one of {', '.join(efforts)}."
            raise ReviewerError("model", f"`{self.name}` has no effort `{self.reasoning}`.", remedy)
        return find_endpoint(self.name, self.provider), self.model
