import bz2
import csv
import gzip
import io
import lzma
import pickle
import random
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import orjson
import pandas as pd
import pytest

from labkin.errors import InvalidInput, TooLarge
from labkin.tables import as_table, read_table
from labkin.tables.options import ReadLimits
from tests.shared import shared_file

CSV = b"id,a,b\nS1,1,2\nS2,3,4\n"
CEDEX = {"sample_column": 3, "feature_column": 7, "unit_column": 9, "value_column": 11}


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(data):
    file, entry = io.BytesIO(), tarfile.TarInfo("a.csv")
    entry.size = len(data)
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def test_real_files_match_their_manifest():
    with shared_file("lab-files/MANIFEST.tsv").open() as file:
        entries = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert entries
    for entry in entries:
        path = shared_file(f"lab-files/{entry['file']}")
        if entry["orientation"] in ("peak_lists", "long"):
            with pytest.raises(InvalidInput, match=r"export the feature table|sample_column"):
                read_table(path)
            if entry["orientation"] == "peak_lists":
                continue
        options = CEDEX if entry["orientation"] == "long" else {}
        table = read_table(path if path.is_dir() else path.read_bytes(), zeros="value", **options)
        ids, names = table.sample_ids, table.feature_names
        assert table.values.shape == (int(entry["n_samples"]), int(entry["n_features"])), path
        assert (ids[0], names[0]) == (entry["first_sample"], entry["first_feature"])
        assert table.reading["n_missing"] + table.reading["n_censored"] == int(entry["n_missing"])
        spot = table.values[ids.index(entry["spot_sample"]), names.index(entry["spot_feature"])]
        assert spot == pytest.approx(float(entry["spot_value"]))
        total = float(entry["checks"].rpartition(" ")[2])
        assert np.nansum(table.values, dtype=float) == pytest.approx(total)
        assert len(orjson.dumps(table.reading)) < 10_000
        orjson.dumps([table.metadata, table.annotations])


@pytest.mark.parametrize(
    "wrap",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        tarred,
        lambda data: zipped(a=gzip.compress(data)),
    ],
)
def test_wrappings_come_off(wrap):
    assert read_table(wrap(CSV)).values.tolist() == [[1, 2], [3, 4]]


def test_an_archive_of_several_tables_asks_which():
    data = zipped(a=CSV, b=CSV.replace(b"4", b"5"), README=b"x", **{"__MACOSX/._a": b"x"})
    with pytest.raises(InvalidInput, match=r"'a', 'b'\. Set `member`"):
        read_table(data)
    assert read_table(data, member="b").values[1, 1] == 5


def test_bombs_are_refused():
    for bomb in (gzip.compress(bytes(1 << 20)) * 3000, zipped(a=bytes(70 << 20))):
        with pytest.raises(TooLarge, match="200 times"):
            read_table(bomb)
    with pytest.raises(TooLarge, match="LABKIN_MAX_JSON_DEPTH"):
        read_table(b"[" * 1_000_000)


@pytest.mark.parametrize(
    "data",
    [CSV, b"[[1, 2], [3, 4]]", b"id,test,value\nA,x,1\nB,y,2\n", gzip.compress(CSV)],
    ids=["csv", "json", "long", "gzip"],
)
@pytest.mark.parametrize(
    ("limit", "setting"),
    [
        ({"max_upload_bytes": 10}, "LABKIN_MAX_UPLOAD_BYTES"),
        ({"max_samples": 1}, "LABKIN_MAX_SAMPLES"),
        ({"max_features": 1}, "LABKIN_MAX_FEATURES"),
        ({"max_cells": 3}, "LABKIN_MEMORY_BUDGET"),
    ],
)
def test_limits_name_their_setting(data, limit, setting):
    with pytest.raises(TooLarge, match=setting):
        read_table(data, limits=ReadLimits(**limit))


def test_a_table_at_the_limits_is_read():
    limits = ReadLimits(len(CSV), max_features=2, max_samples=2, max_cells=4)
    assert read_table(CSV, limits=limits).values.shape == (2, 2)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (pickle.dumps([1]), {}, "pickle"),
        (b"%PDF-1.7", {}, "document"),
        (bytes(range(256)) * 4, {}, "not in a format"),
        (gzip.compress(CSV)[:-9], {}, "complete"),
        ("no such file", {}, "no file"),
        (CSV, {"sheeet": "a"}, "sheeet"),
        (CSV, {"samples_in": "up"}, "'rows' or 'columns'"),
        (CSV, {"id_column": "idd"}, "Did you mean 'id'"),
        (CSV, {"encoding": "zlib"}, "encoding"),
        (CSV, {"header_row": 9}, "header_row"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(InvalidInput, match=message):
        read_table(source, **options)


def test_damaged_text_is_read_or_refused_with_a_cause():
    rng = random.Random(0)
    seeds = [
        CSV,
        b"Title\ngene\tnote\tS1\tS2\ngroup\t\ta\tb\ng1\tx\t1,5\t<2\ng2\ty\tNA\t3\n",
        b"sample,analyte,value,unit\nA,x,1,g\nA,y,2,g\nB,x,3,g\n",
        b"#c\n1 2 3\n4 5 6\n",
    ]
    for _ in range(600):
        data = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.randrange(6)] = rng.choices(b',\t\n"#1a ', k=rng.randrange(3))
        try:
            table = read_table(bytes(data))
        except InvalidInput as error:
            table = error
        assert getattr(table, "__cause__", None) is None, data


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_array_is_not_copied(dtype):
    array = np.ones((3, 2), dtype)
    table = as_table(array)
    assert table.values is array
    assert as_table(table) is table


def test_a_data_frame_keeps_its_index_and_types():
    frame = pd.DataFrame({"a": [1, 2], "b": [0.5, None]}, ["x", "y"], dtype=np.float32)
    table = as_table(frame.assign(group=pd.Categorical(["u", None])))
    assert (table.sample_ids, table.values.dtype) == (["x", "y"], np.float32)
    assert table.metadata == [{"group": "u"}, {"group": None}]
    np.testing.assert_array_equal(table.values, frame)
    assert as_table(pd.DataFrame(np.eye(12))).values.tolist() == np.eye(12).tolist()


@pytest.mark.parametrize(
    "data", [[], [[]], [1, 2], [[1], [1, 2]], np.ones(3), np.ones((0, 2)), [[np.inf]], None, "a"]
)
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InvalidInput):
        as_table(data)


def test_arrays_and_json_load_no_heavy_library():
    code = (
        "import sys; from labkin.tables import read_table, export; read_table(b'[[1]]');"
        "assert not {'pyarrow', 'scipy', 'pandas', 'h5py'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", ["\u22120.5", "ë", "µg", "Δ9", "°C", "\u03b1"])
def test_a_little_utf8_is_not_taken_for_a_code_page(name):
    table = read_table(f"sample\tnote\tx\nENSG3\tMYC {name}\t1234\n".encode())
    assert table.metadata == [{"note": f"MYC {name}"}]
