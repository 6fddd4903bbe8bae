"""Each vendor's SDK behind pydantic-ai's one model interface.

A `connect_` function builds a client for one call, which never retries by itself. Each imports only its own SDK, since
one takes half a second or more.
"""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from pydantic_ai.models import Model

from crossreview_hooks.reviewers.api.network import http_options
from crossreview_hooks.reviewers.api.reviewer import Endpoint

# Given no key, an SDK would take the vendor's from the environment and send it to the user's own endpoint.
_NO_KEY = "none"
_ANTHROPIC_OUTPUT_TOKENS = 64_000  # required, and thinking counts against it


class Connection(NamedTuple):
    endpoint: Endpoint
    model: Model
    # The effort is in the vendor's own field. pydantic-ai's common one would round it to a level that the model has.
    settings: dict[str, Any]
    close: Callable[[], Awaitable[None]]
    schema_with_tools: bool  # whether the model can still call tools while it is held to a schema


def connect_openai(endpoint: Endpoint) -> Connection:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    http = DefaultAsyncHttpxClient(**http_options(endpoint.address))
    client = AsyncOpenAI(api_key=endpoint.key or _NO_KEY, base_url=endpoint.address, http_client=http, max_retries=0)
    if not endpoint.spec.is_built_in:
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}  # from OPENAI_CUSTOM_HEADERS, which can hold a key
    provider = OpenAIProvider(openai_client=client)
    settings: dict[str, Any] = {}
    if endpoint.effort:
        settings["openai_reasoning_effort"] = endpoint.effort
    profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    if not endpoint.spec.is_built_in:
        profile["openai_chat_function_tools_require_reasoning_off"] = False  # the server's to say, not the name's
    model: Model = OpenAIChatModel(endpoint.model, provider=provider, profile=profile)
    # OpenAI's newer models refuse tools together with reasoning anywhere but in the Responses API.
    needs_responses = model.profile.get("openai_chat_function_tools_require_reasoning_off")
    if needs_responses or endpoint.is_vendors_own:
        model = OpenAIResponsesModel(endpoint.model, provider=provider)
        settings["openai_store"] = False
    _ = client.chat.completions, client.responses  # imported on first use, so use them under the caller's lock
    # Local servers enforce a schema with a grammar, which leaves the model no way to call a tool.
    return Connection(endpoint, model, settings, client.close, schema_with_tools=endpoint.spec.is_built_in)


def connect_anthropic(endpoint: Endpoint) -> Connection:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.profiles import ModelProfile
    from pydantic_ai.providers.anthropic import AnthropicProvider

    http = DefaultAsyncHttpxClient(**http_options(endpoint.address))
    client = AsyncAnthropic(api_key=endpoint.key or _NO_KEY, base_url=endpoint.address, http_client=http, max_retries=0)
    if not endpoint.spec.is_built_in:
        client._custom_headers = {}  # from ANTHROPIC_CUSTOM_HEADERS, which can hold a key
    # The library assumes that a model newer than itself takes no schema.
    profile = ModelProfile(supports_json_schema_output=True)
    model = AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client), profile=profile)
    settings: dict[str, Any] = {"max_tokens": _ANTHROPIC_OUTPUT_TOKENS, "cache": endpoint.spec.is_built_in}
    if endpoint.effort:
        settings["anthropic_effort"] = endpoint.effort
        if model.profile.get("anthropic_supports_adaptive_thinking"):
            settings["anthropic_thinking"] = {"type": "adaptive"}
    _ = client.beta.messages
    return Connection(endpoint, model, settings, client.close, schema_with_tools=endpoint.spec.is_built_in)


def connect_gemini(endpoint: Endpoint) -> Connection:
    from google.genai import Client
    from google.genai.types import HttpOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    http = http_options(endpoint.address)
    # It also builds clients that we never use, for blocking calls and for WebSockets.
    options = HttpOptions(
        base_url=endpoint.address,
        api_version="v1beta",
        client_args=http,
        async_client_args=http | {"ssl": http["verify"]},
    )
    client = Client(vertexai=False, api_key=endpoint.key or _NO_KEY, http_options=options)
    model = GoogleModel(endpoint.model, provider=GoogleProvider(client=client))
    settings: dict[str, Any] = {}
    if endpoint.effort:
        settings["google_thinking_config"] = {"thinking_level": endpoint.effort.upper()}
    together = endpoint.spec.is_built_in and bool(model.profile.get("google_supports_tool_combination"))
    return Connection(endpoint, model, settings, client.aio.aclose, schema_with_tools=together)
