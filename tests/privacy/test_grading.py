"""Masking is generous and blocking is sure, in many languages and formats."""

import base64
import hashlib
import json
import random
import string
import uuid

import pytest

from crossreview_hooks.privacy.policy import Effect, effect_of
from crossreview_hooks.privacy.scan import find_secrets
from tests.privacy.fakes import ALNUM, HEX, blocks, chars, masked, private_key, token, tokens
from tests.privacy.forms import BARE, TELLING

VALUES = [
    chars(24),
    chars(32, alphabet=HEX),
    chars(21) + "+/" + chars(20, 1) + "=",
    chars(9) + "&" + chars(5) + "!" + chars(6),
    chars(30, alphabet=string.ascii_lowercase + string.digits),
]
COMMIT = chars(40, alphabet=HEX)
DIGEST = chars(64, alphabet=HEX)
ID = str(uuid.UUID(chars(32, 3, HEX)))


def noise(size, seed=0):
    return base64.b64encode(random.Random(seed).randbytes(size)).decode()


def effects(content, path):
    data = content if isinstance(content, bytes) else content.encode()
    return {effect_of(hit, path) for hit in find_secrets(data)} - {Effect.NONE}


@pytest.mark.parametrize("form", TELLING.values(), ids=TELLING)
def test_a_value_that_its_name_or_place_gives_away_is_masked_exactly_and_blocks(form):
    for value in [*VALUES, COMMIT]:
        for text in (form + "\n", form.replace("\n", "\r\n") + "\r\n"):
            assert masked(text.replace("§", value)) == text, value
            assert blocks(text.replace("§", value)) == 1, value


@pytest.mark.parametrize("form", BARE.values(), ids=BARE)
def test_a_random_value_is_masked_whole_wherever_it_is_and_does_not_block(form):
    for value in [*VALUES, DIGEST, ID, chars(16), chars(32, alphabet=string.digits)]:
        text = f"first = 1\n{form}\n".replace("§", value)
        assert not any(value[start : start + 4] in masked(text) for start in range(len(value) - 3)), value
        assert blocks(text) == 0, value


@pytest.mark.parametrize("alphabet", [ALNUM, ALNUM + "-_", HEX, string.ascii_uppercase, ALNUM + "!@#$%^&*()+=,.;:?"])
def test_no_random_literal_gets_through(alphabet):
    for seed in range(200):
        value = chars(24, seed, alphabet)
        assert masked(f'x = call("{value}")\n') == 'x = call("§")\n', seed


def test_a_word_beside_a_random_value_does_not_hide_it():
    for seed in range(200):
        value = chars(24, seed, string.ascii_lowercase)
        assert value not in masked(f"git clone https://{value}@git.shop.io/shop.git\n"), seed


SPELLINGS = {
    "hex list": ("§ = {‡};", lambda key: ", ".join(f"0x{byte:02X}" for byte in key)),
    "Java": ("byte[] § = new byte[] {‡};", lambda key: ", ".join(str(byte - 128) for byte in key)),
    "Java with casts": ("byte[] § = {‡};", lambda key: ", ".join(f"(byte) 0x{byte:02x}" for byte in key)),
    "decimal list": ("const § = Uint8Array.from([‡]);", lambda key: ",".join(map(str, key))),
    "hex pairs": ('§ = "‡"', lambda key: key.hex(" ")),
    "escapes": ("§ = b'‡'", lambda key: "".join(f"\\x{byte:02x}" for byte in key)),
    "Python's own": ("§ = b'‡'", lambda key: repr(key + b"'\"")[2:-1]),
}


