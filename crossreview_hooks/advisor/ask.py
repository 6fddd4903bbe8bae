"""Choose who advises, and put a question to that model or to the council."""

import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from crossreview_hooks.advisor import advisor_text
from crossreview_hooks.advisor.config import AdvisorConfig, AdvisorProvider, config_file, load_keys
from crossreview_hooks.advisor.shareable import Workspace
from crossreview_hooks.config.model import Provider, Settings
from crossreview_hooks.errors import UsageError
from crossreview_hooks.privacy.mask import mask_as_file
from crossreview_hooks.review.calls import Call, Caller, CallResult, Watcher, lasting_failures, make_calls
from crossreview_hooks.review.council import Role, devils, members
from crossreview_hooks.review.sections import fenced, join, section
from crossreview_hooks.reviewers.environment import Host, inside_reviewer, keys_in
from crossreview_hooks.reviewers.registry import backend_kind, choose_reviewer, open_reviewers
from crossreview_hooks.reviewers.vendors import agents_at_work
from crossreview_hooks.text import one_line, visible
from crossreview_hooks.view.view import View

MAX_QUESTION_CHARS = 100_000


class Advisor(Struct, frozen=True):
    spec: str
    settings: Settings
    host: Host
    notice: str


class Opinion(Struct, frozen=True):
    label: str
    text: str = ""
    failure: str = ""
    notes: tuple[str, ...] = ()  # such as that a fallback answered

    def __str__(self) -> str:
        if self.failure:
            return f"No answer: {self.failure}"
        return self.text


def refuse_recursion() -> None:
    if inside_reviewer() or os.environ.get("CODEX_ADVISOR_CHILD") == "1":
        raise UsageError("an advisor or a reviewer cannot ask for another opinion")


def choose_advisor(
    workspace: Workspace, config: AdvisorConfig, *, spec: str | None = None, agent: str | None = None
) -> Advisor:
    """crossreview's reviewer, unless advisor.toml or `spec` names another."""
    refuse_recursion()
    providers = dict(workspace.settings.providers)
    for name, changes in config.providers.items():
        providers[name] = _merged(name, providers.get(name, Provider()), changes)
    settings = replace(workspace.settings, providers=providers)
    if config_file().exists():
        settings = replace(settings, reasoning=config.reasoning or "default")
    named = spec or config.model.strip()
    if named:  # the conversation may go to that vendor only
        settings = replace(settings, reviewer=(named,), fallback=())
    host = Host(project=workspace.repo.root if workspace.repo else None, stored_keys=load_keys())
    host = replace(host, authors=tuple(agents_at_work(agent)))
    choice = choose_reviewer(settings, host.authors, host)
    if choice.spec == "none":
        raise UsageError(f"the reviewer is `none`. Name one with --reviewer, or as `model` in {config_file()}.")
    own = config.providers.get(choice.spec.partition("/")[0])
    if own and own.auth_method == "chatgpt":  # Codex would prefer a key to the login
        variables = {name: value for name, value in host.variables.items() if name != "CODEX_API_KEY"}
        host = replace(host, variables=variables)
    return Advisor(choice.spec, settings, host, choice.notice)


def _merged(name: str, provider: Provider, changes: AdvisorProvider) -> Provider:
    provider = replace(provider, kind=changes.kind or provider.kind)
    if backend_kind(name, provider) != "codex":
        base_url = changes.base_url or provider.base_url
        return replace(provider, base_url=base_url, api_key_env=changes.api_key_env or provider.api_key_env)
    if changes.auth_method == "api":
        return replace(provider, api_key_env=changes.api_key_env or "OPENAI_API_KEY")
    return replace(provider, api_key_env=None)


def question_section(question: str, hint: str = "") -> str:
    if not question.strip():
        raise UsageError("the question is empty")
    if len(question) + len(hint) > MAX_QUESTION_CHARS:
        raise UsageError(f"the question is longer than the limit of {MAX_QUESTION_CHARS:,} characters")
    return join(fenced("hint", mask_as_file(hint)), section("question", mask_as_file(question))).rstrip()


def file_section(name: str, text: str) -> str:
    return fenced("file", f"File: {mask_as_file(one_line(name))}\n\n{mask_as_file(text)}")


def gather(
    sections: Sequence[str],
    advisor: Advisor,
    view: View | None,
    *,
    council: bool = False,
    watcher: Watcher | None = None,
) -> list[Opinion]:
    """One opinion for each role, failures included. `sections` are already masked."""
    question = join(*sections)
    for key in keys_in(advisor.host.stored_keys, advisor.host.stored_keys):  # the masker knows only the environment's
        question = question.replace(key, "[key]")
    roles = [Role(advisor.spec, advisor.spec)]
    if council:
        roles = members(advisor.settings, advisor.spec)
    reviewers = open_reviewers([role.reviewer for role in roles], advisor.settings, advisor.host)
    caller = Caller(reviewers=reviewers, timeout=advisor.settings.timeout, view=view, watcher=watcher or Watcher())
    results = make_calls(caller, _calls(roles, question))
    answered = [result for result in results if not _opinion(result).failure]
    if council and answered:
        answers = [fenced("answer", f"{result.call.label}:\n{result.text}") for result in answered]
        attacks = _calls(devils([result.call.reviewer for result in answered]), question, *answers)
        results += make_calls(caller, attacks, failed=lasting_failures(results))
    return [_opinion(result) for result in results]


def _calls(roles: Sequence[Role], question: str, *answers: str) -> list[Call]:
    return [
        Call(
            title=role.label,
            label=role.label,
            reviewer=role.reviewer,
            instructions=advisor_text("advisor"),
            opening=join(question.rstrip(), section("your_task", role.brief), *answers),
            expects="text",
        )
        for role in roles
    ]


def _opinion(result: CallResult) -> Opinion:
    if result.problem:
        return Opinion(result.call.label, failure=visible(result.problem.with_remedy))
    text = visible(result.text.replace("\r\n", "\n").strip())
    if not text:
        return Opinion(result.call.label, failure="The model said nothing.")
    notes = result.reviewer.notes if result.reviewer else ()
    return Opinion(result.call.label, text, notes=notes)
