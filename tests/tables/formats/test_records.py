import numpy as np
import orjson
import pandas as pd
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

FRAME = pd.DataFrame({"a": [1.5, 3], "b": [2.0, 4]}, ["S1", "S2"])
WIDE = FRAME.rename_axis("sample").reset_index()
LONG = WIDE.melt("sample", var_name="analyte")
ROWS = FRAME.to_dict("index")


def read(document, **options):
    return read_table(orjson.dumps(document), **options)


@pytest.mark.parametrize(
    "text",
    [
        WIDE.to_json(orient="records"),
        WIDE.to_json(orient="records", lines=True),
        WIDE.to_json(),
        LONG.to_json(orient="records"),
        *(FRAME.to_json(orient=orient) for orient in ("index", "columns", "split")),
        orjson.dumps(WIDE.to_dict("list")).decode(),
        orjson.dumps({"count": 4, "page": {"items": LONG.to_dict("records")}}).decode(),
        orjson.dumps([{"id": key, "values": row} for key, row in ROWS.items()]).decode(),
        orjson.dumps(
            [
                {"sample": key, "results": [{"test": k, "value": str(v)} for k, v in row.items()]}
                for key, row in ROWS.items()
            ]
        ).decode(),
    ],
)
def test_every_shape_of_one_table(text):
    table = read_table(text.encode())
    assert (table.sample_ids, table.feature_names) == (["S1", "S2"], ["a", "b"])
    np.testing.assert_array_equal(table.values, FRAME)


def test_the_values_form():
    table = read(
        {
            "values": [[1, None], ["<0.5", "2"]],
            "sample_ids": [7, "007"],
            "metadata": [{"lot": "12", "site": {"room": 3}}, None],
            "units": {"1": "g"},
        }
    )
    np.testing.assert_array_equal(table.values, [[1, np.nan], [np.nan, 2]])
    assert (table.sample_ids, table.limits.rows.tolist()) == (["7", "007"], [1])
    assert table.metadata == [{"lot": "12", "site.room": 3}, {}]
    assert table.annotations == {"unit": [None, "g"]}
    assert table.reading["feature_names"] == "generated"


def test_dotted_paths_and_qualifiers():
    records = [{"of": {"tube": "A"}, "k": "x", "r": {"n": 2, "sign": "<"}}]
    table = read(
        {"one": records, "two": records},
        records_path="two",
        sample_column="of.tube",
        feature_column="k",
        value_column="r.n",
        qualifier_column="r.sign",
    )
    assert (table.sample_ids, table.limits.limits.tolist()) == (["A"], [2])


def test_a_single_record():
    assert read({"sample_id": "A", "a": 1, "b": "<2"}).feature_names == ["a", "b"]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"values": []}, "empty"),
        ({"values": None}, "must be a list"),
        ({"values": [1, 2]}, "Row 1 is 1, not a list"),
        ({"values": [[1, 2], [3]]}, "Row 2 has 1"),
        ({"values": [[1, True]]}, "Row 1, value 2"),
        ({"values": [[1]], "sample_id": ["a"]}, "Did you mean 'sample_ids'"),
        ({"values": [[1]], "sample_ids": ["a", "b"]}, "has 2 items"),
        ({"values": [[1]], "feature_names": [None]}, "text or numbers"),
        ({"values": [[1]], "metadata": ["a"]}, "one object a sample"),
        ({"p": [{"a": 1}], "q": [{"a": 1}]}, "records_path"),
        ([{"id": "a", "x": 1}, {"id": "b", "x": "bad"}], "Record 2, field 'x'"),
        ([{"id": "a", "x": 1}, 5], "list of records"),
        ([{}], "empty"),
    ],
)
def test_bad_documents(document, message):
    with pytest.raises(InvalidInput, match=message):
        read(document)


def test_columns_and_data_need_no_index():
    table = read_table(b'{"columns": ["sample", "a"], "data": [["u", 1], ["v", 2]]}')
    assert (table.sample_ids, table.values.tolist()) == (["u", "v"], [[1], [2]])
