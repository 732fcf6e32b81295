"""The page, used in Chromium against a real server."""

import csv
from urllib.parse import urlencode
from uuid import uuid4

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.spatial.distance import cdist

from tests.servers import KEY, Labkin, ok

pytestmark = pytest.mark.browser

MARKUP = '<b>x</b><img src=x><a href="/">&amp;%{y}'


def groups(n=60, d=40):
    """Three clear groups, as values and as the rest of an upload."""
    rng = np.random.default_rng(0)
    values = 4 * rng.normal(size=(3, d))[np.arange(n) % 3] + rng.normal(size=(n, d))
    return values, {
        "sample_ids": [f"S{row}" for row in range(n)],
        "metadata": [{"group": "abc"[row % 3], "age": row / 2} for row in range(n)],
    }


def visit(page, dataset, view="explore"):
    page.goto(f"/#{urlencode({'key': KEY, 'dataset': dataset, 'view': view})}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def column(page, table, place):
    return page.get_by_role("table", name=table, exact=True).locator(f"td:nth-child({place})")


def find(page, text):
    page.get_by_label("Find a sample", exact=True).fill(text)
    page.keyboard.press("Enter")


def point_at(page, mark):
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def settle(page):
    expect(page.locator("#differences table")).to_have_count(2)
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def downloaded(page, what):
    with page.expect_download() as download:
        button(page, f"Download {what} as CSV").click()
    return list(csv.DictReader(download.value.path().read_text().splitlines()))


def drop(page, **texts):
    """Drop a CSV file of each name on the upload screen; return a fresh name for the dataset."""
    visit(page, "", "upload")
    expect(page.get_by_text("Drop a file here")).to_be_visible()
    transfer = page.evaluate_handle(
        """(texts) => {
          const transfer = new DataTransfer();
          for (const name in texts) transfer.items.add(new File([texts[name]], `${name}.csv`));
          return transfer;
        }""",
        texts,
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})
    page.get_by_label("Dataset name").fill(name := uuid4().hex)
    return name


