"""CSV as people and spreadsheets save it is read right, or refused with the cause."""

import re

import pytest

from lavender_taichi.core.errors import ConfigError, ModelWarning
from lavender_taichi.loaders import csv_tables
from lavender_taichi.loaders.csv_tables import read_table

TEXT = "time,on\n0,-0.5\n0.25,1e3\n"
GERMAN = TEXT.replace(",", ";").replace(".", ",")
SAME = {
    "plain": TEXT,
    "bom and crlf": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": TEXT.replace(",", "\t").encode("utf-16"),
    "semicolons": GERMAN,
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "quoted decimal commas": '"time","on"\n"0","-0,5"\n"0,25","1e3"\n',
    "stated separator": "sep=;\n" + GERMAN,
    "title": "Targets of run 3;\n;\n" + GERMAN,
    "title with a comma": "Targets, March 3, 2024\n" + TEXT,
    "blank rows": "\n" + TEXT.replace("\n", "\n , \n\n"),
    "empty columns": "".join(f",{line},,\n" for line in TEXT.split()),
    "spaces": TEXT.replace(",", " , ").replace("-", "\N{MINUS SIGN}"),
    "notes": "time,on,note\n0,-0.5\n0.25,1e3,slow; then | fast\n",
    "notes first": 'note,time,on\n,0,-0.5\n"up, down",0.25,1e3\n',
    "no notes yet": "time,on,note\n0,-0.5,\n0.25,1e3,\n",
    "savetxt": "# " + TEXT.replace(",", " "),
}
REFUSED = {
    "empty": ("", "t.csv: there is no row of numbers"),
    "word": (TEXT + "1,x\n", "t.csv:4: column 2: expected a finite number, got 'x'"),
    "slip in the first row": ("O,1\n1,2.5\n", "t.csv:1: column 1: expected a finite number"),
    "error in the first row": ("a,b\n#DIV/0!,1\n1,2\n", "t.csv:2: column 1: expected a finite"),
    "units": ("a,b\ns,rad\n1,2\n", "t.csv:2: either this line or line 1 could name the columns"),
    "not finite": ("nan,1\n", "t.csv:1: column 1: expected a finite number"),
    "gap": ("1,2,3\n1,,3\n", "t.csv:2: column 2: expected a finite number, got nothing"),
    "ragged": (TEXT + "1,2,3\n", "t.csv:4: expected 2 numbers"),
    "header": ("a,b\n0,5,1,5\n", "t.csv:1: this header names 2 columns, but the next row has 4"),
    "same name": ("a,a\n1,2\n", "t.csv:1: two columns are named 'a'"),
    "one column or two": ("x\n0,5\n1,25\n", "t.csv:2: '0,5' could be two columns, or one number"),
    "thousands": ("1\t1,250\n", "t.csv:1: '1,250' could be 1.250 or 1250"),
    "both marks": ("0,5;1\n1.250;2\n", "t.csv:1: '0,5' has a comma, and '1.250' on line 2 a point"),
    "numbered header": ("0,1,2\n.1,.1,.1\n.1,.1,.1\n", "t.csv:1: this line could be values, or"),
    "pandas": (",0,1\n0,.1,.1\n1,.1,.1\n", "t.csv:1: the first column has no name, and looks"),
    "pandas with names": (",a,b\n0,.1,.1\n1,.1,.1\n", "the index of the rows"),
    "write.csv": ('"","V1","V2"\n"1",.1,.1\n"2",.1,.1\n', "row.names=FALSE"),
    "write.table": ('"V1" "V2"\n"1" .1 .1\n"2" .1 .1\n', "row.names=FALSE"),
    "workbook": (b"PK\x03\x04", "save the sheet as CSV"),
    "half a character": (TEXT.encode("utf-16")[:-1], "this is not text"),
}


def read(folder, content):
    (folder / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    names, values = read_table(folder / "t.csv")
    return names, values.tolist()


@pytest.mark.parametrize("variant", SAME)
def test_other_forms_are_the_same_table(tmp_path, variant):
    assert read(tmp_path, SAME[variant]) == (("time", "on"), [[0, -0.5], [0.25, 1000]])


def test_a_header_is_optional_and_one_column_is_enough(tmp_path):
    assert read(tmp_path, "A hill\n0,0.5\n1,2\n") == (None, [[0, 0.5], [1, 2]])
    assert read(tmp_path, "sep=;\nx\n0,5\n1\n") == (("x",), [[0.5], [1]])


def test_rows_that_only_resemble_a_numbered_header_are_values(tmp_path):
    assert read(tmp_path, "0,1,2\n0,1,2\n") == (None, [[0, 1, 2]] * 2)
    assert read(tmp_path, "0.0,1\n2,3\n") == (None, [[0, 1], [2, 3]])
    with pytest.warns(ModelWarning, match="pandas.*read as values"):
        assert read(tmp_path, "0,1\n2,3\n") == (None, [[0, 1], [2, 3]])


def test_text_is_refused_only_in_a_column_that_is_read(tmp_path):
    (tmp_path / "t.csv").write_text("on,note\n1,2\n3,slow\n")
    names, values = read_table(tmp_path / "t.csv", lambda name: name == "on")
    assert (names, values.tolist()) == (("on",), [[1], [3]])
    with pytest.raises(ConfigError, match="3: column 2: expected a finite number, got 'slow'"):
        read_table(tmp_path / "t.csv", lambda name: name == "note")


@pytest.mark.parametrize("variant", REFUSED)
def test_what_cannot_be_read_names_the_cause(tmp_path, variant):
    content, message = REFUSED[variant]
    with pytest.raises(ConfigError, match=re.escape(message)):
        read(tmp_path, content)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(csv_tables, limit, 5)
    with pytest.raises(ConfigError, match="at most"):
        read(tmp_path, TEXT)