@pytest.mark.parametrize(("form", "spell"), SPELLINGS.values(), ids=SPELLINGS)
def test_a_key_that_is_spelt_as_bytes_is_masked_and_blocks_if_its_name_tells(form, spell):
    for name, count in (("k", 0), ("aes_key", 1)):
        text = f"first = 1\n{form}\n".replace("§", name)
        for seed in range(50):
            with_key = text.replace("‡", spell(random.Random(seed).randbytes(32)))
            assert (masked(with_key), blocks(with_key)) == (text.replace("‡", "§"), count), seed
    for table in (range(120, 152), sorted(random.Random(0).sample(range(256), 32))):
        assert "§" not in masked(f"first = 1\n{form}\n".replace("§", "k").replace("‡", spell(bytes(table))))


def each(form, between=""):
    return lambda text: between.join(form % ord(character) for character in text)


TEXT_SPELLINGS = {
    "decimal list": ("§ = bytes([‡])", each("%d", ", ")),
    "C, with its NUL": ("char §[] = {‡};", lambda text: each("0x%02x", ",\n  ")(text + "\0")),
    "hex pairs": ('§ = "‡"', each("%02x", " ")),
    "escapes": ('§ = "‡"', each("\\x%02x")),
    "Unicode escapes": ('§ = "‡"', each("\\u%04x")),
    "octal escapes": ('§ = "‡"', each("\\%03o")),
    "as in a URL": ('§ = "‡"', each("%%%02X")),
    "as in HTML": ('§ = "‡"', each("&#%d;")),
    "as in HTML, in hex": ('§ = "‡"', each("&#x%x;")),
    "only its prefix": ('§ = "‡"', lambda text: each("\\x%02x")(text[:4]) + text[4:]),
}


@pytest.mark.parametrize(("form", "spell"), TEXT_SPELLINGS.values(), ids=TEXT_SPELLINGS)
def test_text_that_is_spelt_as_numbers_is_judged_as_that_text(form, spell):
    cases = [
        ("k", token(), 1),
        ("github_token", token(), 1),
        ("k", tokens()["npm"], 1),
        ("api_key", chars(32), 1),
        ("password", "Tulip-" + "Garden-2042", 1),
        ("k", chars(32), 0),
    ]
    for name, value, count in cases:
        text = f"first = 1\n{form}\n".replace("§", name)
        with_value = text.replace("‡", spell(value))
        assert masked(with_value).replace("\n  §", "") == text.replace("‡", "§"), (name, value)
        assert blocks(with_value) == count, (name, value)
    assert "§" not in masked(form.replace("§", "k").replace("‡", spell("hello_and_welcome_to_the_shop")))


def in_groups(value):
    return " ".join(value[start : start + 4] for start in range(0, len(value), 4))


WORDS = "acid,actor,cable,eagle,fabric,galaxy,habit,jacket,ladder,napkin,oak,paddle"
SEED_PHRASE = WORDS.replace(",", " ")


@pytest.mark.parametrize(
    "value",
    [in_groups(chars(16, 0, string.ascii_lowercase)), in_groups(chars(24)), f"{chars(9)} {chars(10)}", SEED_PHRASE],
)
@pytest.mark.parametrize(
    "form",
    ['DB_PASSWORD = "§"', "mail.password=§", "mail:\n  password: §", 'smtp.login(user, "§")', "TOTP_SECRET: '§'"],
)
def test_spaces_hide_no_random_value(form, value):
    text = f"{form}\n".replace("§", value)
    assert (masked(text), blocks(text)) == (f"{form}\n", 1)


@pytest.mark.parametrize("value", ["$Falcon" + "Horse1991", "Maple.Rocket" + "9287", "!Maple" + "8750Rocket"])
@pytest.mark.parametrize(
    "form",
    [
        'DB_PASSWORD = "§"',
        "password: §",
        "db.password=§",
        'PASSWORD_BILLING = "§"',
        'user, password = "admin", "§"',
        "new Sequelize('shop', 'root', '§', {})",
        "INSERT INTO users (name, password) VALUES ('admin', '§');",
    ],
)
def test_a_chosen_password_does_not_pass_for_code(form, value):
    text = f"{form}\n".replace("§", value)
    assert (masked(text), blocks(text)) == (f"{form}\n", 1)


