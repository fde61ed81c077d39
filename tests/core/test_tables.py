from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from brainlike.brain.fmri.events import read_confounds, read_events
from brainlike.core.errors import BrainlikeWarning, InputError
from brainlike.core.name_lists import read_names
from brainlike.core.tables import match_images, read_table, write_csv

CLEAN = "image,trial_type,rt\n007,café,0.5\nNA,big cat,-1.25\n7,dog,1200\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()

FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   ").replace("big cat", '"big cat"'),
    "quoted decimal commas": CLEAN.replace("0.5", '"0,5"').replace("-1.25", '"-1,25"'),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "German thousands": SEMICOLONS.replace("1200", "1.200"),
    "typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "CR": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "title": "Experiment 1\n\n" + CLEAN,
    "title with a comma": "Experiment 1, pilot\n" + CLEAN,
    "padded title and notes": "Experiment 1;;\nSubject:;12;\n;;\n" + SEMICOLONS,
    "comment": "# made by a, b, c\n" + CLEAN,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "stray spaces": CLEAN.replace(",", " ,\xa0").replace("\n", " \n"),
    "letter case": CLEAN.replace("image,trial_type,rt", "IMAGE,Trial Type,RT"),
    "trailing separators": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "empty first column": "".join(f",{line}\n" for line in LINES),
    "pandas index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(LINES)),
    "R row numbers": LINES[0] + "\n" + "".join(f'"{n}",{line}\n' for n, line in enumerate(LINES) if n),
    "R's write.table": '"image" "trial_type" "rt"\n"1" "007" "café" 0.5\n"2" "NA" "big cat" -1.25\n'
    '"3" "7" "dog" 1200\n',
    "joined logs": "\n".join([*LINES[:2], LINES[0], *LINES[2:]]),
    "note of two lines": CLEAN.replace(",rt", ",rt,note").replace("0.5", '0.5,"one\ntwo"'),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "é table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def assert_clean(table):
    assert table.text("image") == ("007", "NA", "7")
    assert table.text("trial_type") == ("café", "big cat", "dog")
    assert table.numbers("rt").tolist() == [0.5, -1.25, 1200]


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_files_read_as_the_clean_one(read, form):
    assert_clean(read(FORMS[form]))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    page = book.create_sheet("trials")
    rows = [["Title"], [], ["Image", "trial_type", "rt"], [7, "café", 0.5], ["NA", "big cat ", "-1,25"]]
    for row in [*rows, [7, "dog", 1200]]:
        page.append(row)
    page["A4"].number_format = "000"
    book.save(path := tmp_path / "t.XLSX")
    assert_clean(read_table(path))
    book.create_sheet("other").append(["rt"])
    book["other"].append([1.234])
    book.save(path)
    with pytest.warns(BrainlikeWarning, match="'trials' and not 'other'"):
        assert_clean(read_table(path))
    assert read_table(path, sheet="other").numbers("rt") == [1.234]
    with pytest.raises(InputError, match="Did you mean 'trials'"):
        read_table(path, sheet="trial")


def test_frame_is_read_and_left_unchanged():
    columns = {
        "Image": ["007", "NA", 7],
        "trial_type ": ["café", " big cat", "dog"],
        "rt": [0.5, -1.25, 1200],
    }
    frame = pd.DataFrame(columns).set_index("Image")
    before = frame.copy()
    assert_clean(read_table(frame))
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    "top", ["", "imagetrialtypert\n", "Image,Trial type,RT\n", "Log\n\nimage,trial_type,rt\n"]
)
def test_given_names(read, top):
    assert_clean(read(top + "\n".join(LINES[1:]), columns=["image", "trial_type", "rt"]))


def test_given_names_drop_no_trial_in_silence(read):
    assert len(read("cat,n/a\ndog,2\n", columns=["image", "rt"])) == 2
    assert len(read("cat,\ndog,2\n", columns=["image", "rt"])) == 2
    with pytest.warns(BrainlikeWarning, match="row 1: skipped"):
        assert len(read("a,b\ndog,2\n", columns=["image", "rt"])) == 1
    with pytest.raises(InputError, match="has 2 cells, but 3 column names"):
        read("cat,1\ndog,2\n", columns=["image", "rt", "key"])


