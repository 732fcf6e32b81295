import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

LONG = (
    "sample,batch,time,analyte,value,unit\n"
    "A,1,9:00,Glc,5.5,mM\nA,1,9:01,Urea,<2,mg/L\nB,2,9:02,Glc,6,mM\nB,2,9:03,Na,140,mM\n"
)


def read(text, **options):
    return read_table(text.encode(), **options)


def test_results_become_a_matrix():
    table = read(LONG + "Total,,,,151.5,\n")
    np.testing.assert_array_equal(table.values, [[5.5, np.nan, np.nan], [6, np.nan, 140]])
    assert table.feature_names == ["Glc", "Urea", "Na"]
    assert table.censored.tolist() == [[False, True, False], [False] * 3]
    assert table.annotations["unit"] == ["mM", "mg/L", "mM"]
    assert table.metadata == [{"batch": 1}, {"batch": 2}]


def test_one_result_is_a_table():
    assert read("sample,analyte,value\nA,Glc,5\n").feature_names == ["Glc"]


def test_a_retest_replaces_a_result_and_a_blank_does_not():
    text = LONG + "A,1,9:05,Urea,3,mg/L\nA,1,9:06,Glc,,mM\n"
    table = read(text)
    assert (table.values[0, :2].tolist(), table.censored.any()) == ([5.5, 3], False)
    assert table.reading["warnings"][0]["code"] == "repeated_results"
    assert read(text, repeats="first").censored[0, 1]
    with pytest.raises(InvalidInput, match="'Urea' of 'A'"):
        read(text, repeats="error")


def test_spellings_merge_unless_a_sample_has_both():
    assert read(LONG + "C,3,9:05,glc,7,mM\n").values[:, 0].tolist() == [5.5, 6, 7]
    assert read(LONG + "B,2,9:05,NA,7,mM\n").feature_names[2:] == ["Na", "NA"]


def test_unusual_names_are_asked_for():
    text = "who,what,much\nA,x,1\nA,y,2\nB,x,3\nB,y,4\n"
    with pytest.raises(InvalidInput, match="sample_column"):
        read(text)
    table = read(text, sample_column="who", feature_column="what", value_column="much")
    assert table.values.tolist() == [[1, 2], [3, 4]]


def test_a_wide_table_with_a_compound_and_its_concentration_stays_wide():
    text = "sample,compound,concentration,f1,f2\nA,x,1,5,6\nA,x,1,5,7\nB,y,2,8,9\nB,y,2,8,8\n"
    assert read(text).reading["layout"] == "wide"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG.replace("6,mM", "6,g/L"), "'Glc' has results in 'mM', 'g/L'"),
        (LONG.replace("5.5", "haemolysed"), "Line 2, column 'value'"),
        (LONG.replace("Urea", ""), "Result 2"),
    ],
)
def test_bad_results(text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_a_test_with_words_for_results_is_metadata():
    text = LONG + "A,1,9:05,HIV,Negative,\nC,3,9:06,HIV,Positive,\n"
    table = read(text)
    assert (table.sample_ids, table.feature_names) == (["A", "B", "C"], ["Glc", "Urea", "Na"])
    assert [record["HIV"] for record in table.metadata] == ["Negative", None, "Positive"]
    with pytest.raises(InvalidInput, match="Line 6"):
        read(text, known_features=["Glc", "HIV"])


def test_a_normalised_value_comes_before_a_count():
    table = read("SampleID,Assay,Count,NPX\nA,x,70,1\nA,y,80,2\nB,x,90,3\nB,y,60,4\n")
    assert table.values.tolist() == [[1, 2], [3, 4]]
    assert "not 'Count'" in table.reading["warnings"][0]["detail"]


def test_an_undetected_result_is_censored():
    table = read("sample,analyte,result,lab_qualifiers\nA,Pb,0.5,U\nA,Zn,2,J\n")
    assert (table.censored.tolist(), table.values[0, 1]) == ([[True, False]], 2)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Run,Protein.Group,PG.Quantity,PG.MaxLFQ" + ",Score" * 40, "{s},{f},9,{v}" + ",7" * 40),
        ("Sequence,Raw file,Leading razor protein,Intensity", "{f},{s},P1,{v}"),
        ("ProteinName,PeptideSequence,Run,Intensity", "P1,{f},{s},{v}"),
        ("Protein,Peptide,Replicate,Area,Background", "P1,{f},{s},{v},9"),
        ("sys_sample_code,chemical_name,result_value,dilution_factor", "{s},{f},{v},1"),
        ("Well,Fluor,Target,Sample,Cq", "A{v},{f},,{s},{v}"),
        ("sample,what,value,sd", "{s},{f},{v},0.{v}"),
    ],
    ids=["DIA-NN", "evidence", "MSstats", "Skyline", "EQuIS", "no targets", "any name"],
)
def test_long_reports(header, row):
    rows = [row.format(s="uv"[at // 2], f="xy"[at % 2], v=at + 1) for at in range(4)]
    table = read("\n".join([header, *rows]))
    assert (table.sample_ids, table.feature_names) == (["u", "v"], ["x", "y"])
    assert table.values.tolist() == [[1, 2], [3, 4]]
