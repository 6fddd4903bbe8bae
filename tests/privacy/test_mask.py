import json
import random
import re
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from crossreview_hooks.ledger.links import Link, ReviewThread, SeenLines
from crossreview_hooks.privacy.fingerprints import fingerprint
from crossreview_hooks.privacy.mask import mask_as_file, mask_for_screen, mask_record, mask_text
from crossreview_hooks.privacy.scan import apply_masks, find_masks
from tests.privacy.fakes import HEX, chars, key_lines, private_key, token, tokens

MASK = r"\[MASKED:[0-9a-f]{4}\]"
INNOCENT = [
    "",
    "total = price * count",
    "    return token",
    "# Größe 大小 🙂",
    "\f",
    "password = ask()",
    "x" * 300,
    "}",
]


def random_line(rng, salt):
    """Its form, with § for each secret, and the secrets."""
    match rng.choice(["innocent", "token", "password", "pair", "key"]):
        case "innocent":
            return rng.choice(INNOCENT), []
        case "token":
            return rng.choice(['x = "§"', "§", "é (§)", "- '§'"]), [rng.choice(list(tokens(salt).values()))]
        case "password":
            return rng.choice(['db_password = "§"', "DB_PASSWORD=§", "redis://:§@cache.shop.io"]), [chars(16, salt)]
        case "pair":
            return '{"api_key": "§", "auth_token": "§"}', [chars(32, salt, HEX), chars(30, salt)]
        case "key":
            return re.sub(r"(?m)^[^-\n]+$", "§", private_key().strip()), key_lines(salt)


def document(seed):
    """Some lines, the same lines with § for each secret, and the secrets."""
    rng = random.Random(seed)
    lines, shapes, secrets = [], [], []
    for number in range(rng.randint(1, 25)):
        form, values = random_line(rng, salt=f"{seed} {number}")
        shapes.append(form)
        lines.append(form.replace("§", "%s") % tuple(values))
        secrets += values
    newline = rng.choice(["\n", "\r\n"])
    return "\n".join(lines).replace("\n", newline), "\n".join(shapes).replace("\n", newline), secrets


def test_masking_changes_the_values_and_nothing_else():
    for seed in range(150):
        text, shape, _ = document(seed)
        assert re.sub(MASK, "§", mask_text(text)) == shape, seed


def test_masking_twice_changes_nothing_more():
    for seed in range(100):
        once = mask_text(document(seed)[0])
        assert mask_text(once) == once, seed


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_no_secret_survives_in_wide_text(encoding):
    for seed in range(60):
        text, _, secrets = document(seed)
        data = text.encode(encoding)
        masked = apply_masks(data, find_masks(data)).decode(encoding)
        assert masked.count("\n") == text.count("\n"), seed
        assert not any(secret in masked for secret in secrets), seed


def test_any_bytes_keep_their_line_count():
    pieces = [token(), private_key()[:200], "password", "=", ": ", '"', "'", "\\", "\n", "\r", "\0", "://a:", "@h", "é"]
    pieces += [chars(70), chars(9), "[MASKED:", "gitleaks:allow", " ", "\ufeff"]
    for seed in range(1000):
        rng = random.Random(seed)
        data = b"".join(
            rng.choice(pieces).encode(rng.choice(["utf-8"] * 5 + ["utf-16-le"])) + rng.randbytes(rng.random() < 0.1)
            for _ in range(rng.randint(0, 30))
        )
        assert apply_masks(data, find_masks(data)).count(b"\n") == data.count(b"\n"), seed


def test_equal_values_get_equal_masks_from_any_thread():
    with ThreadPoolExecutor(4) as pool:
        masks = list(pool.map(mask_text, [token(1), token(2), token(3)] * 10))
    assert masks == masks[:3] * 10
    assert all(re.fullmatch(MASK, mask) for mask in masks)
    assert len({fingerprint(token(seed).encode(), b"key")[:4] for seed in (1, 2, 3)}) == 3


def test_another_user_cannot_check_a_guess_against_a_mask(monkeypatch, tmp_path):
    text = 'password = "hunter2"\npassword = "hunter3"'
    mine = mask_text(text)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert mask_text(text) != mine


def test_the_values_of_key_variables_are_masked(monkeypatch, tmp_path):
    variables = {"SHOP_API_KEY": "plain words", "GIT_AUTHOR_NAME": "Test Author", "SSH_KEY": str(tmp_path)}
    for name, value in (variables | {"USE_TOKEN": "1"}).items():
        monkeypatch.setenv(name, value)
    masked = mask_text(f"401 for plain words, by Test Author in {tmp_path}")
    assert re.sub(MASK, "§", masked) == f"401 for §, by Test Author in {tmp_path}"


@pytest.mark.parametrize("word", ["postgres", "Shopfront", "my_project"])
def test_a_variable_that_holds_a_plain_word_spoils_no_text(monkeypatch, word):
    monkeypatch.setenv("POSTGRES_PASSWORD", word)
    text = f"Reviewed: db/{word}/init.sql on the branch {word}-upgrade"
    assert mask_text(text) == text


def test_what_is_masked_does_not_depend_on_the_working_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("POSTGRES_PASSWORD", "myapp123")
    monkeypatch.setenv("DEPLOY_KEY", "keys/deploy2.pem")
    (tmp_path / "myapp123").mkdir()
    for directory in (tmp_path, tmp_path / "myapp123"):
        monkeypatch.chdir(directory)
        assert re.sub(MASK, "§", mask_text("myapp123/a.py keys/deploy2.pem")) == "§/a.py keys/deploy2.pem"


