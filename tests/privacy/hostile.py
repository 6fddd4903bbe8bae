"""Text made to stall a scanner: a few of the pieces that it looks for, over and over."""

import base64
import json
import random

from tests.privacy.fakes import HEX, chars, private_key, token
from tests.privacy.forms import BARE, TELLING

WITHOUT_SPACES = """
    password passage api_keys token= secret: name= value= default= --token Bearer auth=( login( jwt.sign(
    mysql curl redis-cli sqlplus -p -u -a :// u:p@h @tcp( |chpasswd kty "d":" eyJ .eyJ AKIA sk- sha256- 0x
    " ' ` \\ \\" \\n \\u00e9 %2F = : , ; & ( ) [ ] { } < > </a> ${ - . / + _ a A 1 aA1 é \0 a\0
    0x9f, 17, (byte) b' \\x9f ${a:- connect( a[ values( |a| |-| accounts:[ vault secret_id :! word
    103, \\x67 \\147 %67 &#103; $Tulip42 Tulip(2024)
"""
PIECES = [
    *WITHOUT_SPACES.split(),
    *[" ", "  ", "\t", "\n", "\r\n", "\n  ", "\n- ", "\n---\n", "# ", "[MASKED:0a1b]", "gitleaks:allow"],
    *[
        "kind: Secret\n",
        "data:\n",
        '"data":{',
        "encryptedData:\n",
        "password,user\n",
        "|password|\n|-|\n",
        "user, password = ",
        " abcd",
        "h:5432:d:u:p",
        private_key()[:32],
    ],
    *[
        token(),
        chars(30),
        chars(64) + "\n",
        chars(40, 0, HEX),
        base64.b64encode(b"password=hunter2 and so on").decode(),
    ],
    json.dumps({"passage": "A line.\n" * 5})[:-2],
    "§",  # a different random value each time
]
FORMS = [*TELLING.values(), *BARE.values()]


def hostile_text(seed, size):
    """The same seed gives the same pattern at any size."""
    rng = random.Random(seed)

    def some(most):
        pieces = rng.choices(PIECES, k=rng.randint(1, most))
        if rng.random() < 0.3:
            form = rng.choice(FORMS)
            pieces.insert(rng.randint(0, len(pieces)), form[: rng.randint(1, len(form) + 20)])
        return "".join(pieces)

    start, repeated, end = some(3), some(4), some(2)
    width = rng.choice([5, 9, 24])
    parts = (start + repeated * (size // (len(repeated) + repeated.count("§") * width) + 1) + end).split("§")
    return "".join(part + chars(width, number) for number, part in enumerate(parts[:-1])) + parts[-1]
