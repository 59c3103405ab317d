import pytest
from secret_shapes import SHAPES, filled, made_up

from pps_sync.formats.credentials import MASK, mask_command, mask_credentials
from pps_sync.formats.privacy import Passwords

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
        ("My password is {}", "swordfish"),
        ("My passcode is {}", "41-skua"),
        *(("DB_PASSWORD={}", one) for one in ("Spring", "topsecret", "1990-05-17", "sha1low9")),
        ("the password for the harbour db is {}, try it", "x7!kq"),
        ('The passphrase is "{}".', "correct horse battery"),
        ("I changed the password to `{}`", "tulip"),
        ("password is now {} and the user is kim", "tulip"),
        ("The password is {} so be careful", "S3cret-pier"),
        ("try {} now", "sk-" + f"sp-{FILLER}.{FILLER}"),
        ("mongodb://kim:{}@db.example.net/x?by=kim@example.org", "P4ss@w/rd"),
        ("DB_PASSWORD={}\nDEBUG=1", "Tr0ub&dor3"),
        ("APP_KEY={}", f"base64:{FILLER}="),
        ("DB_PASSWORD='{}'", "$" + FILLER),
        ("env:\n- name: DB_PASSWORD\n  value: {}", "kelp7gull9"),
        ("Cookie: theme=dark; sessionid={}; lang=en", FILLER),
        ("User,Secret access key\nkim,{}", FILLER),
        *(("gh secret set DB " + how, "tulip") for how in ("--body {}", '-b"{}"', "<<< {}")),
        ("gh secret set DB --repo pier/tides --body='{}'", "tulip"),
        ("echo -n {} | docker secret create db -", "tulip"),
        ("printf '%s' '{}' | npx wrangler secret put DB", "tulip"),
        ("az keyvault secret set --name db --value {}", "tulip"),
        ("aws ssm put-parameter --name db --value {} --type SecureString", "tulip"),
        ("fly secrets set DB={0} OTHER={0} MODE=fast", "tulip42"),
        ("kubectl create secret generic db --from-literal=dsn={}", "tulip42"),
        ("vault kv put kv/db value={}", "tulip42"),
        ('dotnet user-secrets set "Db:Main" "{}"', "tulip42"),
        ("pulumi config set db {} --secret", "tulip42"),
    ],
)
def test_a_pasted_credential_is_masked_and_the_rest_stays(around, secret):
    masked = mask_credentials(around.format(secret))
    assert masked == around.format(MASK) == mask_credentials(masked)


@pytest.mark.parametrize(
    ("around", "old", "new"),
    [
        ("I changed the password from {} to {}.", "tulip", "daisy"),
        ('The password for the router was reset from "{}" to "{}" today', "tulip", "daisy"),
        ("Changed the PIN from {} to {}", "4471", "9902"),
        ("rotated the API key from {} to {}", FILLER, FILLER[::-1]),
        ("The password was {}, now it is {}", "tulip42", "daisy77"),
        ("the password was {} but I changed it to {}", "tulip42", "daisy77"),
        ("The old password is {} and the new one is {}", "tulip42", "daisy77"),
        ("The password is {} or {}", "tulip42", "daisy77"),
        ("password: {} -> {}", "tulip42", "daisy77"),
        ("Ich habe das Passwort von {} auf {} geändert", "Kelp7gull9", "Moth3wren8"),
        ("密码从{}改成{}", "Kelp7gull9", "Moth3wren8"),
    ],
)
def test_a_secret_and_the_one_that_replaces_it_are_both_masked(around, old, new):
    masked = mask_credentials(around.format(old, new))
    assert masked == around.format(MASK, MASK) == mask_credentials(masked)


