import pytest

from pps_sync.formats.credentials import MASK, mask_credentials

FILLER = "a1B2c3D4" * 5
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        *(("use {} now", start + FILLER) for start in ("sk-ant-", "ghp_", "xoxb-", "hf_", "AIza")),
        *(("use {} now", start + FILLER) for start in ("glpat-", "pypi-AgE" + FILLER, "sk_live_")),
        *(("id {}.", start + "A1" * 8) for start in ("AKIA", "ASIA")),
        *((name + "={}", "tulip") for name in ("Secret", "API-KEY", "auth_token", "passphrase")),
        ("token {} ok", ".".join(["eyJ" + FILLER] * 3)),
        ("key:\n{}\nthanks", f"{BEGIN}\n{FILLER}\nab==\n{END}"),
        ("cut off: {} and so on", f"{BEGIN}\n{FILLER}"),
        ("postgres://wick:{}@db.example/x", "tulip"),
        ("DB_PASSWORD={} make", "tulip"),
        ('"password": "{}",', "two words"),
        ("password: {}", "tulip42"),
        ("Authorization: Bearer {}", FILLER),
    ],
)
def test_a_pasted_credential_is_masked_and_the_rest_stays(around, secret):
    masked = mask_credentials(around.format(secret))
    assert masked == around.format(MASK) == mask_credentials(masked)


@pytest.mark.parametrize(
    "text",
    [
        "The password: required, they said",
        "password = read_password()",
        "connect(password=password, api_key=os.environ['KEY'])",
        "PASSWORD=$FROM_VAULT",
        "if password == other",
        "https://db.example:8080/a@b and sk-learn-is-a-library-for-models",
        "commit " + "0123abcd" * 5,
    ],
)
def test_prose_and_code_are_left_alone(text):
    assert mask_credentials(text) == text


@pytest.mark.parametrize("unit", ["eyJ", "sk-", "://a:", BEGIN + " ", "secret ", "a"])
def test_a_huge_paste_of_near_misses_comes_back_whole(unit):
    text = unit * (300_000 // len(unit))
    assert mask_credentials(text) == text
