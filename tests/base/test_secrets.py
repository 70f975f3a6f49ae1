import base64
import json
import random
import re
import string
import subprocess
import textwrap

import pytest
import yaml
from support import keys
from support.world import fake_token, refused

from gitmem.base import secret_scan
from gitmem.base.secret_formats import FORMATS

CHANCE = random.Random(3)


def some(count, alphabet=string.ascii_letters + string.digits):
    return "".join(CHANCE.choices(alphabet, k=count - 1)) + "7"


def hexes(count):
    return some(count, "0123456789abcdef")


SAMPLES = {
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
    "password in a header": "Authorization: Basic " + base64.b64encode(f"deploy:{some(14)}".encode()).decode(),
    "assigned password or key": f'DB_PASSWORD="{some(20)}"',
    "password in a sentence": f"the password is {some(14)}",
    "password after its name": f"Log in with password {some(14)}",
    "password in .netrc": f"machine git.internal login deploy password {some(14)}",
    "password in a command": f"mysql -u root -p{some(14)}",
}
KEY_KINDS = {"private key", "PuTTY private key", "private key in base64", "private key in hex"}
# How a text is dressed when someone pastes it.
DRESSINGS = {
    "alone": lambda text: text,
    "prose": lambda text: f"The deploy key is {text.strip()} and it works.",
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "JSON": lambda text: json.dumps({"a": text, "b": 1}),
    "JSON in JSON": lambda text: json.dumps(json.dumps({"a": text})),
    "YAML block": lambda text: "deploy:\n  prod:\n    ssh:\n      value: |\n" + textwrap.indent(text, " " * 12),
    "YAML dump": lambda text: yaml.safe_dump({"value": text}, width=10_000),
    "quote": lambda text: textwrap.indent(text, "> > ", lambda _: True),
    "fence": lambda text: f"```\n{text}\n```",
}
KEY_DRESSINGS = DRESSINGS | {
    "one line": lambda text: " ".join(text.split()),
    "comment": lambda text: textwrap.indent(text, "# "),
    "diff": lambda text: textwrap.indent(text, "-"),
    "numbered": lambda text: "".join(f"{n:6}\t{line}" for n, line in enumerate(text.splitlines(True), 1)),
    "joined strings": lambda text: " +\n".join(map(json.dumps, text.splitlines(True))),
    "service account": keys.service_account,
    "no last marker": lambda text: text.rpartition("-----END")[0] or text,
}
PASSWORD_FORMS = [
    "machine git.internal login deploy password {}",
    "machine git.internal\n  login deploy\n  password {}\n",
    "mysql -h db.internal -u root -p{} shop",
    "mysqldump -uroot -p'{}' shop",
    "deploy --password {} --yes",
    "deploy --password={}",
    "curl -u deploy:{} https://ci.internal",
    "curl -sS \\\n  --user 'deploy:{}' https://ci.internal",
    "sshpass -p {} ssh db",
    "DB_PASSWORD={}",
    "PGPASSWORD={} psql",
    "export SMTP_PASS='{}'",
    "Server=db;Uid=sa;Pwd={};",
    "password: {}",
    "Log in as admin with password {}",
    "The password for the admin user on db1 is {}",
    "ALTER USER bob IDENTIFIED BY '{}';",
    "CREATE USER bob WITH PASSWORD '{}';",
    "ENV DB_PASSWORD {}",
    'password: str = "{}"',
    "<password>{}</password>",
    "| password | {} |",
    "the password is {}.",
    "The password for the staging database is `{}`, for now.",
]


def kinds_in(text):
    return {finding.kind for finding in secret_scan.findings(text)}


def test_every_format_has_a_sample():
    assert {each.kind for each in FORMATS} == SAMPLES.keys() | KEY_KINDS


@pytest.mark.parametrize("tool", keys.COMMANDS)
def test_a_real_key_is_found_and_masked_whole_however_it_is_dressed(tool):
    key = keys.real_key(tool)
    assert keys.secret_lines(key)
    for name, dressed in KEY_DRESSINGS.items():
        masked = secret_scan.mask(dressed(key) + "\nAfter it.")
        assert kinds_in(dressed(key)) <= KEY_KINDS, name
        assert not [line for line in keys.secret_lines(key) if len(line) > 4 and line in masked], name
        assert masked.endswith("\nAfter it."), name
    plain = ("alone", "prose", "CRLF", "JSON", "YAML block", "quote", "one line")
    assert len({each.fingerprint for name in plain for each in secret_scan.findings(KEY_DRESSINGS[name](key))}) == 1


def test_every_new_key_is_found():
    assert all(kinds_in(keys.new_key()) == {"private key"} for _ in range(20))


