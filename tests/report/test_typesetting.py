from fusion_sim.report.tables import MeanCell, TextTable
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
