"""Values that look like secrets and are meant to be committed: ciphertext, public keys, examples in comments."""

import base64
import binascii
from itertools import takewhile

from crossreview_hooks.privacy.values import JWT, KEY, PASSWORD, Match
from crossreview_hooks.regex import Regex

_CIPHERTEXT = Regex(
    rb"ENC[\[(]|EJ\[1:|\{cipher\}|\{\w+=*\}$|\{[\w+/]{20,}=*\}$"  # SOPS, eyaml, Jasypt, ejson, Spring, Maven, Jenkins
    rb"|\$ANSIBLE_VAULT|(?i:encrypted|enc|kms|secure|crypt):|vault:v\d|v1:[\w+/=]+:"  # dotenvx, Vault, Pulumi
    rb"|AQI[CD]AH|CiQA|gAAAAA|U2FsdGVkX1|YWdlLWVuY3J5cHRpb24|hQ[EGI][\w+/]{100}"  # KMS, Fernet, OpenSSL, age, GPG
    rb"|Ag[\w+/]{300}|01000000d08c9ddf"  # Sealed Secrets, PowerShell
    rb"|[\w+/=]+--[\w+/]{16}--[\w+/]{22}==$"  # Rails
)
_CIPHERTEXT_LEAD = Regex(
    rb"""(?:ENC[\[(]|\{cipher\}|\bsecure["']?: *["']?"""
    rb"|X-Amz-Credential=|AWSAccessKeyId="  # a signed link names its key, and does not hold it
    rb"|(?:sha\d+-|\bh1:)[\w+/]*"  # a package's checksum
    rb"|CERTIFICATE-+\s+[A-Za-z0-9+/]+"
    rb"|(?:[A-Za-z0-9+/](?:\r?\n)?){39}[+/])$"  # in enough base64, any vendor's prefix turns up
)
_ENCRYPTED_BLOCK = Regex(rb"""(?i)\s*["']?(?:encrypted|sealed|cipher)\w*["']? ?[:=]""")
_PUBLIC_KEY = Regex(
    rb"pk_(?:live|test)_|pk\.eyJ|phc_|sb_publishable_|public-(?:token|live|test)-|pub[0-9a-f]{32}$|age1|NRJS-"
    rb"|AEdPqrE|appl_|goog_|pubkey-"
    rb"|ssh-(?:rsa|ed25519)|ecdsa-sha2-|AAAA(?:B3Nza|C3Nza|E2Vj)|MIGfMA0G|MII[BC]IjAN|MFkwEwYH|MCowBQYD|sha\d+[-:]"
    rb"|B[\w-]{86}$"  # for Web Push
    rb"|0x[0-9a-fA-F]{40}$"  # the address of an Ethereum account or token
    rb"|Eby8vdM02xNOcqFl|C2y6yDjf5/R\+ob0N"  # published for Azure's emulators
    rb"|Q3AM3UQ867SPQQA43P2F|zuf\+tfteSlsw"  # for MinIO's playground
    rb"|(?:0x)?(?:ac0974bec39a|59c6995e998f|5de4111afa1a)"  # for Hardhat's and Anvil's first accounts
    rb"|2YotnFZFEjr|tGzv3JOkF0X|czZCaGRSa3F|7Fjfp0ZBr1K"  # and in the OAuth standards
    rb"|cf136dc3c1f|kd94hf93k42|45ghiukldja"
)
# Google's keys for web pages and apps have the same shape as those for servers.
_GOOGLE_CLIENT_CONFIG = Regex(
    rb"(?i)firebase|auth_?domain|messaging_?sender|mobilesdk_app_id|current_key|GCM_SENDER_ID|GOOGLE_APP_ID"
    rb"|maps\.google|maps/embed|geo\.API_KEY|GMSServices|maps_?(?:api_?)?key|(?:PUBLIC|VITE|REACT_APP)_\w+ ?[=:]"
)
_BROWSER_SERVICE = Regex(
    rb"(?i)docsearch|algolia|indexName|mixpanel|amplitude|bugsnag|cf-beacon|badge\.svg|shields\.io|post_client_item"
)
_PRIVATE_ROLE = Regex(rb"(?i)(?:secret|admin|private|write|server|gemini|passw)[^\n]*$")
_PGP_FINGERPRINT = Regex(rb"(?:0x)?(?:[0-9A-F]{16}|[0-9A-F]{40})!?")
_SIGNING_KEY_LEAD = Regex(rb"(?i)signing.?key\W{1,5}$")
_BETWEEN_STRINGS = Regex(rb"[,;)\]}].*[,:=+(\[{]")  # minified code, from a closing quote to an opening one
_CONTROL_BYTE = Regex(rb"[\x01-\x08\x0e-\x1a]")
_DOC_COMMENT = Regex(rb"[ \t]*(?:\* |///|//!|//\t|>>> )")
_COMMENT = Regex(rb"[ \t]*(?://|#|--|;)")
_SAYS_EXAMPLE = Regex(rb"(?i)\bexamples?(?:[^.\w]|$)|\be\.g\.")
_VARIABLE = Regex(rb"\$([A-Za-z_]\w*)")
_ANONYMOUS_ROLE = Regex(rb'"role": ?"anon"')


