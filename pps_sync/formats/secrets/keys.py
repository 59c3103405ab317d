"""Finds secrets that can be recognised by their format alone, with no label beside them."""

from collections.abc import Iterator

from pps_sync.formats.secrets.values import Secret, is_random, regex

# The prefixes that providers give their keys. The rest of a key must be long and random, so a short
# prefix causes no false matches.
_PREFIXES_BY_SECTOR = {
    "models and machine learning": """
        sk- sk_ gsk_ xai- pplx- hf_ api_org_ r8_ nvapi- tvly- pcsk_ lsv2_ fw_ csk- jina_ tgp_""",
    "code hosts, registries and builds": """
        ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- glcbt- glft- glffct-
        glimt- glagent- gloas- glsoat- GR1348941 ATATT ATBB ATCTT npm_ pypi- rubygems_ oy2
        CLOJARS_ dckr_pat_ dckr_oat_ AKCp cmVmd CCIPAT_ bkua_ squ_ sqp_ sqa_ sgp_ PMAK-""",
    "clouds, hosts and databases": """
        AIza GOCSPX- ya29. 1//0 ABSK bedrock-api-key- LTAI dop_v1_ doo_v1_ dor_v1_ HRKU- fo1_
        fm1a_ fm1r_ fm2_ nfp_ rnd_ vcp_ sbp_ sb_secret_ napi_ pscale_ dapi pul- pnu_ tk-us-
        sha256~ tskey- dnkey- v1.0- AQVN ico-""",
    "stores of secrets": """
        hvs. hvb. hvr. dp.pt. dp.st. dp.sa. dp.ct. ops_ey AGE-SECRET-KEY-""",
    "payments and shops": """
        rk_live_ rk_test_ rk_prod_ whsec_ sq0atp- sq0csp- EAA shpat_ shpca_ shppa_ shpss_
        FLWSECK shippo_ duffel_ EZAK EZTK access-sandbox- access-production-""",
    "messages, monitoring and offices": """
        xoxa- xoxb- xoxc- xoxd- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- xapp- SG. xkeysib- xsmtpsib-
        glc_ glsa_ eyJrIjoi sntrys_ sntryu_ dt0c01. NRAK- NRII- phx_ lin_api_ ntn_ secret_ figd_
        tfp_ rdme_ fio-u- p8e- CFPAT- pat-na1- pat-eu1- sl.""",
}
_PREFIXES = tuple(" ".join(_PREFIXES_BY_SECTOR.values()).split())
_OTHER_FORMATS = r"""
    (?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b(?<!EXAMPLE)        # AWS
  | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w.-]*+                     # JSON Web Token
  | (?:SK|key-)[\da-f]{32}\b | [\da-f]{32}-us\d\d?\b        # Twilio, Mailgun, Mailchimp
  | [MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}+                # Discord
  | [\w~.]{3}\dQ~[\w~.-]{30,}+                              # Microsoft Entra
  | \w{14}\.atlasv1\.[\w=-]{40,}+                           # Terraform
  | pat\w{14}\.[\da-f]{64} | [ps]at\.[\w-]{22}\.\w{24}\.\w{20}  # Airtable, Harness
  | re_[^\W_]{8}_[^\W_]{20,}+ | sk\.eyJ[\w.-]{40,}+         # Resend, Mapbox
  | A3-[A-Z\d]{6}(?:-[A-Z\d]{5,11}){4,5} | API-[A-Z\d]{26}\b  # 1Password, Octopus
  | A{20}[\w%]{60,}+                                        # X
  | LS0tLS1CRUdJTi(?:BSU0EgUFJJ|BQUklW|BFQyBQUklW|BPUEVOU1NI)[\w+/=]++  # a private key in Base64
"""
_LONG_RUN = r"(?a)[\w.~+/%-]{20,}+=*+"
_START_IN_RUN = r"(?<![^./+])\w"
# If a key was pasted without its END line, mask as much as looks like Base64.
_PRIVATE_KEY = r"""(?s)
    -----BEGIN\ [A-Z\d\ ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?>(?:(?!-----).)*)-----END\ [A-Z\d\ ]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
      | (?>(?:(?>(?:\s|\\n)*)[A-Za-z\d+/=]{16,}+)+) )
"""
# Formats with characters that _LONG_RUN does not match. Each entry has a literal substring to check
# first, and a pattern for the secret.
_MARKED_FORMATS = (
    (":AA", r"(?a)(?<!\d)\d{6,12}:AA[\w-]{30,}+"),  # Telegram
    ("hooks.slack.com/", r"(?a)hooks\.slack\.com/\w++/(?P<secret>[\w/]{24,}+)"),
    ("/api/webhooks/", r"(?a)/api/webhooks/\d++/(?P<secret>[\w-]{24,}+)"),
    ("/IncomingWebhook/", r"(?a)/IncomingWebhook/(?P<secret>[\w/-]{24,}+)"),
    ("hooks.zapier.com/", r"(?a)hooks\.zapier\.com/hooks/catch/(?P<secret>[\w/]{10,}+)"),
    ("$2", r"\$2[aby]\$\d\d\$[A-Za-z\d./]{53}"),  # bcrypt
    ("PRIVATE KEY", _PRIVATE_KEY),
)


def find_keys(text: str) -> Iterator[Secret]:
    """Find keys and tokens in their issuers' formats, webhook addresses and private keys."""
    for run in regex(_LONG_RUN).finditer(text):
        if not regex(r"[\dA-Z]").search(run[0]):
            continue
        is_escaped = text[run.start() - 1 : run.start() + 1] in ("\\n", "\\t")
        starts = [start.start() for start in regex(_START_IN_RUN).finditer(run[0][:200])]
        for start in [1] * is_escaped + starts:
            if length := _length_of_key(run[0][start:]):
                yield Secret(run.start() + start, run.start() + start + length)
                break
    for sign, pattern in _MARKED_FORMATS:
        if sign in text:
            for match in regex(pattern).finditer(text):
                yield Secret(*match.span(match.lastgroup or 0))


def _length_of_key(run: str) -> int:
    """Return the length of the key at the start of `run`, or 0 if there is none."""
    if len(run) < 20:
        return 0
    if run.startswith(_PREFIXES):
        key = run.rstrip(".")
        rest = key.removeprefix(next(filter(run.startswith, _PREFIXES)))
        first = regex(r"[^/]*").findall(rest)[0] if regex(r"/[a-z]{3,}\b").search(rest) else rest
        is_padded = regex(r"(?i)x{8}|0{12}").search(rest)
        if is_random(first, 16) and not is_padded and not regex(r"\.[a-z]{2,4}$").search(key):
            return len(key)
    match = regex(f"(?a){_OTHER_FORMATS}").match(run)
    return len(match[0].rstrip(".")) if match else 0
