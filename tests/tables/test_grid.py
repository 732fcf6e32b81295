"""Delimited text, from bytes to a table."""

import re

import numpy as np
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

VALUES = [[1.5, 2000.25, 3], [4.5, 5, -6], [7, 8.5, 9]]
PLAIN = "sample,a,b,c\nS1,1.5,2000.25,3\nS2,4.5,5,-6\nS3,7,8.5,9\n"
TURNED = "gene\tS1\tS2\tS3\na\t1.5\t4.5\t7\nb\t2000.25\t5\t8.5\nc\t3\t-6\t9\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def read(text, **options):
    return read_table(text.encode(), **options)


def under_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


def with_columns(text, *cells):
    """Put a cell after the first of each line."""
    lines = [line.partition("\t") for line in text.splitlines()]
    return "\n".join(f"{a}\t{cell}\t{b}" for (a, _, b), cell in zip(lines, cells, strict=True))


SAME_TABLE = {
    "plain": PLAIN,
    "turned": TURNED,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "blank lines": "\n" + PLAIN.replace("\n", "\n  \n") + ",,,\n",
    "semicolons": PLAIN.replace(",", ";"),
    "decimal comma": GERMAN,
    "thousands points": GERMAN.replace("2000", "2.000"),
    "thousands commas": PLAIN.replace("2000.25", '"2,000.25"'),
    "quoted decimal comma": re.sub(r"(\d+,\d+)", r'"\1"', GERMAN).replace(";", ","),
    "bars": PLAIN.replace(",", "|"),
    "aligned with spaces": "  " + PLAIN.replace(",", "    "),
    "padded": PLAIN.replace(",", " , "),
    "all quoted": re.sub(r"([^,\n]+)", r'"\1"', PLAIN),
    "trailing delimiters": PLAIN.replace("\n", ",\n"),
    "trailing delimiters below the header": PLAIN.replace("\n", ",\n").replace("c,", "c"),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "titles": "Run 12, plasma\nPlate,4\nOperator:,Kim\n\n" + PLAIN,
    "padded titles": "Run 12,,,\nPlate,4,,\n,,,\n" + PLAIN,
    "long preamble": "".join(f"Setting {at},{at}\n" for at in range(40)) + PLAIN,
    "comments": "# made by, for, and, with\n" + under_header(PLAIN, "# first batch"),
    "groups above": ",Lipids,Lipids,Sugars\n" + PLAIN,
    "units": under_header(PLAIN, ",mg/L,mg/L,%"),
    "dashes for units": under_header(PLAIN, ",-,-,-"),
    "totals": PLAIN + "Total,13,2013.75,6\nMean,4.3,671.25,2\n",
    "remark": PLAIN + "\nEnd of report\n",
    "padded remark": PLAIN + "Note: fasted,,,\n",
    "header repeated": PLAIN.replace("S3", "sample,a,b,c\nS3"),
    "pandas index": "".join(
        f"{at},{line}\n" for at, line in zip(["", 0, 1, 2], PLAIN.split(), strict=True)
    ),
    "R write.table": re.sub(r"([a-cS]\d?)", r'"\1"', TURNED[5:]).replace("\t", " "),
    "OTU table": "# Constructed from biom file\n" + TURNED.replace("gene", "#OTU ID"),
    "taxonomy": with_columns(
        TURNED.replace("gene", "#OTU ID"), "taxonomy", *["k__B; p__F; c__C"] * 3
    ),
    "featureCounts": '# Program:featureCounts v2; Command:"featureCounts" "-a" "x.gtf"\n'
    + with_columns(
        TURNED.replace("gene", "Geneid"),
        "Chr\tStart\tEnd\tStrand\tLength",
        "1\t11\t90\t+\t80",
        "1;1;1\t5;50;500\t9;99;999\t-;-;-\t555",
        "X\t7\t9\t-\t3",
    ),
    "entrez ids": with_columns(TURNED.replace("gene", "Hugo_Symbol"), "Entrez_Gene_Id", 7, 12, 90),
    "label row": under_header(TURNED.replace("gene", "Sample"), "Label\tko\twt\tko"),
    "numeric class row": under_header(TURNED, "class\t0\t1\t0"),
    "label row last": TURNED + "group\tko\twt\tko\n",
    "numeric class": with_columns(PLAIN.replace(",", "\t"), "class", 0, 1, 0),
}


