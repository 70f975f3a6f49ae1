"""Finds credentials by their formats. There is no entropy test: hashes and ids are everyday notes."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from gitmem.base.errors import SecretFound
from gitmem.base.purge_record import PurgedText

_HINT = "History is permanent. Leave the value out, and say where it is kept instead."
_PURGED = "text that was purged"
PURGED_HINT = "Take it out. If it is in an old copy of a file, delete that copy."
# Patterns are compiled only once some text may hold a secret, since every hook and command loads this file.
_ALNUM = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
# ASCII boundaries, so that a bracket or a Chinese character may touch a token. So may \n, %3D or a colour code.
_MID_WORD = (
    r"(?<=[A-Za-z0-9])(?<!\\[nrtbf])(?<!\\u[0-9a-f]{4})(?<!%[0-9A-Fa-f]{2})"
    r"(?<![\[;]\dm)(?<![\[;]\d\dm)(?<!\[[mK])[A-Za-z0-9]"
)
_END = r"(?![A-Za-z0-9])"
_ASSIGNED = r"""[\\"'`*]{0,4}[ \t]{0,8}[:=：][ \t\\"'`*]{0,10}"""
_NOT_IN_LOGIN = r"\s/@\"'<>\x00-\x1f\x7f\ufffd"
_HAS_DIGIT = r"(?=[A-Za-z_+/-]{0,200}[0-9])"

# Kind, lower-case words of which one must be in the text, pattern. A group marks the secret part.
FORMATS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    (
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s>]|\\[nr]|[A-Za-z-]{4,12}: [^\n]{1,80}\n){0,40}+"
        r"((?:[A-Za-z0-9+/=]{20,4096}+(?:[\s>]|\\[nr]){0,8}+){1,4})",
    ),
    ("AWS access key", ("akia", "asia", "abia"), r"(?:AKIA|ASIA|ABIA)[A-Z0-9]{16}"),
    ("AWS secret key", ("secret",), rf"(?i:secret_?access_?key){_ASSIGNED}([A-Za-z0-9+/]{{40}})"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), rf"gh[pousr]_{_ALNUM}{{36,255}}"),
    ("GitHub fine-grained token", ("github_pat_",), r"github_pat_[A-Za-z0-9_]{50,255}"),
    ("GitLab token", ("glpat-", "gldt-", "glrt-", "glptt-"), rf"gl(?:pat|dt|rt|ptt)-{_URLSAFE}{{20,300}}"),
    ("Anthropic API key", ("sk-ant-",), rf"sk-ant-[a-z]{{2,8}}\d\d-{_URLSAFE}{{30,300}}"),
    ("OpenRouter API key", ("sk-or-",), r"sk-or-v1-[0-9a-f]{64}"),
    ("OpenAI API key", ("sk-",), rf"sk-(?:(?:proj|svcacct|admin)-{_URLSAFE}{{30,300}}|{_ALNUM}{{32,200}})"),
    ("Google API key", ("aiza",), rf"AIza{_URLSAFE}{{35}}"),
    ("Google OAuth secret", ("gocspx-", "ya29."), rf"GOCSPX-{_URLSAFE}{{28}}|ya29\.{_URLSAFE}{{50,2000}}"),
    ("Slack token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d{1,14}-[A-Za-z0-9-]{16,250}"),
    (
        "Slack webhook",
        ("hooks.slack.com",),
        r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{36,120})",
    ),
    ("Discord webhook", ("/api/webhooks/",), rf"discord(?:app)?\.com/api/webhooks/\d{{16,22}}/({_URLSAFE}{{60,80}})"),
    ("Telegram bot token", (":aa",), rf"(?:bot)?\d{{8,12}}:AA{_URLSAFE}{{32,34}}"),
    ("Stripe key", ("k_live_", "k_test_", "whsec_"), rf"(?:[sr]k_(?:live|test)|whsec)_{_ALNUM}{{24,250}}"),
    ("npm token", ("npm_",), rf"npm_{_ALNUM}{{36}}"),
    ("PyPI token", ("pypi-ag",), rf"pypi-Ag{_URLSAFE}{{50,1000}}"),
    ("Hugging Face token", ("hf_",), rf"hf_{_ALNUM}{{34,40}}"),
    ("Groq API key", ("gsk_",), rf"gsk_{_ALNUM}{{48,56}}"),
    ("xAI API key", ("xai-",), rf"xai-{_ALNUM}{{70,90}}"),
    ("Perplexity API key", ("pplx-",), rf"pplx-{_ALNUM}{{48}}"),
    ("SendGrid key", ("sg.",), rf"SG\.{_URLSAFE}{{22}}\.{_URLSAFE}{{43}}"),
    ("DigitalOcean token", ("_v1_",), r"do[opr]_v1_[0-9a-f]{64}"),
    ("Docker Hub token", ("dckr_",), rf"dckr_[po]at_{_URLSAFE}{{27,40}}"),
    ("Shopify token", ("shp",), r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}"),
    ("Linear API key", ("lin_api_",), rf"lin_api_{_ALNUM}{{40}}"),
    ("Notion token", ("ntn_", "secret_"), rf"ntn_{_ALNUM}{{40,50}}|secret_{_HAS_DIGIT}{_ALNUM}{{43}}"),
    ("Atlassian token", ("atatt3",), r"ATATT3[A-Za-z0-9_=-]{100,300}"),
    ("Vault token", ("hvs.", "hvb."), rf"hv[sb]\.{_URLSAFE}{{24,400}}"),
    ("Tailscale key", ("tskey-",), rf"tskey-[a-z]{{3,8}}-{_ALNUM}{{8,24}}-{_ALNUM}{{20,64}}"),
    ("Supabase key", ("sbp_", "sb_secret_"), rf"sbp_[0-9a-f]{{40}}|sb_secret_{_URLSAFE}{{28,60}}"),
    ("Azure storage key", ("accountkey=",), r"AccountKey=([A-Za-z0-9+/]{86})"),
    ("Alibaba or Tencent Cloud key", ("ltai", "akid"), rf"LTAI{_HAS_DIGIT}{_ALNUM}{{12,22}}|AKID{_ALNUM}{{32}}"),
    ("age secret key", ("age-secret-key-",), r"AGE-SECRET-KEY-1[A-Z0-9]{58}"),
    ("gitmem or Memos token", ("gitmem_", "memos_pat_"), rf"(?:gitmem|memos_pat)_{_ALNUM}{{32,64}}"),
    ("JSON Web Token", ("eyj",), rf"eyJ{_URLSAFE}{{10,500}}+\.eyJ{_URLSAFE}{{10,4000}}+\.{_URLSAFE}{{20,1400}}"),
    (
        "password in a URL",
        ("://",),
        rf"://[^:{_NOT_IN_LOGIN}]{{0,100}}+:([^{_NOT_IN_LOGIN}]{{3,200}}+)@[A-Za-z0-9\[](?:[\w.-]{{0,250}})",
    ),
    (
        "bearer token",
        ("bearer ",),
        rf"(?i:authorization){_ASSIGNED}(?i:bearer) {_HAS_DIGIT}([A-Za-z0-9_.+/-]{{24,2000}})",
    ),
    (
        "assigned password or key",
        ("password", "passwd", "secret", "token", "api_key", "apikey", "api-key"),
        rf"(?i:password|passwd|secret(?:_key)?|(?:access|auth|api)_?token|api[_-]?key){_ASSIGNED}{_HAS_DIGIT}"
        rf"(?=[0-9]{{0,200}}[A-Za-z])({_ALNUM}{{16,200}}+)(?![(_/-]|\.\w)",
    ),
)

