"""Headers of several rows, and rows that describe the features."""

import pytest

from labkin.tables import read_table


def read(*lines, **options):
    return read_table("\n".join(lines).encode(), **options)


def test_limits_below_the_header_are_not_samples():
    table = read(
        "Plate Bar Code,Sample Bar Code,Sample Identification,Volume,Measurement Time,C0,Ala",
        ",,,,Class,acyl,amino",
        ",,,,LOD (calc.) 7/1 [uM],0.5,2",
        ",,,,ULOQ [uM],100,900",
        "7-1,101,k1,10,2024.01.02 09:00,31.5,< LOD",
        "7-1,102,k2,10,2024.01.02 09:05,28,310",
    )
    assert (table.sample_ids, table.feature_names) == (["k1", "k2"], ["C0", "Ala"])
    assert table.annotations["ULOQ [uM]"] == [100, 900]


def test_the_header_is_the_row_that_names_the_columns_of_text():
    table = read(
        "Panel;X;X;X;X;X",
        "Assay;IL8;TNF;IL8;QC Warning;QC Deviation from median",
        "Uniprot ID;P10001;P10002;P10003;;Ctrl",
        "k1;1.5;2;3;Pass;0.1",
        "k2;4.5;5;6;Pass;0.2",
        "LOD;0.1;0.2;0.3;;",
        "Missing Data freq.;0%;5%;0%;;",
        "Normalization;Plate;Plate;Plate;;",
    )
    assert table.feature_names == ["IL8", "TNF", "IL8#2"]
    assert table.values.tolist() == [[1.5, 2, 3], [4.5, 5, 6]]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Mg,,Al,\nSample,Conc.,Conc. RSD,Conc.,Conc. RSD", ["Mg", "Al"]),
        (",Ala,,Gly,\nSample,RT,Area,RT,Area", ["Ala RT", "Ala Area", "Gly RT", "Gly Area"]),
        (",Ala,Ala,Gly,Gly\n,d0,d7,d0,d7", ["Ala d0", "Ala d7", "Gly d0", "Gly d7"]),
        ("Sample,Ala,SD,Gly,SD", ["Ala", "Gly"]),
        ("Sample,Fe,Fe error,mean size,size error", ["Fe", "mean size", "size error"]),
    ],
)
def test_names_that_repeat_or_go_in_pairs(header, names):
    assert read(header, "k1,1.5,2,3,4", "k2,5.5,6,7,8").feature_names == names


def test_times_below_one_repeated_name():
    table = read("Well,Content,OD,OD,OD", ",Time [s],0,60,120", "A1,x,1,2,4", "A2,y,1,3,5")
    assert (table.sample_ids, table.feature_names) == (["A1", "A2"], ["0", "60", "120"])


@pytest.mark.parametrize(
    "header",
    [
        "group,a,a\nsample,p,q\ngene,,",
        "Hybridization REF,p,q\ngene_id,scaled,scaled",
        "Samples,p,q\nFactors,a,b",
    ],
)
def test_a_second_row_over_samples_in_columns(header):
    table = read(header, "k1,1,2", "k2,3,4", "k3,5,6")
    assert (table.sample_ids, table.values.tolist()) == (["p", "q"], [[1, 3, 5], [2, 4, 6]])


def test_samples_described_above_a_header_of_groups():
    table = read(
        ",,SAMPLE_NAME,u,v,w,x",
        ",,AGE,30,40,50,50",
        "PATHWAY_SORTORDER,BIOCHEMICAL,HMDB,a,a,b,b",
        "1,Ala,H1,1.5,2,3,4",
        "2,Gly,H2,5.5,6,7,8",
    )
    assert (table.sample_ids, table.feature_names) == (list("uvwx"), ["Ala", "Gly"])
    assert table.metadata[1]["AGE"] == 40


def test_a_column_of_flagged_numbers_is_not_taken_for_text():
    table = read("Analyte,u,v", "Pb,1.5,0.5 U", "Zn,2,1.2J")
    assert (table.sample_ids, table.values[1, 1]) == (["u", "v"], 1.2)
    assert (table.censored[1].tolist(), table.limits[3].tolist()) == ([True, False], [0.5])