def is_meant_to_be_committed(data: bytes, match: Match) -> bool:
    before = data[max(match.start - 100, 0) : match.start]
    if _CIPHERTEXT.match(match.value) or _CIPHERTEXT_LEAD.search(before) or _PUBLIC_KEY.match(match.value):
        return True
    if _PGP_FINGERPRINT.fullmatch(match.value) and _SIGNING_KEY_LEAD.search(before):
        return True
    if _BETWEEN_STRINGS.fullmatch(match.value) and b"(" in match.value:
        return True
    if len(match.value) >= 44 and _is_in_encrypted_block(data, match.start):
        return True
    if _is_a_variable_set_above(data, match):
        return True
    if match.rule == JWT:
        return _is_anonymous(match.value)
    if match.rule in (KEY, PASSWORD) and _is_in_documentation(data, match.start):
        return True
    if len(match.value) < 16 and _CONTROL_BYTE.search(before):  # in a picture, a name turns up by chance
        return True
    if _PRIVATE_ROLE.search(before[-60:]):
        return False
    around = data[max(match.start - 400, 0) : match.end + 400]
    if match.value.startswith(b"AIza"):
        return bool(_GOOGLE_CLIENT_CONFIG.search(around))
    is_a_service_key = match.rule == KEY or match.rule.startswith(("algolia", "amplitude", "codecov"))
    return is_a_service_key and len(match.value) <= 36 and bool(_BROWSER_SERVICE.search(around))


def _is_in_encrypted_block(data: bytes, position: int) -> bool:
    """Whether a key such as `encryptedData:` is the parent of this line."""
    *above, line = data[max(position - 20_000, 0) : position].split(b"\n")
    indent = len(line) - len(line.lstrip())
    for parent in reversed(above[-30:]):
        if parent.strip() and len(parent) - len(parent.lstrip()) < indent:
            return bool(_ENCRYPTED_BLOCK.match(parent))
    return False


def _is_a_variable_set_above(data: bytes, match: Match) -> bool:
    variable = _VARIABLE.fullmatch(match.value)
    if not variable:
        return False
    above = data[max(match.start - 20_000, 0) : match.start]
    return any(variable.group(1) + sign in above for sign in (b"=", b" =", b":"))


def _is_in_documentation(data: bytes, position: int) -> bool:
    """A setting that is merely commented out is as real as it was."""
    lines = data[max(position - 600, 0) : position].split(b"\n")
    if _DOC_COMMENT.match(lines[-1]):
        return True
    comment = takewhile(_COMMENT.match, reversed(lines))
    return any(_SAYS_EXAMPLE.search(line) for line in comment)


def _is_anonymous(token: bytes) -> bool:
    """Supabase's key for browsers is a JSON Web Token with this role."""
    try:
        claims = base64.urlsafe_b64decode(token.split(b".")[1] + b"==")
    except binascii.Error:
        return False
    return bool(_ANONYMOUS_ROLE.search(claims))