@pytest.mark.parametrize("kind", SAME_TABLE)
def test_every_way_of_writing_one_table(kind):
    table = read(SAME_TABLE[kind])
    assert (table.sample_ids, table.feature_names) == (["S1", "S2", "S3"], ["a", "b", "c"])
    assert table.values.tolist() == VALUES
    assert table.values.flags.c_contiguous


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
@pytest.mark.parametrize("name", ["µg/L", "°C", "Größe é", "±½", "à"])
def test_encodings(encoding, name):
    assert read_table(PLAIN.replace(",b,", f",{name},").encode(encoding)).feature_names[1] == name


def test_another_encoding_is_an_option():
    data = PLAIN.replace("S1", "Проба").encode("cp1251")
    table = read_table(data, encoding="cp1251")
    assert (table.sample_ids[0], table.reading["warnings"]) == ("Проба", [])
    assert [warning["code"] for warning in read_table(data).reading["warnings"]] == ["encoding"]


def test_metadata_is_typed_unless_that_loses_text():
    table = read("id,batch,plate,group,x\n007,1,007,a,1\n7,NA,100,,2\n7,2.5,012,None,3\n")
    assert table.sample_ids == ["007", "7", "7#2"]
    assert table.metadata == [
        {"batch": 1, "plate": "007", "group": "a"},
        {"batch": None, "plate": "100", "group": None},
        {"batch": 2.5, "plate": "012", "group": "None"},
    ]
    assert "duplicate_sample_ids" in [warning["code"] for warning in table.reading["warnings"]]


def test_annotations_follow_the_orientation():
    assert read(SAME_TABLE["units"]).annotations == {"unit": ["mg/L", "mg/L", "%"]}
    assert read(SAME_TABLE["label row"]).metadata[1] == {"Label": "wt"}
    assert read(SAME_TABLE["numeric class row"]).metadata[1] == {"class": 1}
    assert read(with_columns(TURNED, "Units", "g", "g", "L")).annotations["unit"] == ["g", "g", "L"]


def test_gaps_are_counted_and_turned_with_the_table():
    text = "gene,S1,S2\na,<0.5,NA\nb,0,>9\nc,,-999\n"
    table = read(text, missing_values=["-999"])
    assert (table.reading["n_missing"], table.reading["n_censored"]) == (3, 2)
    assert table.censored.tolist() == [[True, False, False], [False, True, False]]
    assert read(text, zeros="missing").reading["n_missing"] == 3


def test_maxquant_prefers_lfq_and_flags_artefacts():
    text = (
        "Protein IDs\tPeptides\tIntensity\tIntensity A\tIntensity B\tLFQ intensity A\t"
        "LFQ intensity B\tReverse\tid\nP1\t3\t9\t4\t5\t0\t7\t\t0\nREV__P2\t1\t3\t1\t2\t8\t6\t+\t1\n"
    )
    table = read(text)
    np.testing.assert_array_equal(table.values, [[np.nan, 8], [7, 6]])
    assert table.annotations["flag"] == [None, "Reverse"]
    assert read(text, feature_columns="Intensity *").values.tolist() == [[4, 1], [5, 2]]


def test_a_header_of_wavelengths():
    axis = ",".join(map(str, range(900, 920, 2)))
    row = ",".join(["0.5", "0.25"] * 5)
    assert read(f"{axis}\n{row}\n{row}\n").feature_names[:2] == ["900", "902"]
    table = read(f"octane,{axis}\n87.5,{row}\n88.5,{row}\n")
    assert (table.values.shape, table.metadata[0]) == ((2, 10), {"octane": 87.5})


