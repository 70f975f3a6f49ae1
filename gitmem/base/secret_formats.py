"""What credentials look like. There is no entropy test on bare text: hashes and ids are everyday notes.

Patterns are kept as text, and compiled only once a text may hold a secret, since every hook loads this file.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_ASSIGNED = r"""[\\"'`*\]]{0,4}[ \t]{0,8}(?:=>|[:=：])[ \t\\"'`*]{0,10}"""
_NOT_IN_LOGIN = r"\s/@\"'<>\x00-\x1f\x7f\ufffd"
_HAS_DIGIT = r"(?=[A-Za-z_+/-]{0,200}[0-9])"

# A character of base64, also as JSON or a URL escapes it.
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/|\\u00(?:2[bBfF]|3[dD])|%2[BF]|%3D)"
# What stands between two lines of a key: line ends and their escapes, indentation, quotes, comment marks, numbering.
_GAP = r"(?:\\{1,4}[nrt]|\\u000[ad]|%0[AD]|<br ?/?>|(?:\d{1,6}|\+|//)(?![A-Za-z0-9+/=])|[^A-Za-z0-9+/=]){1,200}+"
# A full line of a key. No word, path or hash has all three kinds of character, and is so long.
_KEY_LINE = (
    r"(?<!\\)(?=[A-Za-z0-9+/]{0,63}[A-Z])(?=[A-Za-z0-9+/]{0,63}[a-z])"
    rf"(?=[A-Za-z0-9+/\\]{{0,76}}\d){_BASE64}{{40,}}+"
)
# The last line is shorter, and is told from a word that follows by its padding, or by what no word has.
_SHORT_LINE = rf"(?=[A-Za-z0-9+/]*+=|[A-Za-z]*[0-9+/]|[A-Z]*[a-z]+[A-Z]){_BASE64}{{2,39}}+"
_KEY_LINES = rf"{_KEY_LINE}(?:{_GAP}{_BASE64}{{40,}}+)*+(?:{_GAP}{_SHORT_LINE})?"
# Between two marker lines all is key, however it is dressed.
_UP_TO_END_MARKER = rf"(?s:(?!----).){{0,100000}}[A-Za-z0-9+/=](?<!\\[nrt])(?={_GAP}END )"
_ARMOUR = r"-{4,5} ?BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
# "PRIVATE KEY-" in base64, at each of the three places where it can start.
_ENCODED_ARMOUR = ("UFJJVkFURSBLRVkt", "BSSVZBVEUgS0VZL", "QUklWQVRFIEtFWS")

# A password ends at a space, a quote or an escape, and the sentence's own punctuation is no part of it.
_IN_PASSWORD = r"""[!#-&(-\[\]-_a-~]"""
_PASSWORD = rf"({_IN_PASSWORD}{{7,200}}(?![.,;:)\]}}>*]){_IN_PASSWORD})"
_QUOTE = r"""[\\"'`*]{0,4}"""
_REST_OF_COMMAND = r"(?:\\\r?\n|[^\n]){0,300}?\s"
_PASSWORD_WORD = r"(?i:pass(?:word|wd|phrase)|(?<=[_.-])(?:pass|pwd)|(?<=;)pwd)|密码"
_KEY_WORD = r"(?i:secret(?:[_-]?key)?|(?:access|auth|api)[_-]?token|(?:api|private)[_-]?key)|(?<=[A-Z]_)TOKEN"