@pytest.mark.parametrize(
    "text",
    [
        'gh secret set DB --body "$VALUE"',
        "gh variable set REGION --body north-1",
        "run gh secret set NAME to store it",
        "copy the password from server1 to server2",
        "I changed the password from 8 to 12 characters",
        "change the password field from text to textarea",
        "The password: required, they said",
        "password = read_password()",
        "connect(password=password, api_key=os.environ['KEY'])",
        "PASSWORD=$FROM_VAULT",
        "if password == other",
        "https://db.example:8080/a@b and sk-learn-is-a-library-for-models",
        "commit " + "0123abcd" * 5,
        "The password is wrong.",
        "the password is stored in the vault",
        "if the password is empty, fail",
        "The password is `DB_PASSWORD` from the environment",
        "send the password to Ana",
        "the password is 12 characters long",
        "The password is bcrypt-hashed, and the token is base64url.",
        "The password is SHA-512 hashed",
        'It says that the password is "incorrect".',
        "Use the --password option, or --token FILE",
        "Password: [Your Password]",
        'Password: <input type="password">',
        '"password": "Enter your password"',
        "  password: string;",
        "api_key: ${{ secrets.API_KEY }}",
        "API_KEY=your-api-key-here",
        "max_tokens=4096, SORT_KEY=user_id",
        "KEY_FILE=./keys/id_ed25519",
        "All tests pass: `make check`",
        "--- PASS: TestTides/Spring_(<_100_points) (0.00s)",
        '"sessionId": "' + made_up("u") + '"',
        "The public key is " + made_up("k"),
        "I fixed the token refresh in commit " + made_up("h"),
        "The password is lowercase. I changed my password on 12/03/2024.",
        "The password on Windows11 is broken",
        "Pin numpy to 2024, and set MAX_TOKEN=4096",
        "La clave primaria es user_id2",
        '"js-tokens": {"integrity": "sha512-' + made_up("k") + '"}',
        "docker run -u root -p 8080:80 pier",
        "Das Passwort ist falsch. La clave es practicar. 密码是错误的。",
    ],
)
def test_prose_and_code_are_left_alone(text):
    assert mask_credentials(text) == text


@pytest.mark.parametrize(
    "unit",
    [
        "eyJ",
        "sk-",
        "://a:",
        BEGIN + " ",
        "secret ",
        "a",
        "key=",
        "password ",
        "curl ",
        "mysql -",
        "a.",
        "密码",
        "cookie: a",
        "key,b\n",
        " ",
        "echo sudo ",
    ],
)
def test_a_huge_paste_of_near_misses_comes_back_whole(unit):
    text = unit * (100_000 // len(unit))
    assert mask_credentials(text) == text


@pytest.mark.parametrize("shape", SHAPES)
def test_an_everyday_shape_loses_its_secret_and_nothing_else(shape):
    for seed in range(5):
        text, stored = filled(shape, seed)
        assert mask_credentials(text) == stored == mask_credentials(stored)


def test_in_a_command_even_a_plain_word_is_a_password():
    assert mask_command("deploy --password tulip -v") == f"deploy --password {MASK} -v"


@pytest.mark.parametrize(
    "around",
    ["DB_PASS={}", 'export SMTP_KEY="{}"', "I ran `mysql -uroot -p{}`.", "deploy --token {} fails"],
)
def test_a_secret_is_masked_wherever_it_is_repeated(around):
    passwords = Passwords()
    assert passwords.mask(around.format("kelp7gull9")) == around.format(MASK)
    assert passwords.mask("I tried kelp7gull9. 用kelp7gull9吧") == f"I tried {MASK}. 用{MASK}吧"
    for harmless in ("1", "$SECRET_2024", "./keys/id_ed25519"):
        assert Passwords().mask(around.format(harmless)) == around.format(harmless)


@pytest.mark.parametrize("word", ["harbour", "Tuesday", "read-write", "utf8mb4", "2024", "123456"])
@pytest.mark.parametrize("around", ["The password is {}.", "PASSWORD={}", 'password: "{}"'])
def test_an_ordinary_word_never_spreads(around, word):
    passwords = Passwords()
    passwords.mask(around.format(word))
    assert passwords.mask(f"Then try {word} again.") == f"Then try {word} again."


def test_thousands_of_secrets_in_one_paste_are_all_masked_with_their_repeats():
    passwords, keys = Passwords(), [made_up("k", seed) for seed in range(3000)]
    assert passwords.mask("".join(f"run --token {key}\n" for key in keys)).count(MASK) == 3000
    assert passwords.mask(" ".join(keys)) == " ".join([MASK] * 3000)
