"""One RDM of four conditions, in the forms in which people and programs save it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import squareform

from brainlike.rdm.files.read import read_rdm_sets, read_rdms

VALUES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
NAMES, NUMBERS, NONE = ("a", "b", "c", "d"), ("4", "7", "2", "9"), ("row 1", "row 2", "row 3", "row 4")
GRID = ["0,0.1,0.2,0.3", "0.1,0,0.4,0.5", "0.2,0.4,0,0.6", "0.3,0.5,0.6,0"]


def matrix(header, labels=None, grid=GRID):
    rows = [f"{label},{row}" for label, row in zip(labels, grid, strict=True)] if labels else grid
    return "\n".join([header, *rows] if header else rows) + "\n"


CLEAN = matrix(",a,b,c,d", NAMES)
PAIRS = "image 1,image 2,Distance\na,b,0.1\nc,a,0.2\na,d,0.3\nb,c,0.4\nb,d,0.5\nc,d,0.6\nb,a,0.1\na,a,0\n"
READ = {
    "pandas": (CLEAN, NAMES),
    "named corner": ("image" + CLEAN, NAMES),
    "R write.table": (matrix('"a","b","c","d"', NAMES).replace(",", " "), NAMES),
    "tabs and CRLF": (CLEAN.replace(",", "\t").replace("\n", "\r\n"), NAMES),
    "German Excel": ("\ufeff" + CLEAN.replace(",", ";").replace(".", ","), NAMES),
    "title and note": ("IT,,,,\nParticipant,3,,,\n\n" + CLEAN + "\nSource: pilot,,,,\n", NAMES),
    "margin": ("".join(f",{line},\n" for line in CLEAN.splitlines()), NAMES),
    "header in capitals": (matrix(",A,B,C,D", NAMES), NAMES),
    "a column of categories": (matrix("kind,image,a,b,c,d", [f"face,{name}" for name in NAMES]), NAMES),
    "labels last": ("".join(",".join(line.split(",")[::-1]) + "\n" for line in ("x" + CLEAN).split()), NAMES),
    "header only": (matrix("a,b,c,d"), NAMES),
    "row labels only": (matrix("", NAMES), NAMES),
    "columns in another order": (
        ",b,a,c,d\na,0.1,0,0.2,0.3\nb,0,0.1,0.4,0.5\nc,0.4,0.2,0,0.6\nd,0.5,0.3,0.6,0\n",
        NAMES,
    ),
    "image files": (matrix(",a.png,b.png,c.png,d.png", [f"x/{name}.png" for name in NAMES]), NAMES),
    "labels that look missing": (matrix(",NA,007,7,é", ["NA", "007", "7", "é"]), ("NA", "007", "7", "é")),
    "numbers as labels": (matrix(",4,7,2,9", NUMBERS), NUMBERS),
    "numbers as a header": (matrix("4,7,2,9"), NUMBERS),
    "numbers as row labels": (matrix("", NUMBERS), NUMBERS),
    "pandas' row numbers": (matrix(",a,b,c,d", "0123"), NAMES),
    "R's made-up names": (matrix(",V1,V2,V3,V4", "1234"), NONE),
    "MATLAB's made-up names": (matrix("Var1,Var2,Var3,Var4"), NONE),
    "no labels": (matrix(""), NONE),
    "no labels, NaN diagonal": (matrix("").replace("0,", "NaN,").replace(",0\n", ",NaN\n"), NONE),
    "condensed column": ("\n".join(map(str, VALUES)), NONE),
    "lower triangle": (",a,b,c,d\na,0\nb,0.1,0\nc,0.2,0.4,0\nd,0.3,0.5,0.6,0\n", NAMES),
    "upper triangle": (",a,b,c,d\na,-,0.1,0.2,0.3\nb,,-,0.4,0.5\nc,,,-,0.6\nd,,,,\n", NAMES),
    "R's dist": (",a,b,c\nb,0.1,,\nc,0.2,0.4,\nd,0.3,0.5,0.6\n", NAMES),
    "upper, no diagonal": (",b,c,d\na,0.1,0.2,0.3\nb,,0.4,0.5\nc,,,0.6\n", NAMES),
    "unlabelled triangle": ("0\n0.1,0\n0.2,0.4,0\n0.3,0.5,0.6,0\n", NONE),
    "pairs": (PAIRS, NAMES),
}
REFUSED = {
    "empty": ("", "Is empty"),
    "similarities": (CLEAN.replace(",0,", ",1,").replace(",0\n", ",1\n"), "similarities"),
    "triangle of similarities": (",a,b,c\na,1\nb,0.1,1\nc,0.2,0.4,1\n", "lower triangle.*similarities"),
    "triangle that lost a condition": ("0.1\n0.2,0.4\n0.3,0.5,0.6\n", "one condition were left out"),
    "asymmetric": (CLEAN.replace("d,0.3", "d,0.9"), r"\(a, d\) is 0.3 but \(d, a\) is 0.9"),
    "cut short": (CLEAN[:-7], "not symmetric"),
    "a row missing": (CLEAN.rpartition("d,")[0], "3 rows of 4 values"),
    "a column of words": (
        ",a,b,c,d\na,0,0.1,0.2,x\nb,0.1,0,0.4,x\nc,0.2,0.4,0,x\nd,0.3,0.5,0.6,x\n",
        "'d' label a row",
    ),
    "a row of means": (CLEAN + "Mean,1,1,1,1\n", "'Mean' label a row or a column, but not both"),
    "other labels": (matrix(",a,b,c,e", NAMES), "missing from the columns: 'd'"),
    "a label twice": (matrix(",a,b,c,c", "abcc"), "repeat: 'c'"),
    "a word among the numbers": (CLEAN.replace("b,0.1", "b,x"), "row 3, column 'a'.*'x'"),
    "zero in the corner": (matrix("0,4,7,2,9", NUMBERS), "may be labels or values"),
    "a pair with two values": (PAIRS + "d,c,0.7\n", "row 7.*another value"),
    "pairs of similarities": (PAIRS.replace("Distance", "similarity"), "similarities"),
    "pairs with trial numbers": (
        "trial,s1,s2,distance\n" + "".join(f"{i},{i},{i + 1},1\n" for i in range(9)),
        "nearly empty",
    ),
}


@pytest.mark.parametrize("form", READ)
def test_forms_that_are_read(tmp_path, form):
    text, conditions = READ[form]
    (tmp_path / "IT.csv").write_bytes(text.encode())
    rdms = read_rdms(tmp_path / "IT.csv")
    assert rdms.conditions == conditions
    assert_array_equal(rdms.values, VALUES)


@pytest.mark.parametrize("form", REFUSED)
def test_forms_that_are_refused(tmp_path, refused, form):
    text, cause = REFUSED[form]
    (tmp_path / "IT.csv").write_bytes(text.encode())
    refused(tmp_path / "IT.csv", cause)


def test_whole_numbers_are_not_taken_for_labels(tmp_path):
    steps = np.abs(np.subtract.outer(range(5), range(5)))
    np.savetxt(tmp_path / "x.tsv", steps, "%d", "\t")
    assert_array_equal(read_rdms(tmp_path / "x.tsv").square(), steps)


def test_each_sheet_is_a_set(tmp_path, refused):
    path, square = tmp_path / "brain.xlsx", squareform(VALUES)

    def save(it):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame(["Pilot data"]).to_excel(book, sheet_name="About", header=False, index=False)
            pd.DataFrame(square, [4, 7, 2, 9], [4, 7, 2, 9]).to_excel(book, sheet_name="V1", startrow=2)
            pd.DataFrame(it, NUMBERS, NUMBERS).to_excel(book, sheet_name="IT", startcol=1)

    save(2 * square)
    sets = read_rdm_sets(path, conditions=NUMBERS[::-1])
    assert list(sets) == ["V1", "IT"]
    assert_array_equal([one.square()[::-1, ::-1] for one in sets.values()], [square, 2 * square])
    save(1 - square)
    refused(path, ":IT: .*similarities")
    assert_array_equal(read_rdms(path, key="V1").values, VALUES)
