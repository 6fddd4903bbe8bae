"""Whether a secret stops a change, given how real it looks and the kind of file that it is in."""

from enum import Enum, auto

from crossreview_hooks.privacy.scan import Hit
from crossreview_hooks.privacy.values import KEY, PASSWORD, PRIVATE_KEY, WHOLE_FILE, Grade
from crossreview_hooks.privacy.withheld import is_credential_file
from crossreview_hooks.regex import Regex

COMMIT_MESSAGE = "(commit message)"
TAG_MESSAGE = "(tag message)"
FILE_NAME = "(file name)"

# These tell wherever they stand in a name, as in `mock-server/`.
_TELLING_WORD = Regex(
    r"(?i:(?:^|[/_.-])(?:tests?|conftest|e2e|cypress|molecule|fixtures?|mocks?|stubs?|dummy|examples?|tutorials?|howto"
    r"|quickstart|localhost|local-env\w*|devcontainer|insecure|l10n|i18n)(?:$|[/_.-]))"
    r"|Tests?[./]|(?:^|[/_.-])(?:test[a-z]+|[a-z]+tests?/)"  # as in `testdata` and `smoketests/`
)
_NO_TEST = Regex(r"testi[fm]|testament|(?:la|con|at|pro|grea|fas|shor)test|(?:\b|_)(?i:backtest)")
# These tell only at the end of a name: `api-docs/` is documentation, and `docs-api/` is a service.
_TELLING_LAST_WORD = Regex(
    r"(?i)(?:^|[/_.-])(?:(?:snapshots?|seeds?|factories|playgrounds?|samples?|demos?|(?:api)?docs?|documentation"
    r"|locales?|translations?|openapi|swagger)_*(?:$|[/.])|(?:specs?|stories)(?:/|\.(?:[cm]?[jt]sx?|rb|lua|cr|coffee)$))"
)
_TELLING_KIND = Regex(
    r"(?i)\.(?:md|mdx|rst|adoc|rdoc|template|dist)$|(?:^|/)(?:sample|demo)[_-][^/]*$"
    r"|\.(?:po|xlf|xliff|arb|strings)$|(?:(?:^|/)lang/|/values-|messages_)[a-z]{2,3}(?:[_-]\w+)?[/.]"  # a translation
    r"|(?:^|/)(?:node_modules|vendor/[^/]+/[^/]+)/"  # somebody else's package
)
_DOCS_FOLDER = Regex(r"(?i)(?:(?:api)?docs?|documentation)/")
_EXAMPLES_FOLDER = Regex(r"(?i)(?:example|sample|demo|tutorial)s?/")
_SSH_IDENTITY = Regex(r"(?:^|/)id_[^/]*$")
_JAVA_PACKAGE = Regex(r"src/main/(?:java|kotlin|scala|groovy)/.*/")  # `com/example/demo/` is the usual one
_ALLOW_LISTS = (".gitleaksignore", ".gitleaks.toml", ".secrets.baseline")  # which name what is no secret
# The names in these mislead.
_GENERATED = Regex(r"(?:[.-]lock\.(?:json|ya?ml)|\.lock|go\.sum|\.min\.js|\.css|\.map)$")
_TELLING_FILE = Regex(r"(?i)(?:^|/)\.?secrets?/|(?:secret|passw|token|key|credential)[^/]*$")
# Files that hold one random value for another purpose.
_NO_CREDENTIAL = Regex(
    r"(?i)(?:^|[/_.-])(?:enc|encrypted|gpg|age|pub|public|sig|asc|sha\d*|md5|sum|checksum|hash|digest|id|uuid|version"
    r"|revision|challenge|verification|verify|indexnow|cname|salt|iv|nonce|b64|base64|html?)(?:$|[/_.-])"
)


class Effect(Enum):
    NONE = auto()
    NOTE = auto()
    BLOCK = auto()


def effect_of(hit: Hit, path: str) -> Effect:
    if hit.allowed or hit.grade == Grade.HARMLESS or path.endswith(_ALLOW_LISTS):
        return Effect.NONE
    if path in (COMMIT_MESSAGE, TAG_MESSAGE):
        if hit.grade >= Grade.STRONG:
            return Effect.BLOCK
        return Effect.NONE
    if hit.grade == Grade.CERTAIN:
        return Effect.BLOCK
    if hit.rule in (KEY, PASSWORD) and _GENERATED.search(path):
        return Effect.NONE
    if hit.rule == WHOLE_FILE and not _may_be_a_credential(hit, path):
        return Effect.NONE
    if _is_for_show(path) and not _is_a_stray_key_file(hit, path):
        if hit.grade == Grade.STRONG:
            return Effect.NOTE
        return Effect.NONE
    if hit.grade >= Grade.LIKELY or is_credential_file(path):
        return Effect.BLOCK
    return Effect.NONE


def _is_for_show(path: str) -> bool:
    """Whether a file is a test, an example, a translation or documentation."""
    path = _NO_TEST.sub("", _JAVA_PACKAGE.sub("", path))
    return bool(_TELLING_WORD.search(path) or _TELLING_LAST_WORD.search(path) or _TELLING_KIND.search(path))


def _is_a_stray_key_file(hit: Hit, path: str) -> bool:
    """Manuals quote made-up keys, and examples come with keys for TLS. Neither needs any other file with a key."""
    if hit.rule != PRIVATE_KEY or not is_credential_file(path):
        return False
    rest = _DOCS_FOLDER.sub("/", path)
    if _SSH_IDENTITY.search(path):
        rest = _EXAMPLES_FOLDER.sub("/", rest)
    return not _is_for_show(rest)


def _may_be_a_credential(hit: Hit, path: str) -> bool:
    """For a file that is one value and nothing else."""
    if _NO_CREDENTIAL.search(path):
        return False
    return hit.grade == Grade.STRONG or is_credential_file(path) or bool(_TELLING_FILE.search(path))