_PLACEHOLDER = (
    r"(?i)example|placeholder|redacted|changeme|your[_-]|x{6}|\*{3}|\.\.\.|…|[_-]0{20}"
    # A variable or a blank to fill in, as a whole: a password may well start with $ or %.
    r"|^(?:[$#]?\{.*\}|\$?\([a-z_ -]*\)|\[[a-z_ -]*\]|%[a-z_]\w*%|%\(\w+\)s|(?-i:\$[A-Z_][A-Z_]*\d?))$"
    r"|^\$(?:env:)?[a-z_]*(?:pass|pwd?|secret|token|key)[a-z_]*$"
    # A call, as in `password = b64decode(raw)`.
    r"|^(?-i:[a-z_][a-z0-9_.]{4,})\("
    r"|^(?:my|your|the|db|some)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|key|x+)$"
)
_WORD = "(?=[AEIOU]|[A-Z][a-z]{0,3}?[aeiouy])[A-Z][a-z]{2,}+|Id|Db|Pwd?"
# A word, WORD or camelCase name, as code and prose have them. Random letters seldom fall into such parts.
_NAME = rf"[A-Z]+|[A-Z]?[a-z]+|(?:[a-z]{{2,}}|{_WORD})(?:{_WORD})*(?:[A-Z]{{2,4}})?"
_BETWEEN_NAMES = r"[-_./:,;=&?@$%|~*()\[\]{}<>]+"
_SHORTEST_PASSWORD = 8


def is_filled_in(value: str) -> bool:
    return not re.search(_PLACEHOLDER, value)


def is_made_up(value: str) -> bool:
    """Whether what follows a word such as `password` is one, and not a name, a path, a call or more prose."""
    parts = re.split(_BETWEEN_NAMES, value)
    # `base64-encoded` and `getKey2(user)` are names. Alone, `summer2026` is a password.
    name = _NAME if len(parts) == 1 else rf"\d*(?:{_NAME})?\d*"
    odd = [part for part in parts if not re.fullmatch(name, part)]
    return sum(map(len, odd)) >= _SHORTEST_PASSWORD and is_filled_in(value)


def _is_long_and_made_up(value: str) -> bool:
    """In prose a short one, such as `argon2id`, is likelier to say how a password is kept."""
    return len(value) > _SHORTEST_PASSWORD + 1 and is_made_up(value)


# How a binary private key starts: PKCS #8, PKCS #1 and SEC 1 in DER, and OpenPGP's secret-key packet.
BINARY_KEY = (
    rb"(?s)\x30(?:[\x20-\x7f]|\x81.|\x82..)\x02\x01(?:[\x00\x01]\x30.\x06|\x00\x02[\x81\x82]|\x01\x04[\x20-\x42])"
    rb"|(?:\x94.|\x95..|\xc5..?)[\x04-\x06]....[\x01\x11\x13\x16\x1b]"
)


class Format(NamedTuple):
    kind: str
    # In lower case. One of them must be in the text.
    words: tuple[str, ...]
    # A group marks the secret part.
    pattern: str
    is_secret: Callable[[str], bool] = is_filled_in
    # Whether it counts in the middle of a word, as `PASSWORD=` does in PGPASSWORD.
    mid_word: bool = False