@pytest.mark.parametrize(
    ("text", "ids", "names"),
    [
        ("label,Group,numOtus,Otu1,Otu2\n0.03,F3,2,5,6\n", ["F3"], ["Otu1", "Otu2"]),
        (f",{'ACGT' * 30},{'TGCA' * 30}\nF3,1,2\n", ["F3"], ["ACGT" * 30, "TGCA" * 30]),
        (",mz,rt,liver,lung\n1,200.1,30,5,6\n2,300.1,20,7,8\n", ["liver", "lung"], ["1", "2"]),
        ("oak,,ash,\nnm,Abs,nm,Abs\n800,1,800,2\n799,3,799,4\n", ["oak", "ash"], ["800", "799"]),
        (
            "Cycle Nr.,1,2,3,4\nTime [s],0,5,10,15\nTemp.,37,37,37,37\nA1,4,3,8,1\n",
            ["A1"],
            list("1234"),
        ),
        ("ENSG000001\t5\nENSG000002\t0\n", ["0"], ["ENSG000001", "ENSG000002"]),
    ],
    ids=["mothur", "DADA2", "peak table", "paired axes", "kinetic", "HTSeq"],
)
def test_programs_exports(text, ids, names):
    table = read(text)
    assert (table.sample_ids, table.feature_names) == (ids, names)


def test_sparse_first_rows_are_not_titles():
    assert read("1,,,\n2,,,5\n3,9,2,1\n4,1,7,3\n").values.shape == (4, 4)


def test_spectra_in_columns():
    table = read("Wavelength (nm),oak,ash\n" + "".join(f"{400 + at},1,2\n" for at in range(20)))
    assert (table.sample_ids, table.feature_names[0]) == (["oak", "ash"], "400")


@pytest.mark.parametrize("text", ["1,2,3\n4,5,6\n", "0,1,2\n3,4,5\n", "1 2 3 \n4 5 6 \n"])
def test_bare_numbers_have_generated_labels(text):
    table = read(text)
    assert table.values.shape == (2, 3)
    assert table.reading["sample_ids"] == table.reading["feature_names"] == "generated"


def tall(header, label):
    return header + "\n" + "".join(f"{label.format(at)}{at * 7 % 5}.5,2\n" for at in range(30))


@pytest.mark.parametrize(
    ("header", "label", "n_samples"),
    [
        ("x,z", "", 30),
        ("id,x,z", "k{},", 30),
        (",x,z", "{},", 30),
        ("Probe-Nr,x,z", "Sample {},", None),
        (",x,z", "patient_{},", 30),
        ("code,kind,x,z", "k{},a,", 30),
        ("probe,x,z", "k{},", 2),
        ("id,x,z", "ENSG0000000{},", 2),
        (",ctrl_1,ctrl_2", "k{},", 2),
        (",x,z", "k{},", None),
        ("sample,x,z", "gene{},", None),
    ],
)
def test_orientation_of_a_tall_table(header, label, n_samples):
    text = tall(header, label)
    if n_samples:
        assert len(read(text).sample_ids) == n_samples
        return
    with pytest.raises(InvalidInput, match=r"samples_in=rows gives 30.*samples_in=columns gives 2"):
        read(text)
    assert read(text, samples_in="columns").sample_ids == ["x", "z"]


def test_known_features_settle_orientation_and_roles():
    assert len(read(tall(",x,z", "k{},"), known_features={"k1", "k2"}).sample_ids) == 2
    assert read("id,age,x\na,40,1\n", known_features={"age", "x"}).feature_names == ["age", "x"]
    assert read("900,902,904\n5,1,2\n", known_features={"902", "904"}).values.shape == (1, 3)
    with pytest.raises(InvalidInput, match="'x' is 'high'"):
        read("id,age,x\na,40,high\n", known_features={"age", "x"})


