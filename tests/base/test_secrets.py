import json
import random
import re
import string

import pytest
from support.world import fake_token, refused

from gitmem.base import secret_scan

CHANCE = random.Random(3)


def some(count, alphabet=string.ascii_letters + string.digits):
    return "".join(CHANCE.choices(alphabet, k=count - 1)) + "7"


def hexes(count):
    return some(count, "0123456789abcdef")


SAMPLES = {
    "private key": "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{some(70)}\n{some(70)}\n",
    "AWS access key": "AKIA" + some(16, string.ascii_uppercase),
    "AWS secret key": f"aws_secret_access_key = {some(20)}/{some(19)}",
    "GitHub token": "gho_" + some(36),
    "GitHub fine-grained token": f"github_pat_{some(22)}_{some(59)}",
    "GitLab token": "glpat-" + some(20),
    "Anthropic API key": "sk-ant-api03-" + some(95),
    "OpenRouter API key": "sk-or-v1-" + hexes(64),
    "OpenAI API key": "sk-proj-" + some(120),
    "Google API key": "AIza" + some(35),
    "Google OAuth secret": "GOCSPX-" + some(28),
    "Slack token": f"xoxb-{some(12, string.digits)}-{some(12, string.digits)}-{some(24)}",
    "Slack webhook": f"https://hooks.slack.com/services/T{some(9)}/B{some(9)}/{some(24)}",
    "Discord webhook": f"https://discord.com/api/webhooks/{some(19, string.digits)}/{some(68)}",
    "Telegram bot token": f"{some(10, string.digits)}:AA{some(33)}",
    "Stripe key": "sk_live_" + some(24),
    "npm token": "npm_" + some(36),
    "PyPI token": "pypi-Ag" + some(150),
    "Hugging Face token": "hf_" + some(34),
    "Groq API key": "gsk_" + some(52),
    "xAI API key": "xai-" + some(80),
    "Perplexity API key": "pplx-" + some(48),
    "SendGrid key": f"SG.{some(22)}.{some(43)}",
    "DigitalOcean token": "dop_v1_" + hexes(64),
    "Docker Hub token": "dckr_pat_" + some(27),
    "Shopify token": "shpat_" + hexes(32),
    "Linear API key": "lin_api_" + some(40),
    "Notion token": "ntn_" + some(46),
    "Atlassian token": "ATATT3" + some(180),
    "Vault token": "hvs." + some(90),
    "Tailscale key": f"tskey-auth-{some(12)}-{some(32)}",
    "Supabase key": "sbp_" + hexes(40),
    "Azure storage key": f"AccountKey={some(86)}==",
    "Alibaba or Tencent Cloud key": "LTAI" + some(20),
    "age secret key": "AGE-SECRET-KEY-1" + some(58, string.ascii_uppercase),
    "gitmem or Memos token": "memos_pat_" + some(32),
    "JSON Web Token": f"eyJ{some(30)}.eyJ{some(60)}.{some(43)}",
    "password in a URL": f"postgres://app:{some(9)}@db.internal:5432/app",
    "bearer token": "Authorization: Bearer " + some(40),
    "assigned password or key": f'DB_PASSWORD="{some(20)}"',
}


@pytest.mark.parametrize("kind", [kind for kind, _, _ in secret_scan.FORMATS])
def test_each_format_is_found_whatever_touches_it(kind):
    for around in (
        "{}",
        "(see {})",
        "密钥是{}，别外传",
        '{{"a":"one\\n{}"}}',
        "`{}`.",
        "\x1b[32m{}\x1b[0m",
        "token%3D{}",
    ):
        assert kind in [finding.kind for finding in secret_scan.findings(around.format(SAMPLES[kind]))], around
    assert kind in [finding.kind for finding in secret_scan.findings(json.dumps("\x01" + SAMPLES[kind]))]


@pytest.mark.parametrize(
    "text",
    [
        f"Fixed in {hexes(40)}",
        "123e4567-e89b-12d3-a456-426614174000",
        "the password is in the vault",
        "API_KEY=<your key>",
        "ghp_" + "x" * 36,
        "postgres://user:password@localhost/db and redis://:${REDIS_PASSWORD}@cache",
        "http://localhost:3000/@me, ssh://git@host:22/repo",
        "It starts with -----BEGIN RSA " + "PRIVATE KEY----- and goes on.",
        "task-specific-learning-rate-schedules-for-everyone",
        "password = getPasswordFromVault2(user)",
    ],
)
def test_everyday_text_is_stored(world, text):
    assert world["claude"].text(world["claude"].add(text)["id"]) == text


def test_no_way_in_takes_a_secret(world):
    owner, token = world["owner"], fake_token()
    note = owner.add(f"Half: {token[:20]}.")
    proposal = owner.propose("- A fact.")
    attempts = [
        lambda: owner.add(f"one\n({token})"),
        lambda: owner.add("x", note=f"one\n{token}"),
        lambda: owner.add("x", key=token),
        lambda: owner.update(note["id"], token[20:], mode="replace", old="."),
        lambda: owner.update(note["id"], metadata={token: 1}),
        lambda: owner.update(f"memory/{token}.md", "x"),
        lambda: owner.update("MEMORY.md", "x", heading=token),
        lambda: owner.update("MEMORY.md", f"@@\n+{token}", mode="patch"),
        lambda: owner.call("wiki_update", slug="a", claims=[{"text": "x", "evidence": [token]}]),
        lambda: owner.call("wiki_update", slug=token, content="x"),
        lambda: owner.propose(token),
        lambda: owner.propose("x", rationale=token),
        lambda: owner.review(proposal, "comment", comment=token),
        lambda: owner.review(proposal, "reject", comment=token),
        lambda: owner.accept(proposal, content=token),
    ]
    for attempt in attempts:
        with refused("secret", "GitHub token") as caught:
            attempt()
        assert token[20:] not in str(caught.value)
    world.write(f"memory/{token}.md", "x")
    assert token not in owner.warnings()
    assert token.lower().encode() not in world.all_objects().lower()
    assert owner.proposal(proposal)["status"] == "open"


def test_only_the_owner_can_allow_a_finding(world):
    world.write("memory/a.md", SAMPLES["private key"])
    with refused("secret") as caught:
        world["claude"].add(SAMPLES["private key"])
    [fingerprint] = re.findall(r"gitmem allow (\w+)", caught.value.hint)
    world.cli("allow", fingerprint, who="openclaw", code=1)
    world.cli("allow", fingerprint)
    world["claude"].add(SAMPLES["private key"])
    assert "memory/a.md" in world["claude"].paths()
    with refused("secret"):
        world["claude"].add(fake_token())


def test_only_added_text_is_scanned(world):
    world.configure(allowedSecrets=[next(secret_scan.findings(fake_token())).fingerprint])
    world["openclaw"].update("MEMORY.md", f"- one\n- {fake_token()}")
    world.configure()
    world["openclaw"].update("MEMORY.md", "ONE", mode="replace", old="one")
    world["openclaw"].accept(world["codex"].propose("gone", mode="replace", old=fake_token()))
    assert world.read() == "- ONE\n- gone\n"