FORMATS = (
    Format(
        "private key",
        ("private key",),
        rf"{_ARMOUR}(?s:(?!----).){{0,500}}?((?={_KEY_LINE})(?:{_UP_TO_END_MARKER}|{_KEY_LINES}))",
        bool,
        mid_word=True,
    ),
    Format("private key", ("b3blbnnzac1rzxktdje",), rf"(?=b3BlbnNzaC1rZXktdjE){_KEY_LINES}", bool),
    Format(
        "private key in hex",
        ("private-key:",),
        r"\bpriv(?:ateExponent)?:(?:\s|\\{1,4}[nr]|>){1,40}+((?:[0-9a-f]{2}:(?:\s|\\{1,4}[nr]|>){0,40}+){20,}+[0-9a-f]{2})",
        bool,
    ),
    Format("PuTTY private key", ("private-lines:",), rf"Private-Lines: \d+{_GAP}({_KEY_LINES})", bool),
    Format(
        "private key in base64",
        tuple(map(str.lower, _ENCODED_ARMOUR)),
        rf"(?:(?<![A-Za-z0-9+/\\])|(?<=\\n))(?=[A-Za-z0-9+/]{{0,4000}}?(?:{'|'.join(_ENCODED_ARMOUR)})){_KEY_LINES}",
        bool,
    ),
    Format("AWS access key", ("akia", "asia", "abia"), r"(?:AKIA|ASIA|ABIA)[A-Z0-9]{16}"),
    Format("AWS secret key", ("secret",), rf"(?i:secret_?access_?key){_ASSIGNED}([A-Za-z0-9+/]{{40}})"),
    Format("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), rf"gh[pousr]_{_ALNUM}{{36,255}}"),
    Format("GitHub fine-grained token", ("github_pat_",), r"github_pat_[A-Za-z0-9_]{50,255}"),
    Format("GitLab token", ("glpat-", "gldt-", "glrt-", "glptt-"), rf"gl(?:pat|dt|rt|ptt)-{_URLSAFE}{{20,300}}"),
    Format("Anthropic API key", ("sk-ant-",), rf"sk-ant-[a-z]{{2,8}}\d\d-{_URLSAFE}{{30,300}}"),
    Format("OpenRouter API key", ("sk-or-",), r"sk-or-v1-[0-9a-f]{64}"),
    Format("OpenAI API key", ("sk-",), rf"sk-(?:(?:proj|svcacct|admin)-{_URLSAFE}{{30,300}}|{_ALNUM}{{32,200}})"),
    Format("Google API key", ("aiza",), rf"AIza{_URLSAFE}{{35}}"),
    Format("Google OAuth secret", ("gocspx-", "ya29."), rf"GOCSPX-{_URLSAFE}{{28}}|ya29\.{_URLSAFE}{{50,2000}}"),
    Format("Slack token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d{1,14}-[A-Za-z0-9-]{16,250}"),
    Format(
        "Slack webhook",
        ("hooks.slack.com",),
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{36,120})",
    ),
    Format(
        "Discord webhook", ("/api/webhooks/",), rf"discord(?:app)?\.com/api/webhooks/\d{{16,22}}/({_URLSAFE}{{60,80}})"
    ),
    Format("Telegram bot token", (":aa",), rf"(?:bot)?\d{{8,12}}:AA{_URLSAFE}{{32,34}}"),
    Format("Stripe key", ("k_live_", "k_test_", "whsec_"), rf"(?:[sr]k_(?:live|test)|whsec)_{_ALNUM}{{24,250}}"),
    Format("npm token", ("npm_",), rf"npm_{_ALNUM}{{36}}"),
    Format("PyPI token", ("pypi-ag",), rf"pypi-Ag{_URLSAFE}{{50,1000}}"),
    Format("Hugging Face token", ("hf_",), rf"hf_{_ALNUM}{{34,40}}"),
    Format("Groq API key", ("gsk_",), rf"gsk_{_ALNUM}{{48,56}}"),
    Format("xAI API key", ("xai-",), rf"xai-{_ALNUM}{{70,90}}"),
    Format("Perplexity API key", ("pplx-",), rf"pplx-{_ALNUM}{{48}}"),
    Format("SendGrid key", ("sg.",), rf"SG\.{_URLSAFE}{{22}}\.{_URLSAFE}{{43}}"),
    Format("DigitalOcean token", ("_v1_",), r"do[opr]_v1_[0-9a-f]{64}"),
    Format("Docker Hub token", ("dckr_",), rf"dckr_[po]at_{_URLSAFE}{{27,40}}"),
    Format("Shopify token", ("shp",), r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    Format("Linear API key", ("lin_api_",), rf"lin_api_{_ALNUM}{{40}}"),
    Format("Notion token", ("ntn_", "secret_"), rf"ntn_{_ALNUM}{{40,50}}|secret_{_HAS_DIGIT}{_ALNUM}{{43}}"),
    Format("Atlassian token", ("atatt3",), r"ATATT3[A-Za-z0-9_=-]{100,300}"),
    Format("Vault token", ("hvs.", "hvb."), rf"hv[sb]\.{_URLSAFE}{{24,400}}"),
    Format("Tailscale key", ("tskey-",), rf"tskey-[a-z]{{3,8}}-{_ALNUM}{{8,24}}-{_ALNUM}{{20,64}}"),
    Format("Supabase key", ("sbp_", "sb_secret_"), rf"sbp_[0-9a-f]{{40}}|sb_secret_{_URLSAFE}{{28,60}}"),
    Format("Azure storage key", ("accountkey=",), r"AccountKey=([A-Za-z0-9+/]{86})"),
    Format("Alibaba or Tencent Cloud key", ("ltai", "akid"), rf"LTAI{_HAS_DIGIT}{_ALNUM}{{12,22}}|AKID{_ALNUM}{{32}}"),
    Format("age secret key", ("age-secret-key-",), r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    Format("gitmem or Memos token", ("gitmem_", "memos_pat_"), rf"(?:gitmem|memos_pat)_{_ALNUM}{{32,64}}"),
    Format("JSON Web Token", ("eyj",), rf"eyJ{_URLSAFE}{{10,500}}+\.eyJ{_URLSAFE}{{10,4000}}+\.{_URLSAFE}{{20,1400}}"),
    Format(
        "password in a URL",
        ("://",),
        rf"://[^:{_NOT_IN_LOGIN}]{{0,100}}+:([^{_NOT_IN_LOGIN}]{{3,200}}+)@[A-Za-z0-9\[](?:[\w.-]{{0,250}})",
    ),
    Format(
        "bearer token",
        ("bearer ",),
        rf"(?i:authorization){_ASSIGNED}(?i:bearer) {_HAS_DIGIT}([A-Za-z0-9_.+/-]{{24,2000}})",
    ),
    Format(
        "password in a header",
        ("basic ",),
        rf"(?i:authorization){_ASSIGNED}(?i:basic) ([A-Za-z0-9+/]{{12,2000}}+=*)",
        is_made_up,
    ),
    Format(
        "assigned password or key",
        ("pass", "pwd", "密码", "secret", "token", "api_key", "apikey", "api-key", "private"),
        rf"(?:{_PASSWORD_WORD}|{_KEY_WORD}){_ASSIGNED}{_PASSWORD}",
        is_made_up,
        mid_word=True,
    ),
    Format(
        "password in a sentence",
        ("pass", "密码"),
        r"(?:(?i:pass(?:word|phrase)(?: (?:for|of|to|on)(?: \S{1,60}){1,8}?)? (?:is now|is|was|set to|to):? )"
        rf"|密码[是为]){_QUOTE}{_PASSWORD}",
        _is_long_and_made_up,
    ),
    Format(
        "password in .netrc",
        ("machine", "login"),
        rf"(?:machine|login)\s{{1,20}}[^\s\\]{{1,200}}+(?:[\s>]|\\{{1,4}}[nr]){{1,40}}+"
        rf"password[ \t]{{1,20}}{_QUOTE}{_PASSWORD}",
        is_made_up,
    ),
    Format(
        "password in a command",
        ("-pass",),
        rf"--(?:[a-z]{{1,20}}-)?pass(?:word|wd|phrase)? {_QUOTE}{_PASSWORD}",
        is_made_up,
    ),
    Format(
        "password in a command",
        ("mysql", "mariadb", "sshpass", "redis-cli", "docker login"),
        rf"(?:(?:mysql|mariadb){_REST_OF_COMMAND}-p|(?:sshpass|docker login){_REST_OF_COMMAND}-p ?"
        rf"|redis-cli{_REST_OF_COMMAND}-a ){_QUOTE}{_PASSWORD}",
        is_made_up,
    ),
    Format(
        "password in a command",
        ("curl",),
        rf"curl{_REST_OF_COMMAND}(?:-[A-Za-z]{{0,6}}u ?|--user[ =]){_QUOTE}[^\s:]{{0,100}}+:{_PASSWORD}",
        is_made_up,
    ),
    Format(
        "password after its name",
        ("password", "passphrase", "identified "),
        r"(?i:pass(?:word|phrase)(?: {1,20}(?:\| {1,20})?|>|: ?\w{1,20} = )|identified (?:with \w{1,40} )?by )"
        rf"{_QUOTE}((?:(?!</){_IN_PASSWORD}){{7,200}}(?![.,;:)\]}}>*|<]){_IN_PASSWORD})",
        _is_long_and_made_up,
        mid_word=True,
    ),
)
