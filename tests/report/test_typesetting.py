import re
import shutil
import subprocess

import pytest

from fusion_sim.report.tables import MeanCell, TextTable
from fusion_sim.report.text.latex_text import _COMMANDS
from fusion_sim.report.text.typesetting import latex, markdown

TABLE = TextTable(
    "50% of θ_1",
    ["Name", "Mean"],
    [[r"[a]|\input{b}&$", MeanCell("1.5", "1-2")], ["*<i>--\nλ", MeanCell("3", "")]],
    "#1",
)


def test_latex():
    assert latex([TABLE]).decode().splitlines()[3:-1] == [
        r"\caption{50\% of $\theta$\_1. \#1}",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"Name & Mean \\",
        r"\midrule",
        r"{[}a{]}\textbar{}\textbackslash{}input\{b\}\&\$ & 1.5 (1-2) \\",
        r"{*}\textless{}i\textgreater{}-{}-\textbackslash{}n$\lambda$ & 3 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_markdown():
    assert markdown([TABLE]).decode().splitlines() == [
        r"### 50% of θ\_1",
        "",
        "| Name | Mean |",
        "| :-- | --: |",
        r"| \[a\]\|\\input{b}\&\$ | 1.5 (1-2) |",
        r"| \*\<i\>--\\nλ | 3 |",
        "",
        r"\#1",
    ]


def test_a_long_table_comes_in_parts_that_latex_can_place():
    text = latex([TextTable("T", ["name"], [[f"row{n}"] for n in range(400)])]).decode()
    assert text.count(r"\begin{table}") == 14 and text.count(r"\clearpage") == 1
    assert [line for line in text.splitlines() if line.startswith("row")] == [
        rf"row{n} \\" for n in range(400)
    ]


def test_a_table_is_cut_only_between_rules():
    rows = [[f"rule{rule}" * (n == 0), str(n)] for rule in range(4) for n in range(13)]
    parts = latex([TextTable("T", ["Rule", "n"], rows)]).decode().split("\\midrule\n")[1:]
    assert [part.split(" &")[0] for part in parts] == ["rule0", "rule2"]


def test_a_rule_that_is_longer_than_a_page_is_named_again():
    rows = [["pcr6" * (n == 0), str(n)] for n in range(60)]
    assert latex([TextTable("T", ["Rule", "n"], rows)]).decode().count("pcr6 &") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_greek_accents_and_mathematics_compile(tmp_path, packages):
    greek = "".join(filter(str.isalpha, map(chr, range(0x386, 0x3CF))))
    names = [
        *re.findall(".{1,20}", greek),
        "Denœux Demšar Ångström Łukasiewicz Erdős Nguyễn Ștefan ß ñ",
    ]
    names += [
        "m₁₂ x² ℝ θ̂ x̄ e\u0301 µ ° ½ – — “q” … € ′ ·",
        *re.findall(".{1,20}", "".join(_COMMANDS)),
    ]
    wide = TextTable("Θ ⊕ Ω", ["Name", *"abcdefghijklmnop"], [[n, *"1" * 16] for n in names])
    (tmp_path / "table.tex").write_bytes(latex([TABLE, wide]))
    document = rf"\documentclass{{article}}\usepackage{{{packages}}}"
    document += r"\begin{document}\input{table}\end{document}"
    command = ["pdflatex", "-interaction=nonstopmode", "-jobname=paper", document]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    excess = [float(each) for each in re.findall(r"\(([\d.]+)pt too wide", done.stdout)]
    assert (max(excess, default=0) > 50) == (packages == "booktabs")
