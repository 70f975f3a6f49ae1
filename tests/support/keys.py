"""Private keys as their real tools make them. None is kept in a file of the project."""

import base64
import json
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

_GPG = "gpg --homedir . --batch --pinentry-mode loopback --passphrase ''"
_END_AGENT = "gpgconf --homedir . -K all"
COMMANDS = {
    "ssh ed25519": "ssh-keygen -q -t ed25519 -N '' -f key && cat key",
    "ssh ecdsa, encrypted": "ssh-keygen -q -t ecdsa -a 1 -N 'some words' -f key && cat key",
    "ssh rsa, as PEM, encrypted": "ssh-keygen -q -t rsa -b 1024 -m PEM -N 'some words' -f key && cat key",
    "openssl genrsa": "openssl genrsa 2048",
    "openssl ec": "openssl ecparam -name prime256v1 -genkey",
    "openssl ed25519": "openssl genpkey -algorithm ed25519",
    "openssl, encrypted": "openssl genpkey -algorithm ed25519 -aes256 -pass pass:some-words",
    "gpg": f"{_GPG} --quick-gen-key a@example.com ed25519 && {_GPG} -a --export-secret-keys; {_END_AGENT}",
    "puttygen": "puttygen -t ed25519 --new-passphrase /dev/null -o key && cat key",
    "puttygen rsa": "puttygen -t rsa -b 2048 -q --new-passphrase /dev/null -o key && cat key",
    "ssh.com": "puttygen -t rsa -b 2048 -q --new-passphrase /dev/null -O private-sshcom -o key && cat key",
}


def new_key(tool="ssh ed25519"):
    if not shutil.which(program := COMMANDS[tool].split()[0]):
        pytest.skip(f"{program} is not installed")
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(
            COMMANDS[tool], shell=True, cwd=Path(folder), capture_output=True, check=True
        ).stdout.decode()


real_key = cache(new_key)


def secret_lines(key):
    """The lines that must not get out. One that starts with = is a checksum."""
    body = key.partition("Private-Lines")[2] or key.partition("PRIVATE KEY")[2]
    return [line for line in body.split("\n") if line and line[0] != "=" and ":" not in line and "----" not in line]


def service_account(key):
    fields = {"type": "service_account", "project_id": "shop", "private_key": key, "client_email": "ci@example.com"}
    return json.dumps(fields, indent=2)


def kubeconfig(key):
    return f"users:\n- name: admin\n  user:\n    client-key-data: {base64.b64encode(key.encode()).decode()}\n"
