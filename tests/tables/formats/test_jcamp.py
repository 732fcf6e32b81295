import pytest

from labkin.errors import InvalidInput
from labkin.tables import read_table

Y = [10, 20, 30, 30, 30, -5, 0, 55]


def block(data, title="a", last=8):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24 $$ note\n##FIRSTX=1\n##LASTX={last}\n##NPOINTS=8\n"
        f"##YFACTOR=0.5\n{data}\n##END=\n"
    ).encode()


def xydata(lines, **keywords):
    return block(f"##XYDATA=(X++(Y..Y))\n{lines}", **keywords)


@pytest.mark.parametrize(
    "data",
    [
        xydata("1 10 20 3.0E1 30\n5 30 -5 0 55"),
        xydata("1+10+20+30+30\n5+30-5+0+55"),
        xydata("1A0B0C0C0\n5C0e@E5"),
        xydata("1A0B0C0Ue@E5"),
        xydata("1A0J0J0%\n4C0%l5NN5\n8E5"),
        xydata("1A0J0T\n3C0Ul5NN5\n8E5"),
        block("##XYPOINTS=(XY..XY)\n" + "; ".join(f"{x}, {y}" for x, y in enumerate(Y, 1))),
        block(
            "##NTUPLES=NMR\n##VAR_DIM=8,8,8\n##FIRST=1,0,0\n##LAST=8,0,0\n##FACTOR=1,0.5,1\n"
            "##PAGE=N=1\n##DATA TABLE=(X++(R..R)), XYDATA\n1A0B0C0Ue@E5\n"
            "##PAGE=N=2\n##DATA TABLE=(X++(I..I)), XYDATA\n1@Z\n##END NTUPLES=NMR"
        ),
    ],
    ids=["AFFN", "PAC", "SQZ", "SQZ DUP", "DIF", "DIF DUP", "points", "NTUPLES"],
)
def test_every_encoding_of_one_spectrum(data):
    table = read_table(data)
    assert table.feature_names == list("12345678")
    assert (2 * table.values).tolist() == [Y]


def test_peak_tables_share_the_union_of_their_peaks():
    data = block("##PEAK TABLE=(XY..XY)\n50,2 70,4") + block("##PEAK TABLE=(XY..XY)\n60,6", "b")
    assert read_table(data).values.tolist() == [[1, 0, 2], [0, 3, 0]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (xydata("1A0J0J0%\n4C1%l5NN5"), "fails its check"),
        (xydata("1 1 2 3"), "3 points"),
        (xydata("1A0s99999999999"), "more than the 8"),
        (xydata("1@Z") + xydata("1@Z", title="b", last=9), "one axis"),
        (xydata("1@Z")[:-7], "cut short"),
    ],
)
def test_bad_spectra(data, message):
    with pytest.raises(InvalidInput, match=message):
        read_table(data)


def test_a_spectrum_is_read_without_its_own_table_of_peaks():
    data = block("##PEAK TABLE=(XY..XY)\n3,30") + xydata("1 10 20 30 30 30 -5 0 55")
    assert read_table(data).values.shape == (1, 8)


def test_mass_spectra_are_peaks():
    kind = "##DATA TYPE=Mass Spectrum\n##XYDATA=(XY..XY)\n"
    table = read_table(block(kind + "70,2\n73,4") + block(kind + "73,6\n90,8", title="b"))
    assert table.values.tolist() == [[1, 2, 0], [0, 3, 4]]
