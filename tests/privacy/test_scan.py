import base64
import json

import pytest

from crossreview_hooks.privacy.scan import apply_masks, find_masks
from tests.privacy.fakes import HEX, blocks, chars, key_lines, masked, private_key, token, tokens

PASSWORD = "Wint" + "er2031!go"


@pytest.mark.parametrize("vendor", [vendor for vendor in tokens() if vendor != "jwt"])
def test_a_vendors_token_blocks_once_even_in_docs(vendor):
    for seed in range(20):
        text = f"Use `{tokens(seed)[vendor]}` here.\n"
        assert (masked(text), blocks(text, "docs/guide.md")) == ("Use `§` here.\n", 1)


@pytest.mark.parametrize("value", [chars(18), PASSWORD])
@pytest.mark.parametrize(
    "form",
    [
        'db_password = "§"',
        "dbPassword: '§',",
        'password: str = "§"',
        'const DB_PASS: &str = "§";',
        'password := "§"',
        "'password' => '§',",
        '{"password":"§","user":"bob"}',
        '"{\\"password\\": \\"§\\"}"',
        'config["PASSWORD"] = b"§"',
        'password = """§"""',
        'PASSWORD = (\n    "§"\n)',
        'connect(user="bob", passwd="§")',
        'os.getenv("DB_PASSWORD", "§")',
        'process.env.DB_PASSWORD || "§"',
        'source.setPassword("§");',
        'if password == "§":',
        "DB_PASSWORD=§",
        "export DB_PASSWORD=§ # production",
        "ENV DB_PASSWORD §",
        "  - POSTGRES_PASSWORD=§",
        "  password: §",
        "password = §",
        "spring.datasource.password=§",
        "${DB_PASSWORD:-§}",
        "- name: DB_PASSWORD\n  value: §",
        "<password>§</password>",
        '<add key="DbPassword" value="§" />',
        '"Server=db;User Id=sa;Password=§;Encrypt=true"',
        "mysql --password=§ shop",
        "CREATE USER bob IDENTIFIED BY '§';",
        "ALTER ROLE bob PASSWORD '§';",
        'url = "postgres://shop:§@db.shop.io:5432/shop"',
        "mongodb+srv://shop:§@cluster0.mongodb.net/shop",
        "curl -u bob:§ https://shop.io",
    ],
)
def test_a_password_is_masked_and_its_name_is_not(form, value):
    for ending in ("", "\n", "\r\n"):
        text = (form + ending).replace("§", value)
        assert masked(text) == form + ending
        assert blocks(text) == 1


@pytest.mark.parametrize("value", [chars(32, alphabet=HEX), chars(40), chars(20) + "+/" + chars(21) + "="])
@pytest.mark.parametrize(
    "form",
    [
        'api_key = "§"',
        'APIKey = "§"',
        "SECRET_KEY = '§'",
        "AWS_SECRET_ACCESS_KEY=§",
        "client_secret: §",
        "client_secret: >-\n  §",
        '{"X-Api-Key": "§"}',
        "Authorization: Bearer §",
        "https://shop.io/orders?access_token=§&page=2",
        "//registry.shop.io/:_authToken=§",
    ],
)
def test_a_random_key_blocks(form, value):
    text = f"{form}\n".replace("§", value)
    assert (masked(text), blocks(text)) == (f"{form}\n", 1)


@pytest.mark.parametrize(
    "line",
    [
        "password = get_password(user)",
        "password = self.settings.db_password",
        'password = os.environ["DB_PASSWORD"]',
        "connect(password=password, token=token2)",
        "password: str",
        "  password: string;",
        "password: ${{ secrets.DB_PASSWORD }}",
        "DB_PASSWORD=${DB_PASSWORD}",
        "DB_PASSWORD=$OTHER",
        "DB_PASSWORD=\nDB_USER=shop_admin_2",
        'password = "<your password>"',
        'password = f"{prefix}"',
        'PASSWORD_FIELD = "password"',
        'API_KEY = "SHOP_API_KEY"',
        'password: "Enter your password"',
        'print("password: " + name + " was refused")',
        'token_url = "https://shop.io/oauth2/token"',
        'private_key = "/etc/shop/key.pem"',
        '"parse-passwd": "^1.0.0"',
        "RequirePassword::class",
        'password: format!("user{number}"),',
        'Plugin::Sha256Password => "sha256_password",',
        """'<input name="_token" value="'.csrf_token().'">'""",
        "entered = input()\npassword = entered",
        "postgres://shop:${PASSWORD}@db/shop",
        f'sha256 = "{chars(64, alphabet=HEX)}"',
        'HEADER = "-----BEGIN PRIVATE KEY-----"\nwrite_the_encoded_body(stream)\nFOOTER = "-----END PRIVATE KEY-----"',
    ],
)
def test_code_that_only_speaks_of_secrets_is_left_alone(line):
    assert masked(line + "\n") == line + "\n"


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ('password = "§"', "hunter2"),
        ('password = "§"', "changeme123"),
        ('password = "§"', "P@ssw0rd"),
        ('password = "§"', "horse battery staple correct"),
        ("POSTGRES_PASSWORD: §", "letmein"),
        ("postgres://postgres:§@localhost/postgres", "postgres"),
        ('api_key = "§"', "test-key-12345"),
        ('SECRET_KEY = "§"', "correcthorsebattery"),
        ("\ufeffpassword: §\r", "letmein"),
        ("§", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("§", "ghp_" + "x" * 36),
    ],
)
def test_a_placeholder_or_weak_value_is_masked_without_blocking(form, value):
    text = form.replace("§", value)
    assert (masked(text), blocks(text)) == (form, 0)