def test_every_part_can_be_overridden():
    text = "p,q,r,s\nk,l,m,n\n1,2,3,4\n5,6,7,8\n9,10,11,12\n"
    table = read(text, header_row=2, data_row=4, id_column="l", metadata_columns=["4"])
    assert (table.sample_ids, table.values.tolist()) == (["6", "10"], [[5, 7], [9, 11]])
    assert table.metadata[0] == {"n": 8}
    assert read("id;x\na;1,234\n", decimal=",").values.tolist() == [[1.234]]
    assert read("id:x\na:1\n", delimiter=":").values.tolist() == [[1]]
    assert read(PLAIN, id_column="").reading["sample_ids"] == "generated"
    assert read(TURNED, metadata_columns="b").metadata[1] == {"b": 5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        ("id,a,b\n", "no rows"),
        (PLAIN.replace("4.5,", ""), "Line 3 has 3 cells"),
        (PLAIN.replace("4.5,", "4.5,1,"), "Line 3 has 5 cells"),
        (PLAIN.replace("1.5,", "1.5,1,"), "Line 2 has 5 cells"),
        (PLAIN.replace(",8.5,9", ""), "Line 4 has 2 cells"),
        (PLAIN + "S4", "Line 5 has 1 cell"),
        ("a,b\n1,2\n3,4,5\n", "Line 3"),
        ("a,b,c\n1,2\n3,4\n", "Line 2"),
        ("id,a\ns1,1,2\n", "Line 2"),
        ("1,2,3\n4,5\n", "Line 2"),
        (PLAIN.replace("4.5", "oops"), "Line 3, column 'a' is 'oops'"),
        (PLAIN.replace("1.5,2000.25,3", "fail,fail,fail"), "Line 2, column 'a'"),
        ("a,b\n1,x\n3,4\n", "Line 2, column 'b'"),
        ("a,b\nx,2\n3,4\n", "Line 2, column 'a'"),
        ("id,a,b\nk,1,oops\nl,2,oops\nm,3,oops\nn,4,1\no,5,2\n", "missing_values"),
        (PLAIN.replace("4.5", "inf"), "infinity"),
        (PLAIN.replace("4.5", "1e999"), "infinity"),
        ("id;x\na;1,234\nb;2,500\n", "`decimal`"),
        (GERMAN.replace("4,5", "4.5"), "`decimal`"),
        (PLAIN.replace("S2", '"S2'), "line 3 never closes"),
        ("id,group\na,x\nb,y\n", "no rows of numbers|No column"),
    ],
)
def test_bad_input_names_its_cause(text, message):
    with pytest.raises(InvalidInput, match=message) as raised:
        read(text)
    assert raised.value.__cause__ is None


@pytest.mark.parametrize("samples_in", ["rows", "columns"])
def test_a_file_of_many_chunks_is_exact_to_its_end(samples_in):
    values = np.random.default_rng(0).normal(size=(3000, 50))
    lines = [f"k{at},,{','.join(map(repr, row))}" for at, row in enumerate(values.tolist())]
    header = "id,later," + ",".join(f"c{at}" for at in range(50))
    lines[-1] = lines[-1].replace(",,", ",é,").rpartition(",")[0] + ",<2"
    values[-1, -1] = np.nan
    table = read_table("\n".join([header, *lines]).encode("latin-1"), samples_in=samples_in)
    np.testing.assert_array_equal(table.values, values if samples_in == "rows" else values.T)
    assert table.censored[-1, -1]
    assert "é" in (table.metadata[-1].get("later"), table.annotations.get("later", [0])[-1])
    with pytest.raises(InvalidInput, match="Line 3001, column 'c49'"):
        read("\n".join([header, *lines]) + "x", samples_in=samples_in)


def test_short_rows_are_missing_on_request():
    text = PLAIN.replace(",5,-6", "")
    with pytest.raises(InvalidInput, match="`short_rows=missing`"):
        read(text)
    expected = [VALUES[0], [4.5, np.nan, np.nan], VALUES[2]]
    np.testing.assert_array_equal(read(text, short_rows="missing").values, expected)


def test_tabs_trimmed_from_empty_notes():
    text = "sample\ta\tb\tnote\tby\nS1\t1\t2\nS2\t3\t4\tlate\tkim\nS3\t5\t6\n"
    table = read(text)
    assert (table.values[2].tolist(), table.metadata[1]["by"]) == ([5, 6], "kim")
    for refused, options in ((text, {"short_rows": "error"}), (text.replace("5\t6", "6\t"), {})):
        with pytest.raises(InvalidInput, match="has 3 cells"):
            read(refused, **options)


