import os

import pytest
from hypothesis import HealthCheck, settings
from support.world import World

from gitmem.cli.framework import AGENT_VARIABLES

TERMINAL_SETTINGS = ("NO_COLOR", "FORCE_COLOR", "EDITOR", "VISUAL")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("GITMEM_EXAMPLES", "150")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("MCP_MEMORY_", "GIT_", "XDG_", "CLAUDE_", "CODEX_", "SSH_ORIGINAL_")) or name in (
            *TERMINAL_SETTINGS,
            *AGENT_VARIABLES,
        ):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "home")  # or a server would find this repository as its project


@pytest.fixture
def world(tmp_path):
    with World(tmp_path / "root") as made:
        yield made
