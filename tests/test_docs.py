"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from fusion_sim.belief import RULES
from fusion_sim.cli import main
from fusion_sim.core import extensions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(\S+)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def as_a_new_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers would take longer than the examples
    monkeypatch.setattr(extensions, "_registered", {kind: {} for kind in extensions._registered})
    built_in = set(RULES)
    yield
    for name in set(RULES) - built_in:
        del RULES[name]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(python|console)", page.read_text("utf-8"))],
    ids=name_of,
)
def test_examples_run(page, as_a_new_user, monkeypatch):
    """`python` blocks run, titled blocks are saved, and `console` blocks' commands succeed."""
    for other in PAGES:  # a page may go on with the scenario of another
        for language, file, text in BLOCK.findall(other.read_text("utf-8")):
            if file and language == "yaml":
                Path(file).write_text(text, "utf-8")
    namespace = {"__name__": "example"}
    for language, file, text in BLOCK.findall(page.read_text("utf-8")):
        if file:
            Path(file).write_text(text, "utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "console":
            for line in re.findall(r"^\$ (fusion-sim .*)", text, re.MULTILINE):
                monkeypatch.setattr(sys, "argv", shlex.split(line))
                with pytest.raises(SystemExit) as stop:
                    main()
                assert stop.value.code == 0, line


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", BLOCK.sub("", page.read_text("utf-8")))
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_site_has_every_page_in_its_menu():
    listed = re.findall(r"(\S+\.md)$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in PAGES[1:]]
    assert sorted(listed) == sorted(pages)