def test_gct_rows_may_end_early_unless_the_file_does():
    text = "#1.2\n2\t2\nName\tDescription\tp\tq\nk\tna\t1\nm\tna\t3\t4\n"
    np.testing.assert_array_equal(read(text).values, [[1, 3], [np.nan, 4]])
    with pytest.raises(InvalidInput, match="has 3 cells"):
        read(text[:-3])


@pytest.mark.parametrize("text", [PLAIN, "id,a\nS1,1\nS2,2\nS3,x"])
def test_a_body_without_line_ends_suggests_the_cause(text):
    with pytest.raises(InvalidInput, match="--data-binary"):
        read(text.replace("\n", ""))


def test_a_header_in_two_steps():
    table = read(
        ",,,Code,10-1,10-2\n,,,Target,p53,Raf\n,,,Dilution,20,5\nPlate,SampleId,Scale,,,\n"
        "x,1,0.9,,400.5,30\nx,2,1.1,,500,60\n"
    )
    assert (table.sample_ids, table.feature_names) == (["1", "2"], ["10-1", "10-2"])
    assert table.annotations == {"Target": ["p53", "Raf"], "Dilution": [20, 5]}
    assert table.metadata[0] == {"Plate": "x", "Scale": 0.9}


def test_a_long_table_with_no_column_named_for_samples():
    rows = [f"w{at // 2},{at},{at},{['Pb', 'Zn'][at % 2]},mg/L,{at}.5" for at in range(12)]
    with pytest.raises(InvalidInput, match="Set `sample_column`"):
        read("\n".join(["station,storm,zone,parameter,units,res", *rows]))


def test_empty_columns_alone_are_no_measurements():
    with pytest.raises(InvalidInput, match="No column holds"):
        read("sample,kind,later\nS1,a,\nS2,b,\n")


def test_a_pedigree_is_not_genotypes():
    table = read(
        "FID IID PAT MAT SEX PHENOTYPE rs1_A rs2_G\nf 11 0 0 1 -9 0 2\nf 12 0 0 2 1 1 NA\n"
    )
    assert (table.sample_ids, table.feature_names) == (["11", "12"], ["rs1_A", "rs2_G"])


def test_two_columns_along_an_axis_are_one_spectrum():
    table = read("".join(f"{at},{at * 7 % 5}.5\n" for at in range(60)))
    assert table.values.shape == (1, 60)


def test_sample_codes_that_pass_for_gene_symbols():
    codes = [f"{letter}X{letter}1" for letter in "ABCDEFGHIJKL"]
    text = f"#OTU ID,{','.join(codes)},taxonomy\n" + "".join(
        f"{at}{',3' * 12},k__{at}\n" for at in range(300, 330)
    )
    assert read(text).sample_ids == codes


def test_results_that_were_not_detected_are_censored():
    table = read(
        "sys_sample_code,chemical_name,result_value,detect_flag,reporting_detection_limit\n"
        "w1,Lead,0.5,N,0.5\nw1,Zinc,3,Y,1\nw2,Lead,2,Y,0.5\nw2,Zinc,,N,1\n"
    )
    assert table.censored.tolist() == [[True, False], [False, True]]
    assert table.limits[3].tolist() == [0.5, 1]


def test_json_rows_under_a_header():
    table = read('[["sample", "a", "b"], ["007", 1.5, null], ["008", "<2", 4]]')
    assert (table.sample_ids, table.feature_names) == (["007", "008"], ["a", "b"])
    assert (table.reading["n_missing"], table.reading["n_censored"]) == (1, 1)


@pytest.mark.parametrize(
    ("text", "option"),
    [
        (PLAIN, "sheet"),
        (PLAIN, "layer"),
        (PLAIN, "member"),
        (PLAIN, "records_path"),
        ("[[1, 2]]", "id_column"),
        ('[{"a": 1}]', "header_row"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(text, option):
    with pytest.raises(InvalidInput, match=f"`{option}` .* Leave it out"):
        read(text, **{option: "2"})
    assert read(text, id_column="").values.size