def test_single_columns(read):
    assert read("rt\n0,5\n1\n2,25\n").numbers("rt").tolist() == [0.5, 1, 2.25]
    assert read("image\nface 1\nface 2\n").text("image") == ("face 1", "face 2")
    assert read("image\ncat, big\ndog\n").text("image") == ("cat, big", "dog")


def test_missing_values(read):
    table = read("a,b\nn/a,NA\nx,\nNone,2\n")
    assert table.text("a", optional=True) == ("", "x", "None")
    np.testing.assert_array_equal(table.numbers("b", optional=True), [np.nan, np.nan, 2])
    assert table.frame.to_numpy().tolist() == [["", "NA"], ["x", ""], ["None", "2"]]
    with pytest.raises(InputError, match="row 2, column 'a': has no value"):
        table.text("a")


def test_doubtful_marks(read):
    assert read("a;b\nx;1,234\n").numbers("b") == [1.234]
    assert read("a,b\nx,1.234\n").numbers("b") == [1.234]
    assert read("a\tb\n0,5\t1,234\n").numbers("b") == [1.234]
    assert read("a\tb\nx\t1,234\n", decimal=".").numbers("b") == [1234]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\trt\nx\t1,234\n", "row 2, column 'rt': '1,234' may hold a decimal mark"),
        ("a;rt\n0,5;1.234\n", "'1.234' may hold a decimal mark"),
        ("Title\n\na,rt\nx,1\ny,slow\n", "table.csv, row 5, column 'rt': 'slow' is not a finite number"),
        ("a,rt\nx,1e999\n", "not a finite number"),
        ("a,rt\nx,n/a\n", "row 2, column 'rt': has no value"),
        ("a,rts\nx,1\n", "no column 'rt'. Did you mean 'rts'"),
        ("rt,rt\n1,2\n", "2 columns are called 'rt'"),
        ("a,rt\nx,1\ny,0,5\nz,2\n", "row 3: has 3 cells"),
        ("a,rt\nx,1,5\ny,0,5\nz,2,5\n", "row 2: has 3 cells"),
        ('rt,a\n1,"x\n2,y\n3,z\n', "row 2: a quotation mark is left open"),
        ("a,rt\n", "no rows"),
        ("", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not a table"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content).numbers("rt")


def test_unreadable_paths(tmp_path):
    (tmp_path / "t.xlsx").write_text("a,b")
    for name in ("", "absent.csv", "t.xlsx"):
        with pytest.raises(InputError, match="cannot be read as"):
            read_table(tmp_path / name)


def matched(labels, images):
    return match_images(read_table(pd.DataFrame({"image": labels})), "image", images).tolist()


def test_labels_match_with_or_without_folder_and_extension():
    images = ["/s/007.png", "/s/7.JPG", "v1.5", "/s/a/1.png", "/s/b/1.png"]
    labels = ["007", 7, "C:\\s\\7.jpg", "V1.5.png", "v1.5", "b/1", "./a/1.png"]
    assert matched(labels, images) == [0, 1, 1, 2, 2, 4, 3]
    with pytest.raises(InputError, match="row 0, column 'image': there is no image '07'. Did you mean '007'"):
        matched(["07"], images)
    with pytest.raises(InputError, match="no image 'a/7'"):
        matched(["a/7"], images)
    with pytest.raises(InputError, match="could be any of"):
        matched(["1"], images)
    with pytest.raises(InputError, match="different folders"):
        matched(["7", "faces/7", "houses/7"], images)


def test_labels_are_not_written_as_formulas(tmp_path):
    frame = pd.DataFrame({"=a": ["=1+1", "@x"], "b": pd.Categorical(["+y", "z"]), "c": [-1.5, "-x"]})
    write_csv(frame, tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines() == ["'=a,b,c", "'=1+1,'+y,-1.5", "'@x,z,'-x"]
    assert frame.iloc[0, 0] == "=1+1"


LABELS = st.text("aZ07é猫Ж,;\"'=+-@#|. \t", min_size=1, max_size=8).map(str.strip).filter(bool)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
ROWS = st.lists(
    st.tuples(LABELS | st.sampled_from(["NA", "007", "'=x", "1e5"]), NUMBERS), min_size=1, max_size=6
)


def rows_of(table):
    return list(zip(table.text("label"), table.numbers("value"), strict=True))


@given(ROWS)
def test_round_trip(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    write_csv(pd.DataFrame(rows, columns=["label", "value"]), path)
    assert rows_of(read_table(path)) == rows


@given(
    st.lists(st.tuples(LABELS.filter(lambda label: label[0] != "'"), NUMBERS), min_size=1, max_size=6),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, rows, marks, encoding, ending):
    path, rows = tmp_path_factory.getbasetemp() / "dialect.csv", [*rows, ("half", 0.5)]
    options = {"sep": marks[0], "decimal": marks[1], "encoding": encoding, "lineterminator": ending}
    pd.DataFrame(rows, columns=["label", "value"]).to_csv(path, index=False, **options)
    assert rows_of(read_table(path)) == rows


NAME_LISTS = {
    "lines.txt": "007\r\n\r\n café \r\nNA".encode("cp1252"),
    "PowerShell.txt": "007\ncafé\nNA\n".encode("utf-16"),
    "column.csv": '"007",\ncafé,\nNA,\n'.encode("utf-8-sig"),
    "headed.csv": "File name\n007\ncafé\nNA\n".encode(),
    "table.tsv": "kind\tStimulus\na\t007\na\tcafé\nb\tNA\n".encode(),
}


@pytest.mark.parametrize("name", NAME_LISTS)
def test_lists_of_names(tmp_path, name):
    (tmp_path / name).write_bytes(NAME_LISTS[name])
    assert read_names(tmp_path / name) == ["007", "café", "NA"]


@pytest.mark.parametrize(
    "content",
    [
        "  1.5e+00  -2\n  0.25   3 \n",
        "# 3dvolreg\n# roll, pitch; in degrees\n1.5 -2\n0.25 3\n",
        "1,5;-2\r\n0,25;3\r\n",
        "1.5\t-2\t\n0.25\t3\t\n",
        "Trans X,Rot_Z,other\n1.5,-2,0\n0.25,3,0\n",
    ],
)
def test_confounds_with_or_without_a_header(tmp_path, content):
    (tmp_path / "motion.txt").write_text(content)
    assert read_confounds(tmp_path / "motion.txt", True, 2).to_numpy().tolist() == [[1.5, -2], [0.25, 3]]


def test_absurd_sizes_are_refused(read, tmp_path, monkeypatch):
    pd.DataFrame({"a": [1]}).to_excel(tmp_path / "t.xlsx")
    monkeypatch.setenv("BRAINLIKE_LARGEST_INPUT", "1kB")
    for call in (lambda: read("a,b\n" + "1,2\n" * 100), lambda: read_table(tmp_path / "t.xlsx")):
        with pytest.raises(InputError, match="over the limit"):
            call()


def test_real_logs_events_and_motion(data):
    names = ["image", "response", "trial", "mask", "category", "correct", "accuracy", "condition"]
    logs = sorted((data / "masking-behavior").glob("*.txt"))
    assert len(logs) == 40
    for path in logs:
        expected = [line.split()[:8] for line in path.read_text().splitlines()[1:]]
        table = read_table(path, columns=names)
        assert table.frame.to_numpy().tolist() == expected and len(expected) == 960
        assert table.numbers("accuracy").tolist() == [float(row[6]) for row in expected]
    for run in range(1, 13):
        stem = data / "haxby2001" / f"run-{run:02d}"
        expected = pd.read_csv(f"{stem}_events.tsv", sep="\t")
        found = read_events(f"{stem}_events.tsv", 2.5, "trial_type", [])[list(expected)]
        assert found.to_numpy().tolist() == expected.to_numpy().tolist()
        motion = Path(f"{stem}_motion.txt")
        np.testing.assert_array_equal(read_confounds(motion, True, 121), np.loadtxt(motion))
