"""Made-up secrets, built at run time so that none is committed. The same seed gives the same value."""

import random
import re
import string

from crossreview_hooks.privacy.policy import Effect, effect_of
from crossreview_hooks.privacy.scan import apply_masks, find_masks, find_secrets

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"


def chars(count, seed=0, alphabet=ALNUM):
    return "".join(random.Random(f"{count} {seed}").choices(alphabet, k=count))


def token(seed=0):
    return "ghp_" + chars(36, seed)


def tokens(seed=0):
    def made(count, alphabet=ALNUM):
        return chars(count, seed, alphabet)

    return {
        "github": token(seed),
        "github fine-grained": f"github_pat_{made(22)}_{made(59)}",
        "gitlab": "glpat-" + made(20),
        "aws id": "AKIA" + made(16, string.ascii_uppercase + "234567"),
        "anthropic": "sk-ant-api03-" + made(95),
        "openai": "sk-" + made(48),
        "openai project": "sk-proj-" + made(48),
        "stripe": "sk_live_" + made(24),
        "slack": f"xoxb-{made(12, string.digits)}-{made(13, string.digits)}-{made(24)}",
        "google": "AIza" + made(35),
        "npm": "npm_" + made(36),
        "hugging face": "hf_" + made(34),
        "sendgrid": f"SG.{made(22)}.{made(43)}",
        "digitalocean": "dop_v1_" + made(64, HEX),
        "jwt": f"eyJ{made(33)}.eyJ{made(41)}.{made(43)}",
    }


def key_lines(seed=0):
    return [chars(64, f"{seed} {line}") for line in range(6)] + [chars(10, seed) + "=="]


def private_key(seed=0, kind="RSA "):
    return "\n".join(
        [f"-----BEGIN {kind}PRIVATE" + " KEY-----", *key_lines(seed), f"-----END {kind}PRIVATE KEY-----\n"]
    )


def masked(text):
    data = text.encode()
    return re.sub(r"\[MASKED:[0-9a-f]{4}\]", "§", apply_masks(data, find_masks(data)).decode())


def blocks(text, path="shop/settings.py"):
    return len({hit.fingerprint for hit in find_secrets(text.encode()) if effect_of(hit, path) is Effect.BLOCK})
