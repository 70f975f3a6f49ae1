import re
import runpy

from support import TOP


def test_generated_files_are_current():
    for path, content in runpy.run_path(str(TOP / "scripts/reference.py"))["generated"]().items():
        assert (TOP / path).read_text() == content, "run .venv/bin/python scripts/reference.py"


def anchors_in(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = [TOP / "README.md", *(TOP / "docs").glob("*.md")]
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors_in(target), f"{page.name}: {file}#{anchor}"
    assert [page.name for page in pages[1:] if f"docs/{page.name}" not in pages[0].read_text()] == []