@pytest.mark.parametrize(
    "form",
    [
        'db_password: "§"',
        "db_password: §",
        'db_password = "§"',
        "DB_PASSWORD=§",
        'Db = "Server=db;Password=§;"',
        "mysql -p'§' shop",
        'kind: Secret\nstringData: {db: "§"}',
        "kind: Secret\nstringData:\n  db: §",
    ],
)
def test_a_chosen_password_does_not_pass_for_a_call_or_a_variable(form):
    for shape in ["~(2024)", "~[2024]", "~{2024}", "~(Garden)42", "$~_Garden42", "%~_Garden42", "~-Garden42"]:
        text = f"{form}\n".replace("§", shape.replace("~", "Tulip"))
        assert (masked(text), blocks(text)) == (f"{form}\n", 1), shape


@pytest.mark.parametrize(
    ("form", "value", "count"),
    [
        ("git clone https://§@github.com/shop/shop.git", COMMIT, 1),
        ("git+https://§:x-oauth-basic@github.com/shop/shop.git", COMMIT, 1),
        ("https://§@gem.fury.io/shop/", chars(24), 1),
        ("mvn -Dshop.login=§", COMMIT, 0),
        ('api_hash = "§"', chars(32, 0, HEX), 1),
        ("vault:\n  secret_id: §", ID, 1),
        ("secret_id: §", ID, 0),
        ('accounts: ["§"]', f"0x{DIGEST}", 1),
        ("curl -u §: https://sonar.shop.io", COMMIT, 1),
        ("composer config github-oauth.github.com §", COMMIT, 0),
        ("network_key:\n  - §", "\n  - ".join(map(str, hashlib.sha256().digest())), 0),
        ("uint32_t aes_key[] = {§};", ", ".join(f"0x{chars(8, seed, HEX)}" for seed in range(8)), 1),
        ('password = "§"', "Falcon|" + "Horse1991", 1),
        ("password: §", "Maple." + "Rocket7!", 1),
        ("password: §", "Maple Rocket 1991!", 0),
        ("password: §", "Maple" + "(42)", 1),
        ('password = "§"', "$uper" + "man", 1),
        ("'password' => '§',", "$Maple" + "_Rocket", 1),
        ("kind: Secret\nstringData:\n  database: §", "Orders" + "2024", 0),
        ("kind: Secret\nstringData:\n  db: §", "orders" + "2024", 0),
        ("mysql -p${PW:-§}", "Falcon" + "Rocket2012!", 1),
        ('psk="§"', "purple monkey dishwasher", 0),
        ("MNEMONIC=§", SEED_PHRASE, 1),
        ('restore("§")', SEED_PHRASE, 0),
        ("upload -p §", in_groups(chars(16, 0, string.ascii_lowercase)).replace(" ", "-"), 0),
        ("define('NONCE_SALT', '§');", f"{chars(30)}]; {chars(5)}<~ {chars(22)}", 0),
        ('GPG_PASSPHRASE = "§"', "Ladder Oak Kangaroo Jacket", 0),
        ("password: §", "ladder oak kangaroo jacket", 0),
        ("POSTGRES_PASSWORD: ${PG:-§}", "Falcon" + "Rocket2012!", 1),
        ("postgres://shop:${PG:-§}@db.shop.io/shop", "Falcon" + "Rocket2012!", 1),
    ],
)
def test_a_secret_that_looks_like_an_id_or_like_words_is_masked(form, value, count):
    text = f"first = 1\n{form}\n".replace("§", value)
    assert not any(word in masked(text) for word in value.split() if len(word) > 2)
    assert masked(text).startswith(f"first = 1\n{form.partition('§')[0]}§")
    assert blocks(text) == count


