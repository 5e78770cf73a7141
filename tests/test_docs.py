"""The manual's examples run and print what it quotes, and its links lead somewhere.

Run this file as a script to write the quoted output and the README's picture afresh.

A page is followed from top to bottom, as a reader would follow it:

- A block with a `title` is saved as that file.
- A `python` block is run. A `text` block straight after it quotes its output.
- In a `console` block, each line that starts with `$` is run. The lines below quote its output.

A quotation may leave out paragraphs of the output, but those that it has must be whole and exact.
"""

import io
import re
import shlex
import sys
from contextlib import chdir, contextmanager, redirect_stdout
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import fusion_sim
from fusion_sim.belief import RULES
from fusion_sim.cli import main
from fusion_sim.core import extensions
from fusion_sim.report import timeline_figure

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r'^```(?P<language>\w+)(?: title="(?P<file>\S+)")?\n(?P<body>.*?)^```\n'
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
COMMAND = re.compile(r"^\$ (?P<line>.*)\n(?P<output>(?:(?!\$ ).*\n)*)", re.MULTILINE)
WITH_EXAMPLES = [
    page for page in PAGES if re.search("```(python|console)", page.read_text("utf-8"))
]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@contextmanager
def as_a_new_user():
    """An empty folder but for the guide's scenarios, which other pages go on with."""
    built_in = set(RULES)
    with TemporaryDirectory() as folder, chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # workers would take longer than the examples
        patch.setenv("COLUMNS", "80")
        patch.delenv("FORCE_COLOR", raising=False)
        patch.setattr(extensions, "_registered", {kind: {} for kind in extensions._registered})
        for page in (ROOT / "docs" / "guide").glob("*.md"):
            for block in BLOCK.finditer(page.read_text("utf-8")):
                if block["file"] and block["language"] == "yaml":
                    Path(block["file"]).write_text(block["body"], "utf-8")
        try:
            yield
        finally:
            for name in set(RULES) - built_in:
                del RULES[name]


def output_of_command(line):
    match shlex.split(line):
        case ["cat", file]:
            return Path(file).read_text("utf-8")
        case ["head", "-n", count, file]:
            return "\n".join(Path(file).read_text("utf-8").splitlines()[: int(count)])
        case ["echo", text, "|", "fusion-sim", *arguments]:
            return output_of_program(arguments, f"{text}\n")
        case ["fusion-sim", *arguments]:
            return output_of_program(arguments, "")
    raise ValueError(f"these tests cannot run {line!r}")


def output_of_program(arguments, standard_input):
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as output:
        patch.setattr(sys, "argv", ["fusion-sim", *arguments])
        patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(standard_input.encode())))
        with pytest.raises(SystemExit) as stop:
            main()
    assert stop.value.code == 0, arguments
    return output.getvalue()


def output_of_code(code, namespace):
    with redirect_stdout(io.StringIO()) as output:
        exec(code, namespace)
    return output.getvalue()


def paragraphs(text):
    trimmed = "\n".join(line.rstrip() for line in text.splitlines())
    return [each.strip("\n") for each in trimmed.split("\n\n") if each.strip()]


def requoted(quotation, output):
    """The quotation, with each paragraph replaced by the most similar one of the output."""
    printed = paragraphs(output) or ["(nothing is printed)"]
    closest = [get_close_matches(each, printed, 1, cutoff=0)[0] for each in paragraphs(quotation)]
    return "\n".join(f"{each}\n" for each in closest)


def followed(text):
    """Run a page's examples, and return the page with the output that they print now."""
    namespace = {"__name__": "example"}

    def follow_command(command):
        output = output_of_command(command["line"])
        return f"$ {command['line']}\n{requoted(command['output'], output)}"

    def follow_block(block):
        if block["file"]:
            Path(block["file"]).write_text(block["body"], "utf-8")
        elif block["language"] == "console":
            return with_group(block, "body", COMMAND.sub(follow_command, block["body"]))
        elif block["language"] == "python":
            output = output_of_code(block["body"], namespace)
            if block["output"]:
                return with_group(block, "output", requoted(block["output"], output))
        return block[0]

    with as_a_new_user():
        return BLOCK.sub(follow_block, text)


def with_group(match, group, new):
    """The matched text, with one group replaced."""
    before = match.string[match.start() : match.start(group)]
    after = match.string[match.end(group) : match.end()]
    return before + new + after


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
def test_examples_run_and_print_what_is_quoted(page):
    text = page.read_text("utf-8")
    assert followed(text) == text, "if the new output is right, run: python tests/test_docs.py"


def test_a_stale_quotation_is_written_afresh():
    page = (
        "```python\nprint('skipped\\n\\nsum:', 1 + 1)\n```\n\n```text\nsum: {}\n```\n"
        '```csv title="a.csv"\nrows: 2\n```\n'
        "```console\n$ cat a.csv\nrows: {}\n$ cat a.csv\n```\n"
    )
    assert followed(page.format(3, 3)) == page.format(2, 2)


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors_of(page):
    prose = prose_of(page)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose_of(page)):
        target = page.parent / file if file else page
        is_heading = anchor and not anchor.startswith("fusion_sim.")  # the site checks API names
        if not target.exists() or (is_heading and anchor not in anchors_of(target)):
            broken.append(f"{file}#{anchor}")
    assert not broken


def test_the_site_has_every_page_in_its_menu():
    listed = re.findall(r"(\S+\.md)$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    pages = [page.relative_to(ROOT / "docs").as_posix() for page in PAGES[1:]]
    assert sorted(listed) == sorted(pages)


def refresh():
    for page in WITH_EXAMPLES:
        page.write_text(followed(page.read_text("utf-8")), "utf-8")
    picture = timeline_figure(fusion_sim.run("air_picture"), ["alpha", "bravo"])
    picture.savefig(ROOT / "docs" / "images" / "timeline.png", dpi=130)


if __name__ == "__main__":
    refresh()
