import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

HEADER = "\t".join(["", *map(str, range(1, 13))]) + "\n"


def line(mark, start, read=""):
    return "\t".join([mark, *(str(start + at) for at in range(12)), read]) + "\n"


def test_each_grid_is_a_feature_and_a_map_is_metadata():
    layout = "".join(letter + "\tblank" * 12 + "\n" for letter in "AB")
    text = f"Reader:\tX\n\nLayout\n{HEADER}{layout}"
    for title, start in (("OD 450", 100), ("OD 620", 200)):
        text += f"\n{title}\n{HEADER}{line('A', start)}{line('B', start + 20)}"
    table = read_table(text.encode())
    assert table.feature_names == ["OD 450", "OD 620"]
    assert (table.sample_ids[13], table.values[13].tolist()) == ("B2", [121, 221])
    assert table.metadata[0] == {"Layout": "blank"}


def test_reads_may_share_a_grid():
    lines = [line("A", 10, "450"), line("", 30, "620"), line("B", 50, "450"), line("", 70, "620")]
    table = read_table((HEADER + "".join(lines)).encode())
    assert (table.feature_names, table.values[12].tolist()) == (["450", "620"], [50, 70])


def test_a_grid_can_be_read_as_it_stands():
    text = (HEADER + line("A", 5) + line("B", 30)).encode()
    assert read_table(text).values.shape == (24, 1)
    assert read_table(text, layout="wide").values.shape == (2, 12)


def test_rows_without_letters_are_counted():
    rows = [line("25.0" if at == 0 else "", 20 * at) for at in range(8)]
    text = f"##BLOCKS= 1\nTemperature{HEADER}{''.join(rows)}~End\n"
    table = read_table(text.encode())
    assert (table.sample_ids[-1], table.values[-1].tolist()) == ("H12", [151])


def test_part_of_a_plate():
    table = read_table(b"OD\n<>\t2\t3\nB\t1\t2\nC\t3\t4\n")
    assert table.sample_ids == ["B2", "B3", "C2", "C3"]
    assert table.values[:, 0].tolist() == [1, 2, 3, 4]


def test_an_empty_map_is_not_the_measurements():
    text = line("", 5) * 8 + "Map\n" + HEADER + "".join(c + "\t-" * 12 + "\n" for c in "AB")
    with pytest.raises(InvalidInput, match="No plate of numbers"):
        read_table(text.encode())


@pytest.mark.parametrize(("height", "width"), [(4, 6), (6, 8), (32, 48)])
def test_other_sizes_of_plate(height, width):
    letters = [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "AA", "AB", "AC", "AD", "AE", "AF"][:height]
    lines = [",".join(["", *map(str, range(1, width + 1))])]
    lines += [letter + f",{at}.5" * width for at, letter in enumerate(letters)]
    table = read_table("\n".join(lines).encode())
    assert table.values.shape == (height * width, 1)
    assert (table.sample_ids[-1], table.values[-1, 0]) == (f"{letters[-1]}{width}", height - 0.5)


def test_lettered_samples_are_not_a_plate():
    text = "sample,1,2,3,4,5,6\n" + "".join(letter + ",0.5" * 6 + "\n" for letter in "ABC")
    assert read_table(text.encode()).values.shape == (3, 6)