def test_the_key_is_asked_for_and_a_wrong_one_is_refused(page, server):
    name = server.upload(np.eye(3))
    page.goto(f"/#dataset={name}")
    expect(page.get_by_text("admin.key")).to_be_visible()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_contain_text("does not accept this key")
    page.keyboard.type(f"{KEY}\n")
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    button(page, "Sign out").click()
    expect(page.get_by_label("API key")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_link_opens_ready_and_its_key_leaves_the_address(page, server):
    visit(page, server.upload(groups()[0]))
    settle(page)
    assert KEY not in page.url
    page.reload()
    expect(column(page, "Nearest", 2)).to_have_count(5)


def test_a_table_that_reads_two_ways_is_stored_as_chosen_with_its_metadata(page, http):
    name = drop(page, table=",a,b\nq,1.0,2.0\nw,3.0,4.5\ne,5.0,7.0\n", notes="id,group\na,x\nb,y\n")
    expect(button(page, "Create dataset")).to_be_disabled()
    page.get_by_role("button", name="Samples are columns").click()
    expect(column(page, "Preview", 2)).to_have_text(["x", "y"])
    button(page, "Create dataset").click()
    expect(column(page, "Nearest", 2)).to_have_text(["b"])
    expect(page.get_by_role("heading", name=name)).to_be_focused()
    assert ok(http.get(f"/datasets/{name}/samples"))["items"][1] == {
        "id": "b",
        "metadata": {"group": "y"},
        "values": [2, 4.5, 7],
    }


def test_options_that_an_error_names_come_into_view(page):
    rows = (f"tube{tube},{test},{tube}.5" for tube in range(9) for test in ("Na", "K", "Cl"))
    drop(page, table="\n".join(["who,what,how much", *rows]))
    expect(page.get_by_role("alert")).to_contain_text("sample_column")
    expect(page.get_by_label("Encoding")).to_be_hidden()
    for name, place in (("sample", "1"), ("feature", "2"), ("value", "3")):
        page.locator(f"[name={name}_column]").fill(place)
    page.keyboard.press("Enter")
    expect(page.locator("#preview th")).to_have_text(["Sample", "Na", "K", "Cl"])


def test_neighbors_follow_the_sample_the_metric_and_the_model(page, server, http):
    values, table = groups()
    name = server.upload(values, **table)
    model = ok(http.get(f"/models/{server.select(name, n_features=6)}"))
    panel = values[:, [feature["index"] for feature in model["features"]]]

    def expect_neighbors(space, metric):
        order = cdist(space[[41]], space, metric)[0].argsort()
        expect(column(page, "Nearest", 2)).to_have_text([f"S{row}" for row in order[1:6]])
        expect(column(page, "Farthest", 2)).to_have_text([f"S{row}" for row in order[:-6:-1]])
        return order

    visit(page, name)
    settle(page)
    find(page, "41")
    expect_neighbors(panel, "euclidean")
    page.get_by_label("Compare on").select_option(label="All 40 features")
    page.locator("#metric").select_option("manhattan")
    order = expect_neighbors(values, "cityblock")
    page.get_by_label(f"Plot the profile of S{order[2]}", exact=True).check()
    largest = np.argsort(-np.abs(values[41] - values[order[2]]))[:10]
    differing = column(page, f"Largest differences from S{order[2]}", 1)
    expect(differing).to_have_text(list(map(str, largest)))
    drawn = page.locator("#profiles-plot").evaluate("plot => plot.data.map(line => line.y)")
    np.testing.assert_allclose(drawn, values[[order[-1], order[2], 41]], rtol=1e-6)
    assert [row["id"] for row in downloaded(page, "the nearest")] == [f"S{r}" for r in order[1:6]]


def test_neighbors_show_whole_ids_and_distances_and_their_gaps(page, server):
    values = groups(6, 4)[0] * 1e7
    values[1:, 0] = np.nan
    ids = [f"Aquation of trans-[Co(en)2Cl2]+ in water, run t{row}" for row in range(6)]
    cells = np.where(np.isnan(values), None, values)
    visit(page, server.upload(cells, sample_ids=ids))
    settle(page)
    expect(column(page, "Nearest", 3)).to_have_text(["25%"] * 5)
    boxes = page.locator("#neighbors :is(.scroll, td, td button)")
    assert boxes.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


def test_selecting_shows_the_model_and_uses_it(page, server, http):
    values, table = groups()
    name = server.upload(values, **table)
    visit(page, name, "features")
    expect(page.get_by_text("No features selected yet")).to_be_visible()
    page.get_by_label("How many").fill("7")
    page.get_by_label("Evaluate against").select_option("group")
    page.get_by_label("Drop mostly missing features").check()
    button(page, "Select features").click()
    expect(column(page, "Evaluation", 2).first).to_have_text("100%")
    model = ok(http.get(f"/models/latest?dataset={name}"))
    assert model["preprocess"][0]["step"] == "drop_missing"
    names = [feature["name"] for feature in model["features"]]
    expect(column(page, "Selected features", 2)).to_have_text(names)
    expect(page.get_by_label("Compare on")).to_have_value(model["id"])
    assert [row["name"] for row in downloaded(page, "the selected features")] == names
    page.get_by_label("Preprocessing").select_option("log")
    button(page, "Select features").click()
    expect(page.get_by_role("alert")).to_contain_text("negative")


def test_a_job_outlives_a_reload_and_can_be_cancelled(browser, tmp_path):
    with Labkin(tmp_path, "--no-worker") as idle, browser.new_context(base_url=idle.url) as context:
        page = context.new_page()
        visit(page, idle.upload(groups()[0]), "features")
        expect(page.get_by_text("No features selected yet")).to_be_visible()
        button(page, "Select features").click()
        expect(page.get_by_text("Waiting for a worker")).to_be_visible()
        page.reload()
        button(page, "Cancel").click()
        expect(page.get_by_text("Cancelled.", exact=True)).to_be_visible()
        assert [job["status"] for job in ok(idle.http.get("/jobs"))["items"]] == ["cancelled"]


def test_the_report_leads_to_a_sample_without_a_close_match(page, server):
    values, table = groups()
    values[3], values[10] = values[0], values[10] + 30
    table["metadata"][20]["group"] = "a"
    visit(page, server.upload(values, **table), "quality")
    page.locator("#check [name=label]").select_option("group")
    button(page, "Run checks").click()
    expect(column(page, "Duplicates", 2)).to_have_text(["S3"])
    expect(column(page, "Label conflicts", 1)).to_have_text(["S20"])
    assert [row["id"] for row in downloaded(page, "the findings")] == ["S0", "S10", "S20"]
    column(page, "Outliers", 1).get_by_role("button").click()
    expect(page.locator("#picked")).to_have_text("S10")
    expect(page.locator("#neighbors .warning")).to_contain_text("No close match")


def test_markup_stays_text_everywhere(page, http):
    values, _ = groups(30, 4)
    values[4] = values[1]
    name = f"<i>{uuid4().hex[:6]} & #?%"
    table = {
        "values": values.tolist(),
        "sample_ids": [f"{MARKUP}{row}" for row in range(30)],
        "feature_names": [f"<b>{column}</b>" for column in range(4)],
        "metadata": [{MARKUP: f"{MARKUP}{row % 3}"} for row in range(30)],
    }
    ok(http.post("/datasets", params={"name": name}, json=table))
    elements = page.locator("main :is(b, i, img, svg a, tspan[style])")
    visit(page, name)
    settle(page)
    expect(page.locator("#dataset-name")).to_have_text(name)
    expect(page.locator("#map-legend li").first).to_contain_text(MARKUP)
    expect(page.locator("#profiles-plot .xtick")).to_have_text(table["feature_names"])
    for plot, text in (("map", MARKUP), ("profiles", "<b>0</b>")):
        point_at(page, page.locator(f"#{plot}-plot .point").first)
        expect(page.locator(f"#{plot}-plot .hovertext")).to_contain_text(text)
        expect(elements).to_have_count(0)
    page.get_by_role("link", name="Features").click()
    button(page, "Select features").click()
    point_at(page, page.locator("#scores-plot .point").first)
    expect(page.locator("#scores-plot .hovertext")).to_contain_text("</b>")
    page.get_by_role("link", name="Quality").click()
    button(page, "Run checks").click()
    expect(column(page, "Duplicates", 1).first).to_contain_text(MARKUP)
    expect(elements).to_have_count(0)


def test_a_crowded_map_keeps_its_outliers_and_shows_all_once_zoomed(page, server):
    values = np.random.default_rng(0).normal(size=(60_000, 3)) * [3, 2, 1]
    values[12_345] = [40, 0, 0]
    visit(page, server.upload(values))
    settle(page)
    expect(page.locator("#map-note")).to_contain_text("of 60,000")
    assert page.locator("#map-plot .point").count() < 5_000
    drawn = page.locator("#map-plot").evaluate("plot => plot.data[0].customdata")
    point_at(page, page.locator("#map-plot .point").nth(drawn.index(12_345)))
    expect(page.locator("#map-plot .hovertext")).to_have_text("12345")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#picked")).to_have_text("12345")
    settle(page)
    box = page.locator("#map-plot .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 60, box["y"] + 60, steps=3)
    page.mouse.up()
    expect(page.locator("#map-note")).not_to_contain_text("Showing")
    button(page, "Reset zoom").click()
    expect(page.locator("#map-note")).to_contain_text("of 60,000")


def test_a_failed_call_can_be_tried_again(page, server):
    visit(page, server.upload(groups()[0]))
    settle(page)
    page.context.set_offline(True)
    find(page, "17")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    button(page, "Try again").click()
    expect(page.locator("#picked")).to_have_text("17")


def test_the_keyboard_walks_from_neighbor_to_neighbor_in_a_narrow_window(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    values, table = groups()
    visit(page, server.upload(values, **table))
    settle(page)
    nearest = column(page, "Nearest", 2).first.inner_text()
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == nearest:
            break
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.press("Enter")
    expect(page.locator("#picked")).to_have_text(nearest)
    expect(page.locator("#picked")).to_be_focused()
    expect(page.locator("#announcer")).to_contain_text(f"Nearest to {nearest}")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_metadata_is_added_and_the_dataset_deleted(page, server, http):
    name = server.upload(groups(4)[0])
    visit(page, name)
    settle(page)
    notes = {"name": "n.csv", "mimeType": "text/csv", "buffer": b"id,site\n0,x\n1,x\n2,y\n3,y\n"}
    page.get_by_label("Add metadata").set_input_files(notes)
    expect(page.locator("#map-legend li")).to_contain_text(["x", "y"])
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Delete").click()
    expect(page.get_by_role("heading", name=name)).to_be_hidden()
    assert http.get(f"/datasets/{name}").status_code == 404
