"""Lists the words that label a secret, in lower case.

They cover the languages that search stems, and Chinese, Japanese, Korean and a few more. Outside
English, a word also matches with an ending and inside a compound.
"""

from pps_sync.formats.secrets.values import word_set

ENGLISH_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "pass", "pwd", "pw", "psk")
ENGLISH_CODES = ("pin", "cvv", "cvc", "code")
ENGLISH_KEYS = ("secret", "token", "apikey", "key", "credential", "creds", "auth", "bearer")
# Labels that also name harmless things. A value counts as a secret only if it is assigned to one of
# them and looks random.
ENGLISH_HINTS = ("authorization", "sig", "signature", "salt", "pepper")
ENGLISH_HINTS_ALONE = ("pat", "api", "jwt", "license", "licence", "hmac")

PASSWORDS = (
    *("passwort", "kennwort", "wachtwoord", "adgangskode", "kodeord", "passord"),
    *("lösenord", "losenord", "salasan", "jelszó", "jelszo", "jelszav", "mot de passe", "mdp"),
    *("contraseña", "contrasena", "clave", "senha", "palavra-passe", "palavra passe"),
    *("parola", "parolă", "parolei", "şifre", "sifre", "hasło", "haslo", "heslo"),
    *("пароль", "пароля", "паролем", "κωδικ", "συνθηματικ", "mật khẩu", "kata sandi"),
    *("كلمة المرور", "كلمة مرور", "كلمة السر", "كلمة سر", "الرقم السري", "رمز عبور"),
    *("סיסמ", "पासवर्ड", "கடவுச்சொல்", "รหัสผ่าน"),
    *(
        "密码",
        "密碼",
        "口令",
        "パスワード",
        "パスフレーズ",
        "暗証番号",
        "비밀번호",
        "비번",
        "암호",
        "패스워드",
    ),
)
KEYS = (
    *("schlüssel", "schluessel", "geheimnis", "sleutel", "nøgle", "nøkkel", "nyckel", "avain"),
    *("kulcs", "clé", "clef", "jeton", "llave", "secreto", "chave", "segredo", "chiave", "segreto"),
    *("cheie", "cheia", "anahtar", "klucz", "ключ", "токен", "секрет", "κλειδ", "khóa"),
    *("مفتاح", "رمز", "מפתח", "טוקן", "कुंजी", "टोकन", "சாவி", "விசை", "திறவுகோல்"),
    *("密钥", "秘钥", "密鑰", "金鑰", "私钥", "令牌", "キー", "鍵", "トークン", "シークレット"),
    *("키", "토큰", "시크릿"),
)
# Next to "key" or "token", these words show that it is not a secret.
HARMLESS = word_set(
    """public pub publishable primary foreign unique sort partition cache idempotency row object s3
    map hash index lookup dedupe dedup storage page next continuation cursor sync host site gpg
    commit primaria primária primaire"""
)
# Before "key" or "token", these words show that it is a secret.
SECRET_KEYS = word_set(
    """api access refresh secret private auth app application master encryption signing license
    licence account client consumer subscription shared preshared admin service deploy wifi
    wpa"""
)
# Before "code", these words show that the code unlocks something.
LOCKS = word_set("door gate alarm access entry safe lock lockbox unlock garage security pin")
# Prefixes that may be run together with a short label, as in "dbpass" and "bindpw".
JOINED = SECRET_KEYS | {"db", "ssh", "require", "store", "key", "bind", "root", "user", "smtp"}
# A name with one of these suffixes still labels the secret itself, as in SECRET_KEY_BASE.
SUFFIXES = word_set(
    """base value data prod production dev staging test live old new confirmation confirm plain
    b64 base64 string"""
)
# A name that ends in one of these words holds information about a secret, not the secret.
ABOUT_A_SECRET = word_set("id ids name file path url hash sha fingerprint")
# In English, LINKS may come between "password" and "is", and ADVERBS between "is" and the value.
LINKS = word_set("for of on at in will has set changed :")
ADVERBS = word_set("now still just currently actually simply")
# Words for "is", between a label and its value.
COPULAS = word_set(
    """is was be to c'est ist lautet war est es era é è e este er är on luidt wordt jest je là
    adalah это είναι هي هو היא הוא"""
)
# Words for "to", "with" and "or", which may stand between an old secret and the new secret that
# replaces it.
BEFORE_A_SUCCESSOR = sorted(
    word_set("to into with or auf zu oder a à en par ou por para per naar till til на или")
)