@pytest.mark.parametrize(
    ("names", "count"),
    [
        ("SITE_ADMIN_PASSWORD HMAC_SHA256_SECRET NEXT_AUTH_SECRET PAGE_ACCESS_TOKEN CSRF_SECRET_KEY HASH_SECRET", 1),
        ("PUSH_API_SECRET DEVICE_PASSWORD sync_password AZURE_DEVOPS_PAT DB_CREDS senha", 1),
        ("PASSWORD_ADMIN MYSQL_PASSWORD_ROOT API_KEY_WEATHER SECRET_JWT TOKEN_BOT", 1),
        ("NEXT_PUBLIC_DB_PASSWORD NEXT_PUBLIC_CLIENT_SECRET EXPO_PUBLIC_DB_PASS PUBLIC_API_SECRET VITE_DB_PWD", 1),
        ("NEXT_PUBLIC_API_KEY PUBLIC_TOKEN ADMIN_PUBLIC_KEY secret_public_key", 0),
        ("nextPageToken csrf_token DEVICE_TOKEN hashed_password SHA256_PASSWORD RECAPTCHA_KEY", 0),
        ("API_KEY_ID password_salt SECRET_VERSION token_address API_KEY_SHA256 password_encrypted", 0),
    ],
)
def test_the_word_that_a_name_is_about_decides(names, count):
    for name in names.split():
        assert blocks(f'{name} = "{chars(32)}"\n') == count, name


@pytest.mark.parametrize(
    "line",
    [
        "'password' => 'required|string|min:8|confirmed',",
        "'password' => ['required', 'min:12', 'regex:/[A-Z]/'],",
        'Password string `json:"password" validate:"required,min=8,max=72"`',
        r'PASSWORD_PATTERN = "^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w!@#$%^&*]{8,}$"',
        r"password: /^(?=.*\d)(?=.*[a-z]).{8,}$/,",
        r'pattern = "^\+?[1-9]\d{1,14}$|^\(\d{3}\)\s?\d{3}-\d{4}$"',
        "forgotPassword: 'auth/forgot-password-v2',",
        "password: '/account/:id/password2',",
        "token: 'api/v2/oauth2/token',",
        '"wrongPassword": "Ungültig!",',
        '"password": "Contraseña",',
        '"invalidPassword": "Incorrect!",',
        "password: varchar(255),",
        "password: String(100)",
        "    psk: Option<&[u8]>)",
        '"password": "Varchar(2000)",',
        "password = Faker(12)",
        "password = fields[12]",
        "PASSWORD=Random(20)",
        'password: "$(Build42)"',
        'password = "Tulip{0}42"',
        'PASSWORD="$answer"',
        'val password = "$answer"',
        'password = "$MY_ANSWER"',
        "GAME_KEYS = [81, 87, 37, 69, 82, 65, 38, 83, 68, 70, 90, 39, 88, 67, 86, 49, 40, 50, 51, 52, 74, 75]",
        "temperatures = [72, 75, 61, 88, 93, 64, 70, 59, 81, 96, 66, 77, 62, 90, 58, 84, 69, 73]",
        "password: !Ref DbPassword",
        "password: *default_password",
        'passwordAlgorithm = "PBKDF2WithHmacSHA256"',
        f"- uses: actions/checkout@{COMMIT} # v4",
        f"rev: {COMMIT}",
        f'source = "git+https://github.com/shop/lib#{COMMIT}"',
        f"FROM python:3.12-slim@sha256:{DIGEST}",
        f'checksum = "{DIGEST}"',
        f'<script integrity="sha384-{noise(48)}"></script>',
        f'tenantId = "{ID}"',
        f'NAMESPACE = uuid.UUID("{ID}")',
        "AbstractSingletonProxyFactoryBean xmlHttpRequest = getOAuth2AuthorizedClientV2(x509Cert);",
        "__m256i v = _mm256_cvtepu8_epi32(_mm_loadl_epi64(p)); sqlite3_bind_int64(stmt, 1, 0x9E3779B97F4A7C15);",
        "ssl_ciphers ECDHE-ECDSA-AES256-GCM-SHA384:ECDHE-RSA-CHACHA20-POLY1305;",
        "ssl_ciphers HIGH:!aNULL:!MD5:!PSK:!RC4:!3DES;",
        "padding: 1rem 2rem 3rem 4rem; // keys that they have been using, key1 key2 key3 key4",
        "ORDER = [58, 50, 42, 34, 26, 18, 10, 2, 60, 52, 44, 36, 28, 20, 12, 4]",
        "password: the one that is used to log in",
        '"client_secret": "Asiakas salaisuus",',
        "password = Encoding.UTF32",
        'password = "$dbPassword2024"',
        "$user->authenticate($request, $_POST['u2f_auth_data']);",
        '"generate-password": "workspace:^1.7.1",',
        r"login.password=Contrase\u00f1a",
        "| User | Password |\n|---|---|\n| root | required |",
        'import "k8s.io/apimachinery/pkg/apis/meta/v1beta1" // x86_64-unknown-linux-gnu',
        'format = "%Y-%m-%dT%H:%M:%S.%fZ" or "yyyyMMdd\'T\'HHmmssZ"',
        f'ALPHABET = "{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}+/"',
        r'"greeting": "\u041f\u0440\u0438\u0432\u0435\u0442\u0441\u0442\u0432\u0438\u0435"',
        "z+=((w&(x^y))^y)+blk(i)+0x5A827999+rol(v,5); pi = 3.14159265358979323846264338327950288",
        "MAX = 18446744073709551615",
        '<div class="md:w-1/2 lg:grid-cols-[1fr_2fr] hover:bg-[#1da1f2]">',
        "mysql -u shop -p orders && mkdir -p build2 && docker run -p 3306:3306 mysql",
        'class Migration: dependencies = [("shop", "0042_auto_20240101_1200")]; revision = "3f9a1c2b7d4e"',
    ],
)
def test_what_a_reviewer_needs_to_read_is_left_alone(line):
    assert masked(f"first = 1\n{line}\n") == f"first = 1\n{line}\n"


