"""Whether a secret stops a change, given how real it looks and the kind of file that it is in."""

from enum import Enum, auto

from crossreview_hooks.privacy.scan import Hit
from crossreview_hooks.privacy.values import KEY, PASSWORD, WHOLE_FILE, Grade
from crossreview_hooks.privacy.withheld import is_credential_file
from crossreview_hooks.regex import Regex

COMMIT_MESSAGE = "(commit message)"
TAG_MESSAGE = "(tag message)"

_FOR_SHOW = Regex(
    r"(?i:(?:^|[/_.-])(?:tests?|localhost|howto|specs?|e2e|cypress|fixtures?|mocks?|stubs?|snapshots?|seeds?"
    r"|playgrounds?|quickstart|local-env\w*|devcontainer|molecule"
    r"|factories|dummy|examples?|samples?|demos?|docs?|documentation|insecure|tutorials?|locales?|lang|translations?|l10n|i18n|conftest|stories)(?:$|[/_.-])"
    r"|\.(?:md|mdx|rst|adoc|rdoc|po|template|dist)$)|Tests?[./]"
)
_TEST_WORD = Regex(r"(?:^|[/_.-])(?:test[a-z]+|[a-z]+tests?/)")  # as in `testdata` and `smoketests/`
_NO_TEST = Regex(r"testi[fm]|testament|(?:la|con|at|pro|grea|fas|shor)test")
_GENERATED = Regex(r"(?:[.-]lock\.(?:json|ya?ml)|\.lock|\.min\.js|\.css|\.map)$")  # whose names mislead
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
    if hit.allowed or hit.grade == Grade.HARMLESS:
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
    if _is_for_show(path):
        if hit.grade == Grade.STRONG:
            return Effect.NOTE
        return Effect.NONE
    if hit.grade >= Grade.LIKELY or is_credential_file(path):
        return Effect.BLOCK
    return Effect.NONE


def _is_for_show(path: str) -> bool:
    """Whether a file is a test, an example, a translation or documentation."""
    return bool(_FOR_SHOW.search(path) or _TEST_WORD.search(_NO_TEST.sub("", path)))


def _may_be_a_credential(hit: Hit, path: str) -> bool:
    """For a file that is one value and nothing else."""
    if _NO_CREDENTIAL.search(path):
        return False
    return hit.grade == Grade.STRONG or is_credential_file(path) or bool(_TELLING_FILE.search(path))
