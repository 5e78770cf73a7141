"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from fusion_sim import extensions
from fusion_sim.belief import RULES
from fusion_sim.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture
def as_a_new_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(extensions, "_registered", {kind: {} for kind in extensions._registered})
    built_in = set(RULES)
    yield
    for name in set(RULES) - built_in:
        del RULES[name]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(python|console)", page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, as_a_new_user, monkeypatch):
    """`python` blocks run, `file=` blocks are saved, and `console` blocks' commands succeed."""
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", BLOCK.sub("", page.read_text("utf-8")))
    assert not [target for target in targets if not (page.parent / target).exists()]
