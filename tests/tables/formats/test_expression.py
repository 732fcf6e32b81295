import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

GCT = b"#1.3\n2\t2\t1\t1\nid\tentrez\tA\tB\ndose\tna\t1\t10\nAGE\t7\t1\t2\nTotal\t8\t3\t4\n"
GEO = (
    b'!Series_title\t"A study, of things"\n\n!Sample_title\t"one"\t"two"\n'
    b'!Sample_characteristics_ch1\t"age: 40"\t"sex: F"\n'
    b'!Sample_characteristics_ch1\t"sex: M"\t""\n!series_matrix_table_begin\n'
    b'"ID_REF"\t"GSM1"\t"GSM2"\n7892501\t1.5\tnull\n7892502\t3\t4\n!series_matrix_table_end\n'
)


def test_gct_declares_its_roles():
    table = read_table(GCT)
    assert (table.feature_names, table.values.tolist()) == (["AGE", "Total"], [[1, 3], [2, 4]])
    assert (table.metadata[1], table.annotations) == ({"dose": 10}, {"entrez": [7, 8]})


def test_geo_characteristics_become_fields():
    table = read_table(GEO)
    assert (table.sample_ids, table.feature_names) == (["GSM1", "GSM2"], ["7892501", "7892502"])
    assert (table.values[0].tolist(), table.reading["n_missing"]) == ([1.5, 3], 1)
    assert table.metadata == [
        {"title": "one", "age": 40, "sex": "M"},
        {"title": "two", "age": None, "sex": "F"},
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (GCT.partition(b"Total")[0], "line 2 says 2"),
        (GCT.replace(b"2\t2", b"2\t3"), "not the 2 x 3"),
        (GEO.partition(b"7892502")[0], "cut short"),
        (GEO.partition(b"7892501")[0] + b"!series_matrix_table_end\n", "supplementary"),
    ],
)
def test_incomplete_files(data, message):
    with pytest.raises(InvalidInput, match=message):
        read_table(data)