@pytest.mark.parametrize(
    ("path", "chosen", "weak"),
    [("shop/db.py", 1, 0), (".env", 1, 1), (".env.example", 0, 0), ("tests/db.py", 0, 0), ("README.md", 0, 0)],
)
def test_the_kind_of_file_decides_for_a_chosen_password(path, chosen, weak):
    assert (blocks(f"DB_PASSWORD={PASSWORD}\n", path), blocks("DB_PASSWORD=hunter2\n", path)) == (chosen, weak)


@pytest.mark.parametrize("kind", ["RSA ", "", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize(
    "wrap",
    [
        str,
        lambda key: key.replace("\n", "\r\n"),
        lambda key: json.dumps({"private_key": key}),
        lambda key: "key: |\n" + "".join(f"  {line}\n" for line in key.splitlines()),
        lambda key: " +\n".join(f'"{line}\\n"' for line in key.splitlines()),
        lambda key: "".join(f'out.append("{line}");\n' for line in key.splitlines()),
        lambda key: key.partition("-----END")[0],
    ],
)
def test_a_private_key_loses_its_body_and_nothing_else(kind, wrap):
    text = expected = wrap(private_key(kind=kind))
    for line in key_lines():
        expected = expected.replace(line, "§")
    assert (masked(text), blocks(text)) == (expected, 1)


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
@pytest.mark.parametrize("secret", [token(), tokens()["npm"], private_key(), f"db_password={chars(18)}\n"])
def test_base64_hides_nothing(encode, secret):
    encoded = encode(secret.encode()).decode().strip()
    text = f"data: {encoded}\nname: shop\n"
    assert masked(text) == "data: " + "§\n" * len(encoded.splitlines()) + "name: shop\n"
    assert blocks(text) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be", "cp1251"])
def test_the_mask_is_written_in_the_files_encoding(encoding):
    text = f'# Пароль\r\nx = "{token()}"\r\nDB_PASSWORD={PASSWORD}\r\n{private_key()}'
    data = text.encode(encoding)
    assert (
        apply_masks(data, find_masks(data)).decode(encoding)
        == apply_masks(text.encode(), find_masks(text.encode())).decode()
    )


@pytest.mark.parametrize(
    "data", [b"\x89PNG\0\0%s\0more" % token().encode(), b"a=1\n" + f"{token()}\r\n".encode("utf-16-le")]
)
def test_binary_and_mixed_content_is_scanned(data):
    hits = find_masks(data)
    assert len(hits) == 1
    assert token().encode() not in apply_masks(data, hits).replace(b"\0", b"")


@pytest.mark.parametrize("form", ['password = "§"', "DB_PASSWORD=§", "password: §", "mysql://shop:§@db.shop.io/shop"])
@pytest.mark.parametrize("shape", ["$%s%s", "%s(%s)", "%s<%s", "%s/%s", "%s${%s", "%s;%s"])
def test_punctuation_does_not_pass_a_generated_password_off_as_code(form, shape):
    assert masked(form.replace("§", shape % (chars(9), chars(11)))) == form


def test_a_value_found_once_is_masked_throughout():
    text = f'password = "{PASSWORD}"\nlogin("bob", "{PASSWORD}")  # {PASSWORD}\n'
    assert (masked(text), blocks(text)) == ('password = "§"\nlogin("bob", "§")  # §\n', 1)


def test_a_password_that_is_a_word_spares_the_identifiers():
    assert masked('password = "admin"\nadmin.login("admin")\n') == 'password = "§"\nadmin.login("§")\n'


def test_hundreds_of_values_are_masked_throughout():
    text = "".join(f'password = "{chars(14, seed)}"\n# was {chars(14, seed)}\n' for seed in range(400))
    assert masked(text) == 'password = "§"\n# was §\n' * 400


def test_the_second_half_of_an_aws_pair_is_masked():
    assert masked(f"{tokens()['aws id']},{chars(40)}\n") == "§,§\n"


@pytest.mark.parametrize(
    ("form", "count"),
    [
        ('x = "§"  # gitleaks:allow\n', 0),
        ('x = "§"  // pragma: allowlist secret\r\n', 0),
        ('# pragma: allowlist nextline secret\nx = "§"\n', 0),
        ('# pragma: allowlist nextline secret\n\nx = "§"\n', 1),
        ('# gitleaks:allow\nx = "§"\n# gitleaks:allow\n', 1),
        ('x = "§"  # gitleaks:allow\ny = "§"\n', 1),
    ],
)
def test_an_allow_comment_clears_its_line_which_stays_masked(form, count):
    text = form.replace("§", token())
    assert (masked(text), blocks(text)) == (form, count)


def test_an_allow_comment_on_a_private_keys_first_or_last_line_clears_it():
    key = private_key().strip()
    assert blocks(f'# pragma: allowlist nextline secret\nKEY = """{key}"""\n') == 0
    assert blocks(f'KEY = """{key}"""  # gitleaks:allow\n') == 0
