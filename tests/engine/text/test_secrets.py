import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsys.text.secrets import Redactor, redact
from memsys.tokens import new_secret

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "a1B2c3D4e5" * 4
PEM = "PRIVATE " + "KEY-----"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("key {} is old", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("use {}.", f"ghp_{RANDOM}"),
        ("use {}", f"sk-ant-api03-{RANDOM}"),
        ("use {}", f"sk-{RANDOM}"),
        ("use {}", f"xoxb-123456-{RANDOM}"),
        ("use {}", f"sk_live_{RANDOM}"),
        pytest.param("use {}", new_secret(), id="a token of ours"),
        ("cookie {}", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("postgres://app:{}@db:5432/x", "hunter"),
        ("redis://:{}@db", "p@ss1"),
        ("-H 'Authorization: Bearer {}'", "abcdefghijkl"),
        ("DB_PASSWORD={} make run", "swordfish"),
        ('{{"password": "{}"}}', "correct horse"),
        ("api_key: {}", "k9f8a7s6d5"),
        ("AWS_SECRET_ACCESS_KEY = {}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("The staging password is {}.", "hunter22"),
        ("token: password={}", "swordfish"),
        ("DB_PASS={}", "swordfish"),
        ("DB_PASSWORD={}", "my_db_password"),
        ("POSTGRES_PASSWORD: {}", "supersecret"),
        ("SECRET_KEY_BASE={}", RANDOM),
        ("OPENAI_KEY={}", RANDOM),
        ("AWS_SECRET_ACCESS_KEY={}", f"/{RANDOM}"),
        (r"{{\"password\": \"{}\"}}", "swordfish"),
        ("the password is: {}", "hunter22"),
        ('password="{}"', "Summer(2024)!"),
        ('password="{}"', "%Xk29fjq0"),
        ("CREATE ROLE app WITH PASSWORD '{}'", "swordfish"),
        ("login --password {}", "swordfish"),
        ("curl -s -u app:{} localhost", "swordfish"),
        ("- name: DB_PASSWORD\n  value: {}", "swordfish"),
        ('{{"name": "DB_PASSWORD",\n  "value": "{}"}}', "swordfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("deploy --token {}", RANDOM),
        (f"-----BEGIN RSA {PEM}\n{{}}\n-----END RSA {PEM}\nafter", RANDOM),
        (f"-----BEGIN {PEM}\n{{}}\nand it was cut short", RANDOM),
    ],
)
def test_a_secret_goes_and_its_surroundings_stay(template, secret):
    text = f"start {template.format(secret)} end"
    redacted = redact(text)
    assert secret not in redacted and "[REDACTED:" in redacted
    assert redacted.startswith("start ") and redacted.endswith(" end")
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "The API key is read from SERVICE_API_KEY.",
        "password = os.environ['DB_PASSWORD']",
        "PASSWORD=$DB_PASSWORD and token=${TOKEN}",
        "def login(password: str, token: Token | None)",
        "max_token=4096 and secret: true",
        "The password is argon2-hashed; the token is short-lived.",
        "Secret: team-auth holds the token",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "http://localhost:8080/@vite/client and git@example.com:a/b",
        "postgres://app:${PASSWORD}@db/x",
        "Authorization: Bearer YOUR_TOKEN",
        "pip install sk-learn-extra-tools-for-everyone",
        "connect(password=db_password, api_key=settings.s3_key)",
        "const token = refreshTokenResponse; token = oauth2_token",
        "fn f(password: &str, token: *oauth2.Token, private_key: Ed25519PrivateKey)",
        'secret: k8s-db-secret and {"password": "required"}',
        "uses: docker://alpine:3.19@sha256:abc",
        "CACHE_KEY=users_v2 and the --password flag is optional",
        "private_key: /etc/ssl/key.pem",
    ],
)
def test_talk_about_secrets_is_left_alone(text):
    assert redact(text) == text


def test_a_value_is_secret_by_its_key_at_any_depth():
    redactor = Redactor()
    clean = redactor.json({"db": [{"password": "swordfish", "port": 1, "user": "app"}]})
    assert clean == {"db": [{"password": "[REDACTED:credential]", "port": 1, "user": "app"}]}
    assert redactor.found == ["credential"]


@pytest.mark.parametrize(
    "unit",
    [
        "token=",
        "password ",
        "://a:",
        "eyJ",
        "sk-",
        "curl ",
        'token="',
        "bearer ",
        f"-----BEGIN {PEM}",
    ],
)
def test_a_megabyte_of_near_misses_finishes(unit):
    assert redact(unit * (1_000_000 // len(unit)) + "\nend").endswith("end")


@given(st.text(), st.text())
def test_a_known_shape_goes_wherever_it_stands(before, after):
    assert RANDOM not in redact(f"{before} ghp_{RANDOM} {after}")