def supabase_key(role):
    claims = base64.urlsafe_b64encode(json.dumps({"iss": "supabase", "role": role}).encode()).decode().rstrip("=")
    return f"eyJ{chars(33)}.{claims}.{chars(43)}"


@pytest.mark.parametrize(
    "text",
    [
        f"kind: SealedSecret\nspec:\n  encryptedData:\n    password: Ag{noise(540)}",
        f"spec:\n  encryptedData:\n    user: x\n    token: {noise(96)}",
        f'"db_password": "ENC[AES256_GCM,data:{noise(20)},iv:{noise(32, 2)},tag:{noise(16, 3)},type:str]"',
        f"kind: Secret\nstringData:\n  password: ENC[AES256_GCM,data:{noise(20)},iv:{noise(32, 2)},type:str]",
        f"db_password: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  {chars(80, 0, HEX)}\n  {chars(80, 1, HEX)}",
        f"db_password: >\n  ENC[PKCS7,{noise(90)}\n  {noise(45)}]",
        f"spring.datasource.password=ENC({noise(32)})",
        f"password: '{{cipher}}{DIGEST}'",
        f'DB_PASSWORD="encrypted:{noise(90)}"',
        f'"password": "EJ[1:{noise(32)}:{noise(24)}:{noise(40)}]"',
        f"deploy:\n  api_key:\n    secure: {noise(256)}",
        f"config:\n  shop:dbPassword:\n    secure: AAABA{noise(45)}",
        f'password = "AQICAHh{noise(120)}"',
        f"<password>{{{noise(48)}}}</password>",
        f'api_key = "vault:v1:{noise(48)}"',
        f"password: $2b$12${chars(53)}",
        f"password: $6${chars(16)}${chars(86)}",
        f'htpasswd: "ops:$apr1${chars(8)}${chars(22)}"',
        f"CREATE USER a IDENTIFIED BY PASSWORD '*{COMMIT.upper()}';",
        f"password: SCRAM-SHA-256$4096:{noise(16)}${noise(32)}:{noise(32, 1)}",
        f"password: md5{chars(32, 0, HEX)}",
        f"password: grub.pbkdf2.sha512.10000.{DIGEST.upper()}",
        f"pass: $S$E{chars(51)}",
        f'enable_password = "$2${chars(32)}${chars(52)}";',
        f"signingkey = {COMMIT.upper()}",
        f"github.com/netlify/commons v0.7.7 h1:{chars(43)}=",
        f"{chars(64)}\n{chars(3)}/EAAA{chars(60)}\n{chars(64, 1)}",
        'x("Password:"),A?C.createElement("code",null," ****** "):C.createElement(p,{tablet:10,desktop:10},C.x("a"))',
        'render_pass = "x264-fast1"\nstyle = {password: "col-md-6"}',
        '"model": "Feitian ePass FIDO2-NFC"',
        f"-----BEGIN CERTIFICATE-----\nMII{chars(4)}/EAAA{chars(60)}\n",
        'set password_string "(N|n)ew.* (P|p)assword.*"',
        f'password_hash = "{DIGEST}"',
        f'apiKey: "AIzaSy{chars(33)}",\nauthDomain: "shop.firebaseapp.com",',
        f'"api_key": [{{"current_key": "AIzaSy{chars(33)}"}}]',
        f"<key>API_KEY</key>\n<string>AIzaSy{chars(33)}</string>\n<key>GCM_SENDER_ID</key>",
        f'<script src="https://maps.googleapis.com/maps/api/js?key=AIzaSy{chars(33)}">',
        f'posthog.init("phc_{chars(43)}");',
        f'const STRIPE_KEY = "pk_live_{chars(48)}";',
        f'mapboxgl.accessToken = "pk.eyJ{chars(57)}.{chars(22)}";',
        f'SUPABASE_KEY = "{supabase_key("anon")}"',
        f'NEXT_PUBLIC_SHOP_SEARCH_API_KEY="{chars(32)}"',
        f'VITE_ANALYTICS_TOKEN="{chars(32)}"',
        f'RECAPTCHA_SITE_KEY = "6L{chars(38)}"',
        f'algolia: {{\n  appId: "{chars(10).upper()}",\n  apiKey: "{chars(32, 0, HEX)}",\n  indexName: "shop",\n}}',
        f'datadogRum.init({{ clientToken: "pub{chars(32, 0, HEX)}" }});',
        f'dsn: "https://{chars(32, 0, HEX)}@o1.ingest.sentry.io/7"',
        f'SENTRY_KEY = "https://{chars(32, 0, HEX)}@o1.ingest.sentry.io/7"',
        f'deploy_key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{chars(43)} ops"',
        f'JWT_PUBLIC_KEY = "{noise(64)}"',
        f'PublicKeyToken={chars(16, 0, HEX)}"',
        f'client_id = "{chars(32)}"',
        f'auth: {{\n  clientId: "{chars(32)}",\n}}',
        f'"js-tokens": {{\n  "integrity": "sha1-{noise(20)}"\n}}',
        f'cache_key = "{chars(32)}"',
        f"https://s3.shop.io/a.png?X-Amz-Credential={tokens()['aws id']}%2F20310101",
        f'/**\n * client.setToken("{chars(32)}")\n */',
        f'// For example:\n//   token = "{chars(32)}"',
        f"- name: DB_PASSWORD\n  valueFrom: {{}}\n- name: BUILD\n  value: {chars(24)}",
        f'variable "db_password" {{}}\nvariable "build" {{\n  default = "{chars(24)}"\n}}',
        f'[{{"name": "DB_PASSWORD"}}, {{"name": "BUILD", "value": "{chars(24)}"}}]',
        f"kind: ConfigMap\ndata:\n  build: {chars(24)}\n---\nkind: Secret\ndata:\n  username: YWRtaW4=",
        "kind: Secret\ndata:\n  password: Y2hhbmdlbWU=",
        "kind: Secret\ndata:\n  alerts.yaml: " + base64.b64encode(b"global:\n  resolve_timeout: 5m\n").decode(),
        f'"password": "@Microsoft.KeyVault(SecretUri=https://shop.vault.azure.net/secrets/db/{chars(32, 0, HEX)})"',
        "password: projects/1042/secrets/db/versions/3",
        f"password: |\n  -----BEGIN PGP MESSAGE-----\n\n  {noise(48)}\n  -----END PGP MESSAGE-----",
        "password: '#login-password2'",
        'Site_Answer42=$(ask)\nPASSWORD="$Site_Answer42"',
        "input[type=password]:disabled+label{color:red}",
        '"password": "パスワードはA1から8文字以上"',
    ],
)
def test_what_is_meant_to_be_committed_does_not_block(text):
    assert blocks(text + "\n", "deploy/app.conf") == 0


