import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

SECTIONS = """Program,Reader,,
Lot,Volts,Gain,Offset,Drift,Temp
L1,70.5,1,2,3,24

DataType:,Median
Location,Sample,IL6,TNF,Total Events
"1(1,A1)",u,10.5,20,800
"2(1,B1)",v,30,40,700

DataType:,Count
Location,Sample,IL6,TNF,Total Events
"1(1,A1)",u,51,52,800
"2(1,B1)",v,53,54,700

-- CRC --
"""


def read(text, **options):
    return read_table(text.encode(), **options)


def warnings(table):
    return [warning["code"] for warning in table.reading["warnings"]]


def test_an_error_lists_the_sections():
    with pytest.raises(InvalidInput, match=r"6 to 8 \(under 'DataType: Median'\).*`last_row`"):
        read(SECTIONS)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("above", [0, 2000])
def test_one_section_can_be_chosen(end, above):
    text = ("note,1\n" * above + SECTIONS).replace("\n", end)
    table = read(text, header_row=6 + above, last_row=8 + above)
    assert (table.sample_ids, table.values.tolist()) == (["u", "v"], [[10.5, 20], [30, 40]])
    assert read(text, header_row=11 + above, last_row=13 + above).values[0].tolist() == [51, 52]


def test_the_last_row_lies_below_the_header():
    with pytest.raises(InvalidInput, match="`last_row` must lie below"):
        read(SECTIONS, header_row=6, last_row=6)


@pytest.mark.parametrize("mark", [",", "\t"])
def test_a_spectrum_between_settings(mark):
    text = "TITLE,oak\nNPOINTS,3\nXYDATA\n402,0.5\n401,0.25\n400,1E-1\n\n##### More\nGain,2\nA,b\n"
    table = read(text.replace(",", mark))
    assert table.feature_names == ["402", "401", "400"]
    assert table.values.tolist() == [[0.5, 0.25, 0.1]]


def test_settings_wider_than_the_table():
    settings = "Mode:,Slew,Parts:,1,,Mode:,Slew\nGain:,32,,,,Gain:,16\nLamp:,1,2,3,4,5,6\n"
    table = read(settings + "Scan\nWavelength (nm),oak\n900.5,1\n901.5,2\n902.5,3\n")
    assert (table.sample_ids, table.values.tolist()) == (["oak"], [[1, 2, 3]])


def test_a_damaged_spectrum_is_not_cut_short():
    with pytest.raises(InvalidInput, match="Line 4"):
        read("XYDATA\n402,0.5\n401,0.25\n400,oops\n399,1\n398,2\n")


@pytest.mark.parametrize(
    "text",
    [
        "sample,a,b\nS1,1,2\nS2,3,4\nsample,a,b\nS1,5,6\nS2,7,8\n",
        "id,400,402\nS1,1,2\nS2,3,4\nid,400,402\nS1,5,6\nS2,7,8\n",
        "gene,S1,S2\nk,1,2\nm,3,4\ngene,S3,S4\nk,5,6\nm,7,8\nn,1,1\n",
    ],
)
def test_stacked_tables_of_the_same_labels_are_refused(text):
    with pytest.raises(InvalidInput, match=r"Line 4 starts another table.*`last_row`"):
        read(text)
    assert read(text, last_row=3).values.shape == (2, 2)
    assert read(text, data_row=2).values.size >= 8


def test_stacked_tables_of_new_samples_are_one():
    table = read("sample,a,b\nQC,1,2\nS1,3,4\nsample,a,b\nQC,5,6\nS2,7,8\n")
    assert table.sample_ids == ["QC", "S1", "QC#2", "S2"]


def test_titles_of_sections_are_not_samples():
    text = "sample,a,b\nControls,,\nS1,1,2\nS2,,\nS3,3,4\nTreated,,\nS4,5,6\n"
    table = read(text)
    assert table.sample_ids == ["S1", "S2", "S3", "S4"]
    assert [one["section"] for one in table.metadata] == ["Controls"] * 3 + ["Treated"]
    assert warnings(table) == ["section_titles", "empty_samples"]
    assert len(read(text, data_row=2).sample_ids) == 6
    assert read("sample,a,b\nS1,1,2\nPlate 2\nS2,3,4\n").sample_ids == ["S1", "S2"]


def test_titles_of_sections_are_not_features():
    table = read("analyte,S1,S2\nMetals,,\nlead,1,2\nAnions,,\nnitrate,3,4\n")
    assert table.annotations["section"] == ["Metals", "Anions"]
    assert len(read("analyte,S1,S2\nlead,1,2\ntin,,\nzinc,3,4\n").feature_names) == 3


def test_one_block_of_quantities_is_read():
    text = (
        ",,,Normalised abundance,,,Raw abundance,,,\n,,,sick,,well,sick,,well,Tags\n"
        "Compound,m/z,Max Fold Change,p,q,r,p,q,r,Mass Error\n"
        "1.5_200m/z,200.1,Infinity,1,2,3,10,20,30,0.1\n2.5_300m/z,300.1,2,4,5,6,40,50,60,0.2\n"
    )
    table = read(text)
    assert (table.sample_ids, table.values[:, 0].tolist()) == (["p", "q", "r"], [1, 2, 3])
    assert [one["group"] for one in table.metadata] == ["sick", "sick", "well"]
    assert "'Raw abundance' (7-9)" in table.reading["warnings"][-1]["detail"]
    assert read(text, feature_columns="7-9").values[:, 0].tolist() == [10, 20, 30]
