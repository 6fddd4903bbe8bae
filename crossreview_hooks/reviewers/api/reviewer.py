"""The reviewer for the API backends: where a provider's requests go, and with which key. It imports no SDK."""

import os
import threading
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

from crossreview_hooks.errors import missing_extra
from crossreview_hooks.records import ReviewerInfo
from crossreview_hooks.reviewers.base import (
    Answer,
    Deadline,
    Readiness,
    Request,
    ReviewerError,
    ShowActivity,
    reporting,
)
from crossreview_hooks.reviewers.environment import key_from
from crossreview_hooks.reviewers.registry import Setup, Spec

# The vendors' SDKs import pydantic in circles, which fails when two threads start on them at once.
_IMPORTING = threading.Lock()


class Endpoint(NamedTuple):
    spec: Spec
    model: str
    effort: str | None
    key: str | None

    @property
    def address(self) -> str:
        backend = self.spec.backend
        return self.spec.provider.base_url or os.environ.get(backend.address_variable) or backend.address

    @property
    def is_vendors_own(self) -> bool:
        return urlsplit(self.address).hostname == urlsplit(self.spec.backend.address).hostname

    def __repr__(self) -> str:
        return f"Endpoint({self.spec})"


class ApiReviewer:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def is_set_up(self) -> bool:
        try:
            self._endpoint()
        except ReviewerError:
            return False
        return True

    def prepare(self) -> Readiness:
        endpoint = self._endpoint()
        return Readiness(ReviewerInfo(endpoint.spec.name, endpoint.model, endpoint.effort or "default"))

    def ask(self, request: Request, cancel: threading.Event, progress: ShowActivity) -> Answer:
        deadline = Deadline(request.timeout, cancel)
        endpoint = self._endpoint()
        try:
            with _IMPORTING:  # the SDKs take a second or two, which choosing and checking a reviewer must not
                from crossreview_hooks.reviewers.api import conversation, vendors

                connection = getattr(vendors, endpoint.spec.backend.connect)(endpoint)
        except ImportError as error:
            raise ReviewerError("setup", f"{error}.", missing_extra("api")) from error
        except (ValueError, OSError) as error:  # its words can hold a key
            message = f"The HTTP client cannot be set up ({type(error).__name__})."
            raise ReviewerError("setup", message, "Check `base_url`, the key and SSL_CERT_FILE.") from error
        keys = [endpoint.key] if endpoint.key else []
        with reporting(keys):
            return conversation.converse(connection, request, self.prepare().info, deadline, progress)

    def _endpoint(self) -> Endpoint:
        """Only a built-in name has a default address and key, so a forgotten line sends nothing elsewhere."""
        spec = self._setup.spec
        provider = spec.provider
        if not spec.model:
            raise ReviewerError("setup", f"`{spec.name}` has no default model.", f"Name one: `{spec.name}/MODEL`.")
        if not (_is_installed("pydantic_ai") and _is_installed(spec.backend.sdk)):
            raise ReviewerError("setup", missing_extra("api"))
        needs_address = provider.base_url or not spec.is_built_in
        if needs_address and not _is_url(provider.base_url or ""):
            message = f"Provider `{spec.name}` needs a `base_url` that starts with http:// or https://."
            raise ReviewerError("setup", message)
        key = None
        if provider.api_key_env:
            key = key_from([provider.api_key_env], spec.name, self._setup.host)
        elif spec.is_built_in:
            key = key_from(spec.backend.key_variables, spec.name, self._setup.host)
        endpoint = Endpoint(spec, spec.model, self._setup.effort, key)
        if not _is_url(endpoint.address):
            raise ReviewerError("setup", f"{spec.backend.address_variable} must start with http:// or https://.")
        return endpoint


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