_PLACEHOLDER = (
    r"(?i)example|placeholder|redacted|changeme|your[_-]|x{6}|\*{3}|\.\.\.|…|[_-]0{20}"
    # A variable or a blank to fill in, as a whole: a password may well start with $ or %.
    r"|^(?:[$#]?\{.*\}|\$?\([a-z_ -]*\)|\[[a-z_ -]*\]|%[a-z_]\w*%|%\(\w+\)s|(?-i:\$[A-Z_][A-Z_]*\d?))$"
    r"|^\$(?:env:)?[a-z_]*(?:pass|pwd?|secret|token|key)[a-z_]*$"
    r"|^(?:my|your|the|db|some)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|key|x+)$"
)
# Such as guest:guest@localhost: the password only repeats the user's name, on a host that is on no network.
_DEFAULT_LOGIN = r"://([^:]+):\1@(?:[\w-]+|127\.0\.0\.1|0\.0\.0\.0|\[)"


@dataclass(frozen=True)
class Finding:
    kind: str
    start: int
    end: int
    fingerprint: str


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:{pattern}){_END}")


def findings(text: str) -> Iterator[Finding]:
    lowered = text.lower()
    for kind, words, pattern in FORMATS:
        for word in words:
            if word in lowered:
                break
        else:
            continue
        position = 0
        # The start is checked here, since a pattern that begins with a literal is searched ten times faster.
        while found := _compiled(pattern).search(text, position):
            if re.compile(_MID_WORD).match(text, found.start()):
                position = found.start() + 1
                continue
            position = found.end()
            start, end = found.span(found.lastindex or 0)
            if not re.search(_PLACEHOLDER, text[start:end]) and not re.fullmatch(_DEFAULT_LOGIN, found[0]):
                # The same key has one fingerprint, whether it is bare, quoted in an entry or escaped in JSON.
                value = re.sub(r"[\s>]|\\[nr]", "", text[start:end])
                yield Finding(kind, start, end, hashlib.sha256(value.encode(errors="replace")).hexdigest()[:12])


@dataclass(frozen=True)
class Scanner:
    """What one store refuses: the formats, and what was purged from it, less what its owner has allowed."""

    allowed: Collection[str] = ()
    purged: Sequence[PurgedText] = ()
    formats: bool = True

    def check(self, text: str, where: str, known: Callable[[], str] = str, offset: int = 0) -> None:
        """Refuse the first secret in `text` that is not in `known` already. `offset` lines precede the text."""
        new = [finding for finding in self._findings(text) if finding.fingerprint not in self.allowed]
        stored = {finding.fingerprint for finding in self._findings(known())} if new else set()
        new = [finding for finding in new if finding.fingerprint not in stored]
        if first := min(new, key=lambda finding: finding.start, default=None):
            line = text.count("\n", 0, first.start) + 1 + offset
            advice = PURGED_HINT if first.kind == _PURGED else _HINT
            raise SecretFound(
                f"Line {line} of {mask(where)} looks like a secret ({first.kind}), so it was not stored.",
                f"{advice} If it is no secret, the owner can run: gitmem allow {first.fingerprint}",
            )

    def _findings(self, text: str) -> Iterator[Finding]:
        yield from findings(text) if self.formats else ()
        for purged in self.purged:
            if purged.find(text) is not None:
                start = purged.start_in(text)
                yield Finding(_PURGED, start, start, purged.fingerprint)


def mask(text: str) -> str:
    """Hide the secrets in a message or a log that might repeat what a caller sent."""
    pieces, position = [], 0
    for finding in sorted(findings(text), key=lambda each: each.start):
        if finding.start >= position:
            pieces += [text[position : finding.start], "[secret]"]
        position = max(position, finding.end)
    return "".join(pieces) + text[position:]