@pytest.mark.parametrize(
    "text",
    [
        f'GEMINI_API_KEY = "AIzaSy{chars(33)}"\nimport firebase_admin',
        f'client = Client("AIzaSy{chars(33)}")',
        f'SUPABASE_KEY = "{supabase_key("service_role")}"',
        f'ALGOLIA_ADMIN_KEY = "{chars(32, 0, HEX)}"',
        f"NEXT_PUBLIC_GITHUB={token()}",
        f'# password = "{chars(24)}"',
        f"kind: Secret\ndata:\n  signing: {noise(32)}",
        f"kind: Secret\ndata:\n  password: {base64.b64encode(b'Wint' + b'er2031!go').decode()}",
        f'{{"auths": {{"shop.io": {{"auth": "{base64.b64encode(f"ops:{chars(20)}".encode()).decode()}"}}}}}}',
        f'{{"kty": "EC", "x": "{chars(43, 1)}", "d": "{chars(43)}"}}',
    ],
)
def test_what_only_resembles_those_blocks(text):
    assert blocks(text + "\n", "deploy/app.conf") == 1


@pytest.mark.parametrize("word", ["mock", "test", "example", "your", "TODO", "xxxx", "dummy", "123456", "asdf"])
def test_a_word_among_random_characters_makes_no_placeholder(word):
    assert blocks(f"password: {chars(28)}{word}{chars(28, 1)}\n") == 1
    assert blocks(f"api_key: {chars(14)}{word}{chars(14, 1)}\n") == 1
    assert blocks(f"x = 'ghp_{chars(16)}{word}{chars(16, 1)}'\n") == 1