@pytest.mark.parametrize("name", [chars(20), f"My Work/{chars(8)}/0/{chars(12)}"])
@pytest.mark.parametrize("form", ["Create §/ci/hook with:", "gh --body-file '§/body.md'", "Installed in §.", "§"])
def test_advice_names_this_machines_folders_and_no_secret_beside_them(tmp_path, name, form):
    (tmp_path / name).mkdir(parents=True)
    advice = form.replace("§", str(tmp_path / name))
    assert mask_for_screen(advice) == advice != mask_text(advice)
    others = f"\n{tmp_path / name}/{chars(24, 1)} /{chars(24, 2)} password={chars(12, 3)}"
    assert re.sub(MASK, "§", mask_for_screen(advice + others)) == f"{advice}\n{tmp_path / name}/§ /§ password=§"


def test_a_folder_that_is_named_after_a_token_is_masked(tmp_path):
    (tmp_path / token()).mkdir()
    assert token() not in mask_for_screen(f"Create {tmp_path / token()}/hook")


def test_the_users_text_is_masked_as_a_file_would_be():
    text = f'unlock("{chars(64, alphabet=HEX)}")\nping("https://shop.io/{uuid.UUID(chars(32, alphabet=HEX))}")\n'
    assert re.sub(MASK, "§", mask_as_file(text)) == 'unlock("§")\nping("https://shop.io/§")\n'


COMMIT = chars(40, alphabet=HEX)
REPORT = f"""crossreview · REVISE · push of feature/PAY-1042_oauth2-refresh-token · round 1 of 5
Security:Secrets  skipped: no trigger matched
  3f9a1c  critical  src/auth/PasswordResetTokenV2.java:12  Hard-coded password
      Commit   {COMMIT[:12]}
Skipped (withheld): config/master.key, secrets/db_password.txt, alembic/versions/3f9a1c2b7d4e_add_tokens.py
  crossreview review --range {COMMIT[:12]}..{COMMIT[12:24]} --respond "…"
  crossreview dismiss 3f9a1c --reason "…"
  CROSSREVIEW_SKIP="reason" git push
Regression yt-dlp/yt-dlp  See https://github.com/yt-dlp/yt-dlp/pull/12
Log: /tmp/pytest-of-root/pytest-12/test_push0/tmpa8x_k2qz/repo/.git/crossreview/{uuid.UUID(COMMIT[:32])}.log
{json.dumps({"base": COMMIT, "head": chars(64, alphabet=HEX), "gate": "secrets", "input_tokens": 1234567})}
"""


def test_our_own_output_stays_readable_and_loads_no_scanner():
    script = "import sys; from crossreview_hooks.privacy.mask import mask_text; "
    script += "sys.stdout.write(mask_text(sys.stdin.read()) + str('kingfisher_sdk' in sys.modules))"
    printed = subprocess.run([sys.executable, "-X", "utf8", "-c", script], input=REPORT.encode(), capture_output=True)
    assert printed.stdout.decode() == REPORT + "False"


@pytest.mark.parametrize("key", [chars(48), chars(20), chars(32, alphabet=HEX), chars(40, 1)])
@pytest.mark.parametrize(
    "form",
    ["Missing environment variable: `§`.", "Reviewed: keys/§.txt", "push of debug/§", "\x1b[31m§\x1b[0m", "401 for §"],
)
def test_a_bare_key_is_masked_in_an_error_or_a_name(form, key):
    assert re.sub(MASK, "§", mask_text(form.replace("§", key))) == form


def test_a_thread_keeps_its_ids_and_loses_a_secret_file_name():
    thread = ReviewThread("codex", chars(32), (), (SeenLines(f"{token()}/a.py", COMMIT, ((1, 2),)),))
    stored = mask_record(Link(base=COMMIT, start=COMMIT, head=COMMIT, rules="", thread=thread)).thread
    assert (stored.id, stored.seen[0].blob, token() in stored.seen[0].path) == (thread.id, COMMIT, False)


def test_masked_json_is_still_json():
    for seed in range(100):
        text, _, secrets = document(seed)
        masked = mask_text(json.dumps({"message": text, "keys": secrets[:2]}))
        assert len(json.loads(masked)["keys"]) == len(secrets[:2]), seed
        assert not any(secret in masked for secret in secrets), seed


def test_text_that_is_not_unicode_survives():
    assert re.sub(MASK, "§", mask_text(f"\udcff {token()} \ud800")) == "\udcff § \ud800"


def test_masking_needs_no_writable_cache(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file"))
    assert re.fullmatch(MASK, mask_text(token()))


@pytest.mark.parametrize(
    "path",
    [
        "docs/adr/ADR-0012-JWT.md",
        "lang/zh_CN/errors.php",
        "gokrazy/mkfs/mkfs.go",
        "lib/vtls/x509asn1.c",
        "Q3-OKR-KPI.xlsx",
    ],
)
def test_a_file_name_made_of_abbreviations_stays(path):
    text = f'--- a/{path}\n{path}:12: see `{path}`, or open("{path}").\n'
    assert mask_as_file(text) == text


def test_a_token_in_such_a_name_does_not():
    key = chars(24)
    assert key[8:] not in mask_text(f"docs/ADR-0012-{key}.md")
