"""Where a provider's requests go, and with which key."""

import os
import re
from importlib.util import find_spec
from typing import NamedTuple
from urllib.parse import urlsplit

from crossreview_hooks.errors import missing_extra
from crossreview_hooks.reviewers.protocol import ReviewerError
from crossreview_hooks.settings.model import Provider


class _Vendor(NamedTuple):
    sdk: str
    key_variables: tuple[str, ...]


VENDORS = {
    "openai": _Vendor("openai", ("OPENAI_API_KEY",)),
    "anthropic": _Vendor("anthropic", ("ANTHROPIC_API_KEY",)),
    "gemini": _Vendor("google.genai", ("GEMINI_API_KEY", "GOOGLE_API_KEY")),
}


class Endpoint(NamedTuple):
    name: str
    kind: str
    base_url: str | None  # None: the vendor's own
    key: str | None

    @property
    def built_in(self) -> bool:
        return self.name == self.kind

    def __repr__(self) -> str:
        return f"Endpoint({self.name})"


def kind_of(name: str, provider: Provider) -> str:
    return provider.kind or (name if name in VENDORS else "openai")


def key_variables(name: str, provider: Provider) -> tuple[str, ...]:
    if provider.api_key_env:
        return (provider.api_key_env,)
    return VENDORS[name].key_variables if name in VENDORS and name == kind_of(name, provider) else ()


def find_endpoint(name: str, provider: Provider) -> Endpoint:
    """Only a built-in name has a default address and key: a forgotten line must not send code or a key elsewhere."""
    kind = kind_of(name, provider)
    if not (_installed("pydantic_ai") and _installed(VENDORS[kind].sdk)):
        raise ReviewerError("setup", missing_extra("api"))
    if (provider.base_url or name != kind) and not _is_url(provider.base_url or ""):
        raise ReviewerError("setup", f"Provider `{name}` needs a `base_url` that starts with http:// or https://.")
    variables = key_variables(name, provider)
    return Endpoint(name, kind, provider.base_url, _key(name, variables) if variables else None)


def is_set_up(name: str, provider: Provider) -> bool:
    try:
        find_endpoint(name, provider)
    except ReviewerError:
        return False
    return True


def _key(name: str, variables: tuple[str, ...]) -> str:
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise ReviewerError("auth", f"{variable} holds a space or another character that no key has.")
            return key
    # A key pasted in place of its variable's name must not be printed.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", variables[0]):
        raise ReviewerError("auth", f"`api_key_env` of `{name}` must be the name of a variable that holds the key.")
    raise ReviewerError("auth", f"There is no key for `{name}`.", f"Set {variables[0]}.")


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def _installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:
        return False
