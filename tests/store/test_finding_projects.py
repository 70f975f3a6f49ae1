"""Which project a folder is in, with real repositories."""

import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.interfaces import over_stdio
from support.world import git

from gitmem.rules import paths, projects
from gitmem.rules.identity import spelled
from gitmem.store.checkouts import checkout_at


def found(world, folder):
    return world.at(folder, "claude").status()["project"]


@pytest.mark.parametrize(
    "origin",
    [
        "git@example.com:acme/billing-api.git",
        "https://example.com/Acme/Billing-API",
        "https://example.com/acme/billing-api.git/",
        "ssh://git@example.com:2222/acme/billing-api.git",
        "work:acme/billing-api",
        "https://example.com/scm/acme/billing-api.git",
        "https://ada:p%40ss@example.com/acme/billing-api.git?token=hunter22",
        "https://ada:hunter/22@x@example.com/acme/billing-api.git",
    ],
)
def test_every_url_of_a_repository_gives_one_name_and_no_login_is_stored(world, origin):
    clone = world.repository("any-folder", origin)
    claude = world.at(clone, "claude")
    assert claude.add("A note")["project"] == "acme/billing-api"
    claude.propose("- A fact", target="project")
    assert not [word for word in ("ada:", "hunter", "p%40ss", "token=") if word.encode() in world.all_objects()]


def test_subfolders_worktrees_and_local_clones_are_one_project(world, tmp_path):
    for name, origin in (("with-remote", "git@example.com:acme/api.git"), ("Plain Folder", None)):
        main, expected = world.repository(name, origin), "acme/api" if origin else "plain-folder"
        (deep := main / "src/deep").mkdir(parents=True)
        git(main, "worktree", "add", "-q", "--detach", tree := tmp_path / f"{name}-feature")
        git(tmp_path, "clone", "-q", main, copy := tmp_path / f"{name}-copy")
        (link := tmp_path / f"{name}-link").symlink_to(deep)
        assert [found(world, each) for each in (main, deep, tree, copy, link)] == [expected] * 5


def test_a_submodule_is_a_project_of_its_own(world):
    outer, library = world.repository("app", "git@example.com:acme/app"), world.repository("lib")
    git(outer, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor/lib")
    git(outer / "vendor/lib", "remote", "set-url", "origin", "https://example.com/other/lib.git")
    assert (found(world, outer / "vendor"), found(world, outer / "vendor/lib")) == ("acme/app", "other/lib")


def test_home_and_the_memorys_root_are_no_project_and_a_plain_folder_is_one(world, tmp_path):
    home = world.repository("home", "git@example.com:me/dotfiles")
    root = world.repository("root", "git@example.com:me/workspace")
    (home / "Downloads").mkdir()
    world["claude"].add("A note")
    assert [found(world, each) for each in (home, root, world.store)] == [None] * 3
    assert world.at(home, "claude").add("Global")["global"]
    assert world.at(home / "Downloads", "claude").add("Local")["project"] == "downloads"
    assert [found(world, world.repository(name)) for name in ("home/code/shop", "root/blog")] == ["shop", "blog"]


def test_two_repositories_of_one_name_stay_apart(world):
    ours, theirs = (world.repository(f"{owner}/api", f"git@example.com:{owner}/api") for owner in ("acme", "other"))
    world.at(ours, "claude").add("Tests run with make.")
    world.at(theirs, "claude").add("Tests run with tox.")
    assert [world.at(each, "codex").snippets("tests")[0] for each in (ours, theirs)] == [
        "Tests run with make.",
        "Tests run with tox.",
    ]
    assert "acme/api or other/api" in world.cli("search", "tests", "--project", "api", code=1).stderr


def test_notes_and_the_page_survive_a_repository_gaining_a_remote(world):
    folder = world.repository("api")
    claude = world.at(folder, "claude")
    claude.add("Tests run with make.")
    world["openclaw"].accept(claude.propose("- Deploys are manual.", target="project"))
    world.within("acme/shop", "claude").add("Tests run with tox.")
    git(folder, "remote", "add", "origin", "git@example.com:acme/api.git")
    assert claude.add("A later note.")["project"] == "acme/api"
    assert (claude.search("tests")[0]["snippet"], claude.search("tests")[0]["project"]) == (
        "Tests run with make.",
        "acme/api",
    )
    assert "Deploys are manual" in claude.text("project")
    context = world.cli("context", who="claude", cwd=folder).stdout
    assert "Deploys are manual" in context
    assert "with make" in context
    assert [(each["name"], each["notes"]) for each in world.cli_json("projects")["projects"]] == [
        ("acme/api", 2),
        ("acme/shop", 1),
    ]


def test_a_project_can_be_named_instead(world, monkeypatch):
    folder = world.repository("api", "git@example.com:acme/api")

    def saved_for(*options, **variables):
        return world.cli_json("add", "A note", *options, cwd=folder, **variables).get("project")

    assert saved_for() == "acme/api"
    git(folder, "config", "gitmem.project", "Acme/Platform")
    assert saved_for() == "acme/platform"
    assert saved_for(MCP_MEMORY_PROJECT="acme/named") == "acme/named"
    assert saved_for("--project", "platform", MCP_MEMORY_PROJECT="acme/named") == "acme/platform"
    assert saved_for("--project", "global") is saved_for(MCP_MEMORY_PROJECT="global") is None
    assert "not a project's name" in world.cli("add", "x", MCP_MEMORY_PROJECT="../", code=1).stderr
    assert over_stdio(world, "claude", SSH_ORIGINAL_COMMAND="--project acme/ssh").add("x")["project"] == "acme/ssh"
    monkeypatch.chdir(folder)
    server = over_stdio(world, "claude")
    assert server.add("x")["project"] == "acme/platform"
    shutil.rmtree(folder)
    assert server.add("Its folder is gone.")["project"] == "api"


def test_finding_it_starts_no_process_and_needs_no_format_that_libgit2_knows(world, monkeypatch):
    folder = world.repository("api", "git@example.com:acme/api")
    with (folder / ".git/config").open("a") as config:
        config.write("[core]\nrepositoryformatversion = 1\n[extensions]\nrefStorage = reftable\n")
    monkeypatch.setattr(subprocess, "Popen", None)
    assert checkout_at(folder, Path("/nowhere"), str).identity.name == "acme/api"


@given(st.text() | st.text("ab./@: -_~%\\#?\n\u200b\u0301", max_size=12) | st.text("a/.é", min_size=190))
def test_any_name_has_one_spelling_and_a_page_that_can_be_stored(given_name):
    name = spelled(given_name)
    assert spelled(name) == name
    assert not name or projects.of_page(paths.normalise(projects.page_of(name))) == name