@pytest.mark.parametrize("value", [f"test-{chars(24)}", "your_api_key_goes_here_1", "0123456789abcdef" * 2])
def test_a_value_that_says_it_is_made_up_does_not_block(value):
    assert blocks(f"api_key: {value}\n") == 0


JAVA_STORE = b"\xfe\xed\xfe\xed\0\0\0\2"
JAVA_KEY = b"\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01" + hashlib.sha512().digest()


@pytest.mark.parametrize(
    ("path", "content", "expected"),
    [
        ("config/master.key", chars(32, 0, HEX), True),
        ("config/credentials/production.key", chars(32, 0, HEX) + "\r\n", True),
        ("secrets/db", "Wint" + "er2031!go\n", True),
        ("deploy/token.txt", COMMIT + "\n", True),
        ("deploy/keypair.json", str(list(hashlib.sha512().digest())), True),
        ("deploy/prod", chars(40) + "\n", True),
        ("deploy/prod.txt", ("\ufeff" + chars(40) + "\r\n").encode("utf-16-le"), True),
        (".vault_pass", "correcthorse\n", True),
        ("session.key", hashlib.sha256().digest(), True),
        ("release.jks", JAVA_STORE + JAVA_KEY, True),
        ("release.p12", b"\x30\x82\x09\x00\x02\x01\x03\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02", True),
        ("truststore.jks", JAVA_STORE + hashlib.sha512().digest(), False),
        ("debug.keystore", JAVA_STORE + b"androiddebugkey" + JAVA_KEY, False),
        ("REVISION", COMMIT + "\n", False),
        ("dist/shop.tar.gz.sha256", DIGEST + "\n", False),
        ("config/credentials.yml.enc", f"{noise(300)}--{noise(12)}--{noise(16)}", False),
        ("keys/signing.pub", noise(32) + "\n", False),
        (".python-version", "pypy3.10-7.3.15\n", False),
    ],
)
def test_a_file_that_is_nothing_but_a_credential_blocks(path, content, expected):
    assert (Effect.BLOCK in effects(content, path)) == expected


