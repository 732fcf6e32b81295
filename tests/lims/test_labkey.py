import pytest

TABLE = ("--schema", "assay", "--query", "Results", "--sample-column", "Sample")
LONG = (*TABLE, "--feature-column", "Analyte", "--value-column", "Value", "--unit-column", "Unit")


@pytest.fixture
def site(labkey):
    texts = ("Sample", "Analyte", "Unit", "ValueOORIndicator", "Status", "Date", "Run/Name")
    labkey.site.fields = dict.fromkeys(texts, "string") | {"Value": "float"}
    return labkey.site


def test_a_long_table_with_lookups_limits_and_retests(labkey, site):
    site.add(Sample={"value": 41, "displayValue": "007"}, Analyte="Ca", Value=1.0, Unit="µg/L")
    site.add(Sample="007", Analyte="Mg", Value=0.5, ValueOORIndicator="<")
    site.add(Sample="007", Analyte="Na", Value=None, ValueOORIndicator=">")
    site.add(Sample="a/b", Analyte="Ca", Value=7.0, Unit="\u03bcg/L")
    site.add(Sample="a/b", Analyte="Mg", Value={"value": None, "mvValue": "Q"})
    site.add(Sample=None, Analyte="Mg", Value=3.0)
    site.add(Sample="007", Analyte="Ca", Value=2.0, Unit="µg/L")
    site.add(Sample="007", Analyte="Ca", Value=None)
    report = labkey.pull(*LONG)
    assert labkey.cells() == {"007": {"Ca": 2, "Mg": "<0.5", "Na": ">ULOQ"}, "a/b": {"Ca": 7}}
    assert {(one["sample"], one["feature"]) for one in report["unused"]} == {
        ("", "Mg"),
        ("a/b", "Mg"),
    }
    assert labkey.pull(*LONG)["version"] == report["version"]


def test_a_wide_table_takes_only_measurements_as_features(labkey):
    labkey.site.fields = {
        "Sample": "string",
        "Visit": "int",
        "Age": "int",
        "Run": {"jsonType": "int", "lookup": {"queryName": "Runs"}},
        "Note": "string",
        "Count": {"jsonType": "int", "mvEnabled": True},
        "CountRawValue": {"jsonType": "int", "hidden": True},
        "IL6": "string",
        "IL6OORIndicator": "string",
        "IL6Number": "float",
        "IL6InRange": "float",
    }
    limited = {"value": 0.2, "displayValue": "<0.2"}
    labkey.site.add(Sample="P1", Visit=1, Age=40, Run=3, Count=5, CountRawValue=5, Note="late")
    labkey.site.add(Sample="P1", Visit=1, Run=4, IL6=limited, IL6OORIndicator="<", IL6Number=0.2)
    labkey.site.add(Sample="P1", Visit=2, Age=41, Run=4, IL6=1.5, IL6InRange=1.5)
    labkey.pull(*TABLE, "--sample-column", "Visit", "--wide", "*", "--metadata-column", "Age")
    assert labkey.cells() == {"P1/1": {"Count": 5, "IL6": "<0.2"}, "P1/2": {"IL6": 1.5}}
    assert labkey.table()["metadata"] == [{"Age": 40}, {"Age": 41}]


def test_a_status_withdraws_a_result_and_a_filter_narrows_the_table(labkey, site):
    options = (*LONG, "--status-column", "Status", "--state", "OK", "--where", "Run/Name~eq=June")
    usual = {"Status": "OK", "Analyte": "Ca", "Run/Name": "June"}
    site.add(Sample="A", Value=1.0, **usual)
    retest = site.add(Sample="A", Value=2.0, **usual)
    only = site.add(Sample="B", Value=3.0, **usual)
    site.add(Sample="C", Value=4.0, **usual | {"Run/Name": "May"})
    labkey.pull(*options)
    assert labkey.cells() == {"A": {"Ca": 2}, "B": {"Ca": 3}}
    retest["Status"] = only["Status"] = "Rejected"
    labkey.pull(*options)
    assert labkey.cells() == {"A": {"Ca": 1}}


def test_without_a_key_repeats_need_an_order(labkey, site):
    site.key = None
    for n in range(9):
        site.add(Sample="A", Analyte=f"f{n}", Value=1.0)
    site.add(Sample="A", Analyte="f0", Value=3.0, Date="2026-02-01 08:00:00.000")
    site.add(Sample="A", Analyte="f0", Value=2.0, Date="2026-01-01 08:00:00.000")
    (unused,) = labkey.pull(*LONG)["unused"]
    assert "neither is known to be the later" in unused["cause"]
    assert len(labkey.cells()["A"]) == 8
    assert labkey.pull(*LONG, "--order-column", "Date")["unused"] == []
    assert labkey.cells()["A"]["f0"] == 3


@pytest.mark.parametrize(
    ("options", "environment", "words"),
    [
        (TABLE, {}, "--wide"),
        ((*LONG, "--state", "OK"), {}, "--status-column"),
        ((*LONG, "--metadata-column", "Stats"), {}, "Did you mean 'Status'"),
        ((*LONG, "--where", "Sit~eq=Oslo"), {}, "no LabKey column 'Sit'"),
        ((*TABLE, "--wide", "IL*"), {}, "no numeric LabKey column"),
        ((*LONG, "--query", "Nope"), {}, "doesn't exist"),
        (LONG, {"LABKEY_API_KEY": "mistyped"}, "refused these credentials"),
        (LONG, {"LABKEY_API_KEY": "mistyped\nkey"}, "Copy it again"),
    ],
)
def test_a_mistake_is_named(labkey, site, options, environment, words):
    run = labkey.run(*options, **environment)
    assert run.exit_code == 1
    assert words in run.stderr
    assert "mistyped" not in run.output
