import csv
import io
import json
import shlex
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import labkin
from labkin.cli import app
from tests.servers import KEY, free_port

GROUPS = np.arange(60) % 3
VALUES = np.random.default_rng(1).normal(size=(60, 12)) + 12 * np.eye(3, 12)[GROUPS]
FRAME = pd.DataFrame(VALUES, [f"s{row}" for row in range(60)], [f"g{at}" for at in range(12)])
FRAME = FRAME.assign(group=np.array(list("abc"))[GROUPS]).rename_axis("id")
HOSTILE = "[red]x[/red]\x1b]0;t\x07\x9b2J\n"


@pytest.fixture(scope="module")
def run(server):
    runner = CliRunner(env={"LABKIN_URL": server.url, "LABKIN_API_KEY": KEY})

    def invoke(line, code=0, input=None):
        result = runner.invoke(app, shlex.split(line), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return invoke


@pytest.fixture
def name():
    return uuid4().hex[:10]


@pytest.fixture(scope="module")
def stored(run):
    return uploaded(run, FRAME)


def uploaded(run, frame):
    return reply(run(f"upload - --name {uuid4().hex} --json", input=frame.to_csv()))["name"]


def reply(result):
    return json.loads(result.stdout)


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def commands(group, *path):
    yield path
    for word, command in getattr(group, "commands", {}).items():
        yield from commands(command, *path, word)


def test_help_and_version(run):
    names = {" ".join(path) for path in commands(get_command(app))}
    assert names >= {"demo", "serve", "worker", "upload", "check", "jobs cancel", "keys create"}
    assert "--samples-in" in run("neighbors --help").stdout
    assert "cancel" in run("jobs --help").stdout
    assert run("--version").stdout.startswith("labkin 0.")


def test_a_dataset_from_preview_to_deletion(run, name, tmp_path):
    FRAME[:50].drop(columns="group").T.to_csv(path := tmp_path / f"{name}.tsv", sep="\t")
    FRAME[["group"]][:50].to_csv(groups := tmp_path / "groups.csv")
    shown = run(f"upload {path} --samples-in columns --preview").stdout
    assert "50 samples x 12 features; nothing was stored" in shown
    assert name not in run("datasets").stdout
    run(f"upload {path} --samples-in columns --metadata {groups} --metric manhattan")
    assert "manhattan" in run(f"datasets show {name}").stdout

    append, more = f"upload - --name {name} --append", FRAME[49:].to_csv()
    assert "Set --on-conflict" in run(append, 1, more).stderr
    assert "now has 60 samples" in run(f"{append} --on-conflict replace", input=more).stdout
    run(f"datasets join {name} -", input="id,site\ns1,x\ns2,y\n")
    listed = rows(run(f"""datasets samples {name} --filter '{{"site": "y"}}' --csv"""))
    assert listed == [{"id": "s2", "group": "c", "site": "y"}]

    run(f"datasets export {name} {tmp_path}/out.parquet")
    assert np.array_equal(labkin.read_table(tmp_path / "out.parquet").values, VALUES)
    run(f"datasets export {name} {tmp_path}/out.parquet", 2)
    run(f"datasets delete {name}", 2)
    assert "59 samples" in run(f"datasets delete {name} --sample s0 --yes").stdout
    assert name in [row["name"] for row in rows(run("datasets --csv"))]
    run(f"datasets delete {name} --yes")
    assert name in run(f"datasets show {name}", 1).stderr


def test_a_model_from_selection_to_deletion(run, stored):
    steps = """--preprocess '{"step": "center"}' --exclude-features g11 --label group"""
    shown = run(f"select {stored} --n-features 3 --n-clusters auto {steps} --alias live").stdout
    model = reply(run(f"models show live --dataset {stored} --json"))
    names = [feature["name"] for feature in model["features"]]
    assert model["provenance"]["request"]["exclude_features"] == ["g11"]
    assert [line.split()[1] for line in shown.splitlines()[-3:]] == names
    assert [row["name"] for row in rows(run(f"models show {model['id']} --csv"))] == names
    assert model["id"] in run(f"models --dataset {stored}").stdout
    run(f"models alias {model['id']} old")
    moved = run(f"models transform old - --dataset {stored} --csv", input=FRAME[:2].to_csv())
    assert [list(row)[1:] for row in rows(moved)] == [names] * 2
    assert "on 3 features" in run(f"neighbors {stored} --model old --sample s0").stdout
    for alias in ("live", "old"):
        run(f"models unalias {alias} --dataset {stored}")
    run(f"models delete {model['id']} --yes")
    assert reply(run(f"models --dataset {stored} --json")) == []


def test_jobs_can_be_left_and_picked_up(run):
    name = uploaded(run, FRAME)
    id = reply(run(f"select {name} --no-wait --json"))["id"]
    assert reply(run(f"jobs wait {id} --json"))["status"] == "succeeded"
    assert "succeeded" in run(f"jobs show {id}").stdout
    assert [row["id"] for row in rows(run(f"jobs --dataset {name} --csv"))] == [id]
    assert "already succeeded" in run(f"jobs cancel {id}", 1).stderr


def test_neighbors_by_sample_values_and_file(run, stored):
    order = [f"s{row}" for row in np.argsort(np.abs(VALUES - VALUES[4]).sum(axis=1))]
    search = f"neighbors {stored} -k 3 --metric minkowski -p 1"
    table = run(f"{search} --sample s4 --explain").stdout.splitlines()
    assert [line.split()[1] for line in table[2:5]] == order[1:4]
    assert "data read" in table[6]
    q = ",".join(map(str, VALUES[4].tolist()))
    far = reply(run(f"{search} --q {q} --direction farthest --json"))
    assert [one["id"] for one in far["neighbors"]] == order[:-4:-1]
    many = rows(run(f"{search} --queries - --csv", input=FRAME[3:5].to_csv()))
    assert [row["id"] for row in many if row["query"] == "s4"] == order[:3]
    assert "Nearest to s3" in run(f"{search} --queries -", input=FRAME[3:5].to_csv()).stdout
    assert "No sample qualifies" in run(f"{search} --sample s4 --radius 0").stdout


def test_a_csv_of_no_rows_has_a_header(run, stored):
    for line in (
        f"neighbors {stored} --sample s4 --radius 0",
        f"""datasets samples {stored} --filter '{{"group": "z"}}'""",
        f"jobs --dataset {stored} --status cancelled",
    ):
        table = pd.read_csv(io.StringIO(run(f"{line} --csv").stdout))
        assert table.empty
        assert "id" in table


def test_a_long_list_of_metadata_columns_is_cut_short(run):
    wide = FRAME.assign(**{f"note{at}": "x" for at in range(30)}).to_csv()
    shown = run("upload - --preview", input=wide).stdout
    assert "note8, and more" in shown


def test_an_identity_verdict_is_the_exit_code(run, stored):
    ask = f"classify {stored} --label group --sample s4"
    assert "group is b (100%)" in run(f"{ask} --against").stdout
    assert run(f"{ask} --expected b --max-distance 9").stdout.startswith("PASS")
    assert rows(run(f"{ask} --expected a --csv", 4))[0]["verdict"] == "fail"
    alone = uploaded(run, FRAME[:5])
    run(f"classify {alone} --label group --sample s2 --expected c", 5)


def test_quality_findings_are_the_exit_code(run):
    twin = FRAME[:1].rename(index={"s0": "twin"})
    check = f"check {uploaded(run, pd.concat([FRAME, twin]))} --label group --allow outliers"
    found = [row for row in rows(run(f"{check} --csv", 4)) if row["finding"] == "duplicate"]
    assert [(row["id"], row["neighbor"]) for row in found] == [("s0", "twin")]
    assert "Duplicates: 1" in run(f"{check} --allow duplicates").stdout


def test_a_key_works_until_it_is_revoked(run, stored, name):
    key = run(f"keys create {name} --dataset {stored}").stdout.strip()
    assert [one["name"] for one in reply(run(f"datasets --api-key {key} --json"))] == [stored]
    assert name in run("keys").stdout
    run(f"keys revoke {name}")
    assert "revoked" in run(f"datasets --api-key {key}", 1).stderr
    assert [row["action"] for row in rows(run("keys audit --limit 1 --csv"))] == ["key.revoke"]


def test_users_text_stays_text(run, name):
    metadata = [{"id": "=1+1", HOSTILE: HOSTILE}] * 2
    table = {"values": [[1], [2]], "sample_ids": [HOSTILE, "b"], "metadata": metadata}
    run(f"upload - --name {name}", input=json.dumps(table))
    ask = f"neighbors {name} --sample b"
    shown = run(ask).stdout
    assert shown.count(r"[red]x[/red]\x1b]0;t\x07\x9b2J\n") == 3
    assert reply(run(f"{ask} --json"))["neighbors"][0]["id"] == HOSTILE
    row = rows(run(f"{ask} --csv"))[0]
    assert (row["id"], row["metadata.id"]) == (HOSTILE, "'=1+1")
    refusal = run(f"neighbors {name} --sample {shlex.quote(HOSTILE * 2)}", 1).stderr
    for text in (shown, refusal, run(f"{ask} --json").stdout):
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("neighbors x", 2, "exactly one"),
        ("neighbors x --sample a --sheet 2", 2, "--queries"),
        ("neighbors x --sample a --filter group", 2, "JSON"),
        ("select x --n-features many", 2, "many"),
        ("upload x.csv --on-conflict merge", 2, "--append"),
        ("upload x.csv --preview --append", 2, "only reads"),
        ("check x --no-wait --allow outliers", 2, "needs the report"),
        ("datasets export x out.xlsx", 2, ".parquet"),
        ("datasets --json --csv", 2, "not both"),
        ("upload absent.csv", 1, "absent.csv"),
        ("datasets --url nonsense", 1, "must look like"),
        ("datasets --url http://127.0.0.1:{port}", 3, "labkin serve"),
    ],
)
def test_an_error_names_its_cause(run, line, code, cause):
    result = run(line.format(port=free_port()), code)
    assert cause in result.stderr
    assert result.stdout == ""
