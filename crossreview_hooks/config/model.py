"""Every setting, with its default and meaning. Validation, the JSON schema and the reference all come from here."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from crossreview_hooks.config.gates import GateSettings
from crossreview_hooks.records import Severity

POLICY_FILE = ".crossreview.yaml"
SHARED_DISMISSALS = ".crossreview-dismissed.yaml"
PLAN_LOG = "PLAN-REVIEW-LOG.md"

USUAL_RULE_FILES = (
    "AGENTS.md",
    "CLAUDE.md",
    "REVIEW.md",
    ".cursorrules",
    "**/.cursor/BUGBOT.md",
    "**/.cursor/rules/**/*.mdc",
    "**/.cursor/rules/**/*.md",
    "**/.claude/rules/**/*.md",
    ".github/copilot-instructions.md",
    ".github/instructions/**/*.instructions.md",
)

_Count = Annotated[int, Meta(ge=1)]
_Seconds = Annotated[float, Meta(ge=0, le=86_400)]
_Mode = Literal["block", "warn"]
Reasoning = Literal["default", "none", "minimal", "low", "medium", "high", "xhigh", "max"]
BackendKind = Literal["codex", "claude", "openai", "anthropic", "gemini"]


def _says(description: str) -> Meta:
    return Meta(description=description)


class Provider(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    kind: Annotated[
        BackendKind | None,
        _says("The backend. Default: the built-in one of this name, else `openai`."),
    ] = None
    base_url: Annotated[str | None, _says("The endpoint of an API backend.")] = None
    api_key_env: Annotated[str | None, _says("The variable that holds the key.")] = None
    command: Annotated[str | None, _says("The executable of a `codex` or `claude` backend.")] = None
    vendor: Annotated[str | None, _says("Who makes the models, for telling author from reviewer.")] = None


class Settings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    mode: Annotated[_Mode, _says("`warn` prints the same report and exits 0.")] = "block"
    block_on: Annotated[Severity, _says("The lowest severity that blocks.")] = "high"
    on_error: Annotated[_Mode, _says("`warn` lets a change through when it could not be reviewed.")] = "block"
    reviewer: Annotated[
        tuple[str, ...],
        Meta(min_length=1),
        _says("`provider` or `provider/model`, or a list to choose from. `none` runs only the secret scan."),
    ] = ("codex",)
    fallback: Annotated[
        tuple[str, ...],
        _says("Reviewers to try on a spent quota, a rate limit or an outage. Only in the user's own file."),
    ] = ()
    council: Annotated[
        tuple[str, ...], _says("The reviewers of `--council`. Default: the reviewer, from three viewpoints.")
    ] = ()
    reasoning: Annotated[
        Reasoning, _says("The reviewer's effort, the same in every round. `default` leaves it to the provider.")
    ] = "high"
    language: Annotated[
        str, Meta(min_length=1, max_length=60), _says("The language of the findings, by its name or its code.")
    ] = "English"
    timeout: Annotated[
        float, Meta(gt=0, le=86_400), _says("Seconds allowed for one reviewer call, and for the work between calls.")
    ] = 600
    wait: Annotated[
        _Seconds, _says("Seconds that a git hook waits for a review, or at most 100 under a coding agent.")
    ] = 270
    wait_on: Annotated[
        tuple[str, ...] | None,
        _says("The branches, such as `[main, release/*]`, for which a push waits for its review. Default: all."),
    ] = None
    max_rounds: Annotated[_Count, _says("The rounds of fixing and reviewing before the verdict is DEADLOCK.")] = 5
    background: Annotated[bool, _says("Review after each commit, ahead of the push.")] = True
    background_quiet: Annotated[_Seconds, _says("Seconds without a commit before a background review starts.")] = 10
    background_per_day: Annotated[
        int, Meta(ge=0), _says("The most background reviews of a repository in 24 hours.")
    ] = 40
    chain: Annotated[
        Literal["auto", "always", "never"],
        _says(
            "Whether to review Security, Performance, Logic and Flow in order. "
            "`always` takes a turn for each. `auto` asks for that order in one call, from twenty files up."
        ),
    ] = "auto"
    base: Annotated[
        str | None,
        _says("The trunk, which work is merged into. Default: the default branch of `upstream`, or of your remote."),
    ] = None
    policy_from: Annotated[
        str | None, _says("A trusted revision to take `.crossreview.yaml` from, in place of the working tree.")
    ] = None
    exclude: Annotated[
        tuple[str, ...], _says("Gitignore patterns for files that are not reviewed. They are reported as skipped.")
    ] = ()
    withhold: Annotated[
        tuple[str, ...], _says("Gitignore patterns for files that are neither reviewed nor shown to any model.")
    ] = ()
    secrets_allow: Annotated[
        tuple[str, ...], _says("Gitignore patterns for files whose values never block. They are still masked.")
    ] = ()
    guidance: Annotated[
        str, Meta(max_length=4000), _says("Your team's instructions to the reviewer, for every gate.")
    ] = ""
    rules: Annotated[
        tuple[str, ...], _says("Gitignore patterns for the files that hold the team's rules. `[]` quotes none.")
    ] = USUAL_RULE_FILES
    gates: Annotated[dict[str, GateSettings], _says("Changes to the built-in gates, and gates of your own.")] = {}
    max_diff_kb: Annotated[_Count, _says("The most added and removed text to review at once. More is UNREVIEWED.")] = (
        2000
    )
    max_file_kb: Annotated[_Count, _says("The largest text file in a change. A larger one is UNREVIEWED.")] = 8000
    max_commits: Annotated[
        _Count,
        _says(
            "The most commits that `ctx update` takes. "
            "Also how many are scanned for secrets when you skip the review of more than 100,000 commits."
        ),
    ] = 2000
    receipts: Annotated[
        bool | Literal["trust"],
        _says("Publish a record of each push's review, as a git note. `trust` also lets CI and teammates reuse it."),
    ] = False
    ctx_dir: Annotated[str, _says("The folder in the repository that holds the branches' context files.")] = (
        ".claude/ctx"
    )
    providers: Annotated[dict[str, Provider], _says("Endpoints and executables. Only in the user's own file.")] = {}


# The user's file beats the repository's for these: they spend the user's time and money, or are the user's to read.
PERSONAL = frozenset(
    {"reviewer", "council", "reasoning", "language", "background", "background_quiet", "background_per_day", "wait"}
)
# A repository may not set these at all: they name endpoints, keys, executables, and whom to trust.
USER_ONLY = frozenset({"providers", "fallback", "policy_from"})
