import io

import pandas as pd
import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_metadata

RECORDS = {"007": {"group": "a", "dose": 1.5}, "s2": {"group": "b", "dose": None}}


def workbook():
    file = io.BytesIO()
    pd.DataFrame.from_dict(RECORDS, orient="index").to_excel(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        b"group,Sample ID,dose\na,007,1.5\nb,s2,NA\n",
        b"Study 4\n\nid;group;dose\n007;a;1,5\ns2;b;\n",
        b"#SampleID\tgroup\tdose\n#q2:types\tcategorical\tnumeric\n007\ta\t1.5\ns2\tb\t\n",
        b'"group" "dose"\n"007" "a" 1.5\n"s2" "b" NA\n',
        b'[{"id": "007", "group": "a", "dose": 1.5}, {"id": "s2", "group": "b"}]',
        b'{"007": {"group": "a", "dose": 1.5}, "s2": {"group": "b"}}',
        workbook(),
    ],
    ids=["csv", "title", "qiime", "R", "records", "keyed", "workbook"],
)
def test_records_by_id(data):
    assert read_metadata(data) == RECORDS


def test_the_known_ids_find_their_column():
    data = b"sample,tube\nx,t1\ny,t2\n"
    assert read_metadata(data, known_ids={"t1"})["t1"] == {"sample": "x"}
    assert list(read_metadata(data, id_column="tube")) == ["t1", "t2"]
    with pytest.raises(InvalidInput, match="id_column"):
        read_metadata(data, known_ids={"other"})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"id,g\na,1\na,2\n", "different rows for 'a'"),
        (b"id,g,h\na,1,2\nb,2\n", "Line 3"),
        (b"id,g\n,1\n", "no id"),
        (b"id,g\n", "no rows"),
    ],
)
def test_bad_metadata(data, message):
    with pytest.raises(InvalidInput, match=message):
        read_metadata(data)
