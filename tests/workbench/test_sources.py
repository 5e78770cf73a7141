"""Tables as people type and save them."""

import pandas as pd
import pytest

from fusion_sim import InputError
from fusion_sim.workbench.sources import read_sources

PLAIN = 'source,A,B,"A,C",any\nradar,0.5,0.25,,0.25\ncamera,,0.1,0.9,\n'
EXPECTED = [{"A": 0.5, "B": 0.25, "ABC": 0.25}, {"B": 0.1, "AC": 0.9}]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_sources(str(tmp_path / "t.csv"))

    return read


def assert_masses(sources, expected):
    found = [{"".join(s): v for s, v in mass.to_dict().items()} for mass in sources.masses]
    assert found == [pytest.approx(each) for each in expected]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "Table 1, typed again\n\n" + PLAIN + ",,,,\n",
        "sep=;\n;A;B;A,C;Θ\nradar;0,5;0,25;0;0,25\ncamera;-;0,1;0,9;-\n",
        "\tm(A)\tm({B})\tC ∪ A\tm(Ω)\nradar\t1/2\t25%\t\t2.5E-1\ncamera\t\t.1\t90 %\n",
        ',source, A, B, "{A, C}", "A,B,C"\n,radar,"0,5",0.25,,0.25\n,camera,,0.1,0.9\n',
    ],
)
def test_forms(read, text):
    assert_masses(read(text), EXPECTED)


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Lkw groß", "utf-8"), ("véhicule", "cp1252"), ("战斗机", "gb18030"), ("θ1", "utf-16")],
)
def test_encodings(read, name, encoding):
    assert read(PLAIN.replace("B", name), encoding).masses[0].frame.all == ("A", name, "C")


@pytest.mark.parametrize(
    ("text", "names", "first"),
    [
        ("A,B,C,any\n0.01,0.55,0.33,0.11\n0.01,0.26,0.52,0.21\n", "12", 0.01),
        ("A,B,C\n0.001,0.5,0.5\n0.001,0.3,0.7\n", "12", 0.001 / 1.001),
        ("A,B\n1,0\n0,1\n", "12", 1),
        ("A,B,C\n0,0.5,0.5\n0,1,0\n", "12", 0),
        ('A,B,"A,C"\n,0.5,0.5\n,1,\n', "12", 0),
        ("id,A,B\n0,0.3,0.7\n1,0.5,0.5\n", "01", 0.3),
        ("id,A,B\n1,0.33,0.66\n2,0.5,0.5\n", "12", 1 / 3),
        ("time,A,B\n0.01,0.3,0.7\n0.02,0.5,0.5\n", ["0.01", "0.02"], 0.3),
        ("source,A,B\n,0.3,0.7\n,0.5,0.5\n", "12", 0.3),
    ],
)
def test_the_first_column_is_names_or_masses(read, text, names, first):
    sources = read(text)
    assert sources.names == list(names) and sources.frame.classes[0] == "A"
    assert sources.masses[0].mass("A") == pytest.approx(first)


def test_a_slip_in_a_first_column_of_masses_is_refused(read):
    with pytest.raises(InputError, match="row 2, set A: expected a mass"):
        read("A,B,C\nO.01,0.55,0.44\n0.01,0.26,0.73\n")


def test_a_workbook_with_numbers_as_classes(tmp_path):
    rows = [
        ["Masses", None, None, None],
        [None, 1, 2, "any"],
        ["x", 0.5, None, 0.5],
        ["y", None, 1, None],
    ]
    pd.DataFrame(rows, dtype=object).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    assert_masses(read_sources(str(tmp_path / "t.xlsx")), [{"1": 0.5, "12": 0.5}, {"2": 1}])


def test_rounded_rows_are_rescaled_with_a_note(read):
    sources = read("s,A,B,C\nx,0.3333,0.3333,0.3333\ny,0.33,0.33,0.33\nz,0.25,0.25,0.5\n")
    assert_masses(sources, [dict.fromkeys("ABC", 1 / 3)] * 2 + [{"A": 0.25, "B": 0.25, "C": 0.5}])
    assert len(sources.notes) == 2 and "x sum to 0.9999" in sources.notes[0]


def test_letters_run_together_get_a_note(read):
    assert '"A,B"' in read("s,A,B,AB\nx,1,,\ny,,,1\n").notes[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.9", "0.8", "source 'camera' in row 3 sum to 0.9, not 1"),
        ("0.9", "0.8950", "source 'camera' in row 3 sum to 0.995"),
        ("0.9", "O.9", "source 'camera' in row 3, set A,C: expected a mass .* 'O.9'"),
        ("0.9", "-0.9", "expected a mass from 0 to 1"),
        ("0.9", "nan", "expected a mass from 0 to 1"),
        ("0.9", "9/0", "expected a mass from 0 to 1"),
        ('"A,C"', "D,C", "row 1 has more cells .* needs quotes"),
        ("any", '"C,A"', "'A,C' and 'C,A' are the same set"),
        ("any", "{}", "the heading '{}' is not a class"),
        (",B,", ",,", "every column needs a set as its heading"),
        ('source,A,B,"A,C",any', "sonar,0.1,0.2,0.3,0.4", "every column needs a set"),
        ("camera,,0.1,0.9,\n", "", "at least two sources"),
        ("camera,,0.1,0.9,\n", "x,1,,,\n" * 200, "2 to 200 sources"),
        (PLAIN, "s,A,any\nx,1,0\ny,1,0", "name every class"),
        (PLAIN, "", "expected a header"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(read, old, new, message):
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        read(PLAIN.replace(old, new))
