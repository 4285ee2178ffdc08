import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gimbal import InputError
from gimbal.storage.tables import read_table

ROWS = [[1.5, -2, 30], [4, 5.25, 6]]


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode())
        return read_table(path)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n1.5,-2,30\n4,5.25,6\n",
        "1.5,-2,30\n4,5.25,6",
        "\ufeffX,Y,Z\r\n1.5,-2,30\r\n4,5.25,6\r\n",
        "z;y;x\n30;-2;1,5\n6;5,25;4\n",
        "x\ty\tz\n\n1.5\t−2\t30\n\t\t\n4\t5.25\t6\n",
        "  x    y   z\n1.5   -2  30\n  4 5.25   6\n",
        'Flight 3,,\n,,\n"x","y","z"\n"1.5","-2","30"\n4, 5.25 ,6,\n',
        "My flight\n1.5, -2, 30\n4, 5.25, 6\n",
        "x,y,z\n1.5,-2,30\n# a remark\nx,y,z\n4,5.25,6\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    assert read(text).columns(["x", "y", "z"]).tolist() == ROWS


def test_notes_survive_a_spreadsheet(read):
    assert read('# law: paper,,\n"# rig: a, b",,\nx,y,z\n1,2,3\n').notes == ["law: paper", "rig: a, b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows of numbers"),
        ("x,y,z\n1,2,3\n\n4,five,6\n", "line 4, column y: expected a number, found 'five'"),
        ("x,y,z\n1,2,3\n4,5\n", "line 3, column z: expected a number, found an empty cell"),
        ("x,y,z\n1,2,3\n4,5,6,7\n", "line 3: more than 3 cells"),
        ("x;y;z\n1,234;2;3\n", "ambiguous"),
        ("x,y,w\n1,2,3\n", "no column is called z"),
        ("x,y,z,x\n1,2,3,4\n", "more than one column is called x"),
        ("x,y,z\n1,2,3\n#REF!,5,6\n", "line 3, column x"),
        ("1,2\n", "has 2 columns"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).columns(["x", "y", "z"])


def test_a_file_over_the_limit_is_refused(tmp_path):
    (path := tmp_path / "big.csv").write_text("1,2\n" * 1000)
    with pytest.raises(InputError, match="over the limit"):
        read_table(path, max_bytes=1000)


@given(st.text('0123456789,;.\t \n\r"#xe-', max_size=60))
def test_any_text_gives_finite_numbers_or_an_error(read, text):
    try:
        table = read(text)
        assert np.isfinite(table.columns(table.names)).all()
    except InputError as error:
        assert "table.csv" in str(error)


@pytest.mark.parametrize(
    "rows", [["#1 mast", "tree"], ["tree", "#1 mast"], ["#1", "#2"], ["#north", "#south"], ["7", '"#west"']]
)
def test_a_name_may_begin_with_a_hash(read, rows):
    table = read(f"name,x,y,z\n{rows[0]},1.5,-2,30\n# a remark, of 3 words\n{rows[1]},4,5.25,6\n")
    assert table.columns(["x", "y", "z"]).tolist() == ROWS


def test_a_row_that_may_be_out_of_use_is_not_guessed_at(read):
    assert len(read("x,y,z\n1,2,3\n#4,5,6\n")) == 1
    with pytest.raises(InputError, match="line 3: this may be a row whose name begins with #"):
        read("name,x,y,z\ntree,1,2,3\n#mast,4,5,6\n")


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\nm,(m),[cm]\n1.5,-2,3000\n4,5.25,600\n",
        "x y z\nm - m\n1.5 -2 30\n4 5.25 6\n",
        "X (mm);Y;Z [m]\n1500;-2;30\n4000;5,25;6\n",
        "# z,y,x\n30,-2,1.5\n6,5.25,4\n",
        "#,x,y,z\n1,1.5,-2,30\n2,4,5.25,6\n",
    ],
)
def test_units_and_names_above_the_numbers_are_heeded(tmp_path, text):
    (path := tmp_path / "table.csv").write_text(text)
    assert read_table(path, usual="xyz").columns(["x", "y", "z"]) == pytest.approx(np.array(ROWS))


def test_an_unknown_unit_is_refused(read):
    with pytest.raises(InputError, match="column z has an unknown unit; found fathoms"):
        read("x,y,z\nm,m,fathoms\n1,2,3\n").numbers("z")


def test_a_point_among_decimal_commas_is_not_guessed_at(tmp_path):
    (file := tmp_path / "table.csv").write_text("time;up\n0,5;987\n1,5;2.871\n")
    with pytest.raises(InputError, match=r"line 3, column up: the point in '2\.871' is ambiguous"):
        read_table(file).numbers("up")