@pytest.mark.parametrize(
    "path", ["tests/keys/rsa.pem", "src/test/java/JwtTest.java", "auth_test.go", "smoketest/a.key", "docs/usage.rst"]
)
@pytest.mark.parametrize("text", [private_key(), f'x = "{tokens()["jwt"]}"', f'client_secret = "{chars(32)}"'])
def test_a_key_or_token_made_for_a_test_or_an_example_is_a_note(path, text):
    assert effects(text, path) == {Effect.NOTE}
    assert effects(text, "src/latest/auth.py") == {Effect.BLOCK}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (
            "src/main/java/com/example/demo/Db.java services/docs-api/db.py backtest/live.py src/BackTest/Db.cs",
            Effect.BLOCK,
        ),
        (
            ".do/app.spec.yaml src/lang/server.py infra/seed-node.yml sample-tracker/db.py app/vendor/db.py",
            Effect.BLOCK,
        ),
        (
            "src/test/java/com/shop/Db.java examples/a/src/main/java/shop/Db.java api-docs/a.html db.spec.ts",
            Effect.NOTE,
        ),
        ("lang/de/auth.php res/values-de/strings.xml messages_es.properties api/openapi.yaml db/seeds.rb", Effect.NOTE),
        ("mock-server/db.py sample_config.py Shop.Tests/Db.cs CallbackTest.java vendor/acme/mail/db.php", Effect.NOTE),
    ],
)
def test_a_path_is_for_show_only_if_it_says_so(paths, expected):
    for path in paths.split():
        assert effects(f'client_secret = "{chars(32)}"', path) == {expected}, path


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("docs/deploy/server.key api-docs/key.pem examples/id_rsa docs/examples/ssh/id_ed25519", Effect.BLOCK),
        ("README.md docs/usage.rst examples/tls/server.key docs/examples/key.pem docs/example.key", Effect.NOTE),
        ("tests/id_rsa examples/tests/id_rsa tests/docs/server.key vendor/acme/ssh/docs/id_rsa", Effect.NOTE),
    ],
)
def test_a_key_file_blocks_where_no_manual_or_example_would_need_it(paths, expected):
    for path in paths.split():
        assert effects(private_key(), path) == {expected}, path


@pytest.mark.parametrize("path", ["yarn.lock", "site.css", "app.min.js"])
def test_in_a_generated_file_a_name_blocks_only_what_would_block_in_a_test(path):
    assert effects(f'api_key = "{chars(32)}"', path) == {Effect.BLOCK}
    assert effects(f'token = "{chars(32)}"', path) == set()


@pytest.mark.parametrize("password", ["Summer" + "2024!", "Tulip-" + "Garden42", "Summer" + "(2024)"])
def test_a_chosen_password_never_blocks_in_a_test(password):
    assert effects(f'db_password = "{password}"', "tests/test_shop.py") <= {Effect.NOTE}


@pytest.mark.parametrize(
    "text",
    [token(), f'API_KEY = "{chars(32)}"', f"DB_PASSWORD={chars(24)}", f"mysql://shop:{chars(14)}@db.shop.io/shop"],
)
def test_what_a_service_issued_blocks_even_in_tests_and_docs(text):
    assert effects(text, "tests/test_shop.py") == effects(text, "README.md") == {Effect.BLOCK}