@pytest.mark.parametrize("tool", ["ssh ed25519", "openssl genrsa", "ssh rsa, as PEM, encrypted", "openssl, encrypted"])
def test_a_key_in_base64_is_masked_whole(tool):
    key = keys.real_key(tool)
    for dressed in DRESSINGS.values():
        assert secret_scan.mask(dressed(keys.kubeconfig(key))) == dressed(
            keys.kubeconfig("").replace("data: ", "data: [secret]")
        )
    for encoded in (base64.encodebytes(key.encode()), base64.b64encode(keys.service_account(key).encode())):
        assert len(secret_scan.mask(encoded.decode())) < 20


@pytest.mark.parametrize("form", PASSWORD_FORMS)
def test_a_random_password_is_masked_wherever_its_place_says_what_it_is(form):
    chance = random.Random(form)
    for _ in range(40):
        password = "".join(chance.choices(string.ascii_letters + string.digits, k=14))
        for name, dressed in DRESSINGS.items():
            assert secret_scan.mask(dressed(form.format(password))).count("[secret]") == 1, (name, password)
    for password in (some(14), "k3#x!9Lm^q+Z", "Summer2026!"):
        assert secret_scan.mask(form.format(password)) == form.format("[secret]")


def test_a_password_in_a_chinese_sentence_is_masked():
    assert secret_scan.mask(f"数据库密码是{some(14)}，别外传") == "数据库密码是[secret]，别外传"


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_token_is_found_however_it_is_dressed(kind):
    for name, dressed in DRESSINGS.items():
        assert kind in kinds_in(dressed(SAMPLES[kind])), name


@pytest.mark.parametrize("kind", SAMPLES)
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
        "password = base64.b64decode(raw)",
        "Store each password PBKDF2-SHA256 hashed. The password requirements are in password docs/v2/rules.md",
        "password = getPasswordFromVault2(user)",
        "password = hashedPassword; self.password = os.environ['DB_PASSWORD']",
        "The password is base64-encoded, and the password is argon2id hashed.",
        "The password is in 1Password. Password: op://Work/staging-db/password",
        "DB_PASSWORD=${{ secrets.DB_PASSWORD }} and DB_PASSWORD_FILE=/run/secrets/db2",
        "mysql -p --protocol=tcp; mysql -uroot -p$MYSQL_PWD; docker run -u 1000:1000 mysql",
        "curl -u $USER:$TOKEN https://ci.internal, or --password-stdin",
        "SECRET_KEY=settings.SECRET_KEY, private_key: ~/.ssh/id_ed25519",
        "-----BEGIN PRIVATE " + "KEY-----\\nMIIEvQIBADANBgkq...\\n-----END PRIVATE KEY-----",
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


def test_no_command_takes_a_real_key(world, tmp_path):
    key = keys.real_key()
    (tmp_path / "key").write_text(key)
    note = world["claude"].add("A note")["id"]
    for command in (
        ["add", f"The deploy key is {key.strip()}"],
        ["attach", note, tmp_path / "key"],
        ["propose", "MEMORY.md", key, "--rationale", "All need it."],
    ):
        assert "(private key)" in world.cli(*command, who="claude", code=1).stderr
    stop = {"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": f"It is {key}Done."}
    world.cli("context", "--hook", "--capture", who="claude", stdin=json.dumps(stop))
    assert "[secret]" in world["claude"].snippets("last answer")[0]
    assert not [line for line in keys.secret_lines(key) if line[:20].encode() in world.all_objects()]


def test_only_the_owner_can_allow_a_finding(world):
    world.write("memory/a.md", keys.real_key())
    with refused("secret") as caught:
        world["claude"].add(keys.real_key())
    [fingerprint] = re.findall(r"gitmem allow (\w+)", caught.value.hint)
    world.cli("allow", fingerprint, who="openclaw", code=1)
    world.cli("allow", fingerprint)
    world["claude"].add(keys.real_key())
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


def test_a_password_is_masked_where_it_comes_again():
    password = some(14)
    assert secret_scan.mask(f"The password is {password}. Use {password}.") == "The password is [secret]. Use [secret]."


@pytest.mark.parametrize("kind", [["ed25519"], ["rsa"], ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"]])
def test_a_key_in_der_or_hex_is_refused_and_its_public_half_is_not(world, tmp_path, kind):
    def openssl(*arguments, given=None):
        return subprocess.run(["openssl", *arguments], input=given, capture_output=True, check=True).stdout

    key, note = openssl("genpkey", "-algorithm", *kind), world["claude"].add("A note")["id"]
    for form in (
        "pkey -outform DER",
        "pkcs8 -topk8 -nocrypt -outform DER",
        "pkey -text -noout",
        "pkey -pubout -outform DER",
    ):
        (tmp_path / "key").write_bytes(openssl(*form.split(), given=key))
        done = world.cli("attach", note, tmp_path / "key", who="claude", code=int("pubout" not in form))
        assert "pubout" in form or "(private key" in done.stderr
