from tests.lims.stand_ins import Site, cut_short


def fill(site, n_samples):
    expected = {f"W-{n:03}": {"Ca": n + 0.5, "Mg": -n / 4} for n in range(n_samples)}
    for sample, results in expected.items():
        for keyword, value in results.items():
            site.add(sample, keyword, str(value))
    return expected


def test_every_page_is_imported_from_the_given_origin_only(senaite):
    expected = fill(senaite.site, 9)
    with Site() as elsewhere:
        senaite.site.next_origin = elsewhere.origin
        assert senaite.pull()["added"] == 9
    assert not elsewhere.requests
    assert senaite.cells() == expected
    assert senaite.table()["units"] == ["mg/L", "mg/L"]
    assert senaite.table()["metadata"][0] == {"sample_type": "Water"}


def test_nothing_is_lost_while_the_lims_changes_and_falters(senaite):
    site, expected = senaite.site, fill(senaite.site, 8)
    pending = [site.add("W-000", f"X{n}", "", "unassigned") for n in range(5)]
    site.analyses[:] = pending + site.analyses[:-5]
    events = iter(
        [
            lambda: (429, {}, {"Retry-After": "1"}),
            lambda: site.analyses.__delitem__(slice(5)),
            lambda: cut_short,
            lambda: site.analyses[0].update(review_state="published"),
            lambda: site.add("W-new", "Ca", "3") and None,
        ]
    )
    site.before = lambda request: int(request.query.get("b_start", 0)) and next(events, str)()
    senaite.pull()
    assert senaite.cells() == expected | {"W-new": {"Ca": 3}}


def test_censored_results_keep_their_limits(senaite):
    add = senaite.site.add
    add("W-1", "a", "0.5", DetectionLimitOperand="<")
    add("W-1", "b", "200", DetectionLimitOperand=">")
    add("W-1", "c", "0.01", LowerDetectionLimit="0.1")
    add("W-1", "d", "51", UpperDetectionLimit="50")
    add("W-1", "e", "0")
    add("W-1", "f", "2e9")
    version = senaite.pull()["version"]
    assert senaite.cells() == {
        "W-1": {"a": "<0.5", "b": ">200.0", "c": "<0.1", "d": ">50.0", "e": 0, "f": 2e9}
    }
    assert senaite.pull()["version"] == version


def test_a_retracted_result_goes_and_its_retest_follows(senaite):
    senaite.site.add("W-1", "Mg", "1")
    first = senaite.site.add("W-1", "Ca", "99")
    senaite.pull()
    retest = senaite.site.retest(first)
    assert senaite.pull()["updated"] == 1
    assert senaite.cells() == {"W-1": {"Mg": 1}}
    retest.update(getResult="9.9", review_state="to_be_verified")
    assert senaite.pull()["updated"] == 0
    retest.update(review_state="verified")
    senaite.pull()
    assert senaite.cells() == {"W-1": {"Mg": 1, "Ca": 9.9}}


def test_a_retest_outranks_a_verified_result_wherever_it_is_listed(senaite):
    first = senaite.site.add("W-1", "Ca", "1")
    senaite.site.retest(first, "verified").update(getResult="2", review_state="verified")
    senaite.site.analyses.reverse()
    senaite.site.add("W-1", "Mg", "3", "rejected")
    assert senaite.pull()["unused"] == []
    assert senaite.cells() == {"W-1": {"Ca": 2}}


def test_an_invalidated_sample_gives_way_to_its_retest(senaite):
    senaite.site.add("W-1", "Ca", "1", "published")
    senaite.pull()
    senaite.site.samples["W-1"]["review_state"] = "invalid"
    version = senaite.pull()["version"]
    assert senaite.cells() == {"W-1": {}}  # a dataset's last sample cannot be deleted
    assert senaite.pull()["version"] == version
    senaite.site.add("W-1-R01", "Ca", "2")
    assert senaite.pull()["deleted"] == 1
    assert senaite.cells() == {"W-1-R01": {"Ca": 2}}


def test_partitions_join_their_sample_and_options_narrow_the_import(senaite):
    site = senaite.site
    site.sample("W-1-P01", getRawParentAnalysisRequest=site.sample("W-1")["uid"])
    site.sample("S-1", getSampleTypeTitle="Soil")
    site.add("W-1", "Ca", "1", "to_be_verified")
    site.add("W-1-P01", "Mg", "2")
    site.add("S-1", "Ca", "3")
    senaite.pull("--sample-type", "Water", "--state", "verified", "--state", "to_be_verified")
    assert senaite.cells() == {"W-1": {"Ca": 1, "Mg": 2}}


def test_unusable_results_are_named_and_block_nothing(senaite):
    site, expected = senaite.site, fill(senaite.site, 2)
    senaite.pull()
    site.add("W-7", "Ca", "haemolysed")
    site.add("W-7", "Mg", "4", unit="mmol/L")
    site.add("W-7", "Odour", "2", getResultOptions=[{"ResultValue": "2", "ResultText": "Foul"}])
    site.add("W-7", "Na", "5")
    site.add("W-8", "Ca", "6")
    del site.samples["W-8"]
    run = senaite.run()
    assert run.exit_code == 0
    for words in ("'Ca' of 'W-7'", "haemolysed", "'mmol/L'", "'Odour'", "'W-8'"):
        assert words in run.stderr
    assert senaite.cells() == expected | {"W-7": {"Na": 5}}


def test_a_wrong_or_absent_password_is_an_error_not_an_empty_import(senaite):
    fill(senaite.site, 1)
    run = senaite.run(SENAITE_PASSWORD="mistyped-4b")
    assert (run.exit_code, "mistyped-4b" in run.output) == (1, False)
    assert "does not accept" in run.stderr
    assert "Set SENAITE_PASSWORD" in senaite.run(SENAITE_PASSWORD="").stderr
