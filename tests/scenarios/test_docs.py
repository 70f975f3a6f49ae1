import re
import runpy

from support import TOP


def test_generated_files_are_current():
    for path, content in runpy.run_path(str(TOP / "scripts/reference.py"))["generated"]().items():
        assert (TOP / path).read_text() == content, "run .venv/bin/python scripts/reference.py"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    pages = [TOP / "README.md", *(TOP / "docs").glob("*.md")]
    for page in pages:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    assert [page.name for page in pages[1:] if f"docs/{page.name}" not in pages[0].read_text()] == []
