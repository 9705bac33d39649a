import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import SMALL, needs_lava, python, waves
from networks import Saved, at_rest, settled

import neurofc
from neurofc.cli.commands import app
from neurofc.hardware_sim import engine, simulate


def result(cli, line):
    """The JSON of a command that also succeeds in words."""
    assert cli(line)[0] == 0
    status, out, _ = cli(f"{line} --json")
    assert status == 0
    return json.loads(out)


def test_the_flow(cli):
    trained = result(
        cli, "train waves.csv --horizon 8 --lookback 24 --epochs 1 --set width=16 --set ssca=false -o m.pt"
    )
    assert set(trained["metrics"]) == {"mse", "mae", "rse", "r2"}
    assert set(trained["baselines"]) == {"seasonal_naive", "linear"}
    assert (trained["settings"]["width"], trained["settings"]["ssca"]) == (16, False)
    exported = result(cli, "export m.pt --target loihi2")
    assert (exported["path"], exported["fits"], exported["chips"]) == ("m.net", True, 1)
    assert exported["cores"] == sum(node["cores"] for node in exported["mapping"]["nodes"]) >= 3
    assert result(cli, "export m.pt --data waves.csv")["calibration"] == exported["calibration"]
    run = result(cli, "run m.net waves.csv --windows 5 -o out.csv")
    assert (run["backend"], run["windows"], run["rows"]) == ("engine", 5, [481, 492])
    report = result(cli, "report m.net waves.csv --checkpoint m.pt -o report.html")
    assert report["float_metrics"] == pytest.approx(trained["metrics"])
    assert 0 < report["energy_uj"]["events_45nm"] < report["energy_uj"]["formula_45nm"]
    assert report["cores"] == exported["cores"]
    assert min(report["latency_us"], report["energy_uj"]["chip_dynamic"], report["energy_uj"]["chip_static"]) > 0
    assert [result(cli, f"inspect {file}")["kind"] for file in ("waves.csv", "m.pt", "m.net")] == [
        "data",
        "checkpoint",
        "net",
    ]


def test_a_meter_export_goes_to_next_weeks_forecast(cli, tmp_path):
    frame = waves().rename(columns={"c1": "Load, kW"}).assign(site="north")
    frame.iloc[[30, 590], 1] = -9999
    frame.drop(frame.index[100]).to_csv("meter.csv", sep=";", decimal=",", date_format="%d.%m.%Y %H:%M")
    options = "--missing -9999 --columns 'Load, kW' --columns c0,c2"
    found = result(cli, f"inspect meter.csv {options}")
    assert (found["rows"], found["columns"], found["gaps"]["filled_values"]) == (599, ["Load, kW", "c0", "c2"], 5)
    small = "--horizon 8 --lookback 24 --epochs 1 --set width=16"
    trained = json.loads(cli(f"train meter.csv {options} {small} --predict 'Load, kW' --split 60/20/20 --json")[1])
    assert (trained["predict"], trained["split"]["train"]) == (["Load, kW"], 360)
    assert (
        "already finished"
        in cli(f"train meter.csv {options} {small} --predict 'Load, kW' --split 60/20/20 --resume")[2]
    )
    assert cli("export model.pt --data meter.csv")[0] == 0

    run = result(cli, "run model.net meter.csv --level 80 --noise 0.1")  # the net knows how to read it
    assert (run["rows"], run["scored"], run["level"]) == ([481, 600], 113 * 8 - 8, 0.8)
    assert 0.5 < run["coverage"] < 1
    assert result(cli, "report model.net meter.csv")["predict"] == ["Load, kW"]
    forecast = result(cli, "forecast model.net meter.csv -o next.csv")
    written = pd.read_csv("next.csv", parse_dates=["time"])
    assert written.time.tolist() == list(pd.date_range(frame.index[-1], periods=9, freq="h")[1:])
    assert written["Load, kW"].tolist() == pytest.approx(forecast["forecast"]["Load, kW"])
    assert waves().c1.min() < written["Load, kW"].min() < written["Load, kW"].max() < waves().c1.max()


def test_datasets_lists_each_with_its_protocol(cli):
    listed = {row["name"]: row for row in result(cli, "datasets")["datasets"]}
    assert (listed["NP"]["protocol"]["lookback"], listed["ETTh1"]["licence"]) == (168, "CC BY-ND 4.0")
    assert [row["name"] for row in result(cli, "datasets --download greensboro")["datasets"]] == ["greensboro"]


def test_a_net_beyond_a_limit_is_written_and_one_beyond_the_chip_is_not(cli, tmp_path):
    status, out, _ = cli("export model.pt --max-cores 2 -o big.net --json")
    assert (status, json.loads(out)["fits"], (tmp_path / "big.net").exists()) == (1, False, True)
    assert result(cli, "export model.pt --max-cores 14 --max-chips 1")["cores"] <= 14
    status, _, errors = cli("export model.pt --target loihi1 -o old.net")
    assert (status, (tmp_path / "old.net").exists()) == (1, False)
    assert "graded payloads" in errors


def test_several_nets_or_data_sets_give_one_comparison(cli, tmp_path):
    waves(seed=1).to_csv("later.csv")
    waves(channels=1).add_prefix("other_").to_csv("other.csv")
    neurofc.deploy(neurofc.train("other.csv", **SMALL)).save("other.net")

    def pairs(line):
        return [(one["net"], one["data"]) for one in json.loads(cli(f"report {line} --json")[1])["reports"]]

    assert pairs("model.net waves.csv later.csv -o both.html") == [
        ("model.net", "waves.csv"),
        ("model.net", "later.csv"),
    ]
    assert "later.csv" in (tmp_path / "both.html").read_text()
    assert pairs("model.net other.net waves.csv other.csv") == [("model.net", "waves.csv"), ("other.net", "other.csv")]
    for line in ("model.net other.net waves.csv", "model.net other.net waves.csv later.csv", "model.net other.net"):
        assert cli(f"report {line}")[0] == 2


@needs_lava
@pytest.mark.parametrize("wrong", ["fsse", "qkv"])
def test_verify_fails_and_names_the_node_when_one_side_is_wrong(cli, net, monkeypatch, wrong):
    def off_by_one_value(op, *inputs):
        right = simulate.simulator(op, *inputs)

        def run(*values):
            out, gauges = right(*values)
            out[-1, -1, -1, -1] ^= 1
            return out, gauges

        return run if op.output(*inputs) == net.graph.signals[wrong] else right

    monkeypatch.setattr(engine, "simulator", off_by_one_value)
    status, out, _ = cli("verify model.net waves.csv --windows 2 --checkpoint model.pt")
    assert status == 1
    assert f"starting at node '{wrong}'" in out


@needs_lava
def test_a_state_dict_goes_from_its_file_to_a_report(cli):
    torch.manual_seed(0)
    x = (torch.rand(4, 5, 20) < 0.4).float()
    module = settled(Saved(), x)
    torch.save(module.state_dict(), "weights.pt")
    np.save("x.npy", x[:3])
    exported = result(cli, "export weights.pt --model networks:Saved --example x.npy --target loihi2")
    assert (exported["path"], exported["fits"], exported["cores"]) == ("weights.net", True, 4)
    assert result(cli, "run weights.net x.npy -o y.npy")["windows"] == 3
    assert at_rest(module, x[:3]).any()
    np.testing.assert_array_equal(np.load("y.npy"), at_rest(module, x[:3]))
    assert result(cli, "report weights.net x.npy -o chain.html")["energy_uj"]["events_45nm"] > 0
    assert result(cli, "inspect weights.net")["stock_lava"] in cli("inspect weights.net")[1]
    assert "agree on all" in cli("verify weights.net x.npy")[1]
    for line, cause in {
        "export weights.pt": "give --model and --example",
        "export weights.pt --model networks:Saved": "needs an example",
        "export weights.pt --model nowhere:Net --example x.npy": "cannot make nowhere:Net",
        "export weights.pt --model networks:Blocks --example x.npy": "do not fit",
        "export model.pt --model networks:Saved --example x.npy": "not a state dict",
        "export weights.pt --model networks:Saved --example y.npy": "fails on the example",
        "run weights.net waves.csv": "not a whole .npy file",
        "run weights.net y.npy": "must be [samples, 5, steps]",
        "run weights.net x.npy -o y.csv": "is a .npy file",
    }.items():
        status, _, errors = cli(line)
        assert (status, len(errors.splitlines())) == (2, 1)
        assert cause in errors


@needs_lava
def test_doctor_runs_a_neuron_on_both_back_ends(cli):
    status, out, _ = cli("doctor")
    assert status == 0
    assert "engine: ok" in out
    assert "lava: ok" in out


@pytest.fixture
def bad_files(cli, tmp_path):
    for name in ("model.pt", "model.net"):
        whole = (tmp_path / name).read_bytes()
        (tmp_path / f"cut{name[5:]}").write_bytes(whole[: len(whole) // 2])
        (tmp_path / f"empty{name[5:]}").touch()
    content = torch.load("model.pt")
    torch.save(content | {"format_version": 2}, "newer.pt")
    content["state"]["head.bias"][0] += 1
    torch.save(content, "edited.pt")
    torch.save(torch.nn.Linear(2, 2).state_dict(), "foreign.pt")
    torch.save(torch.nn.Linear(2, 2), "pickled.pt")
    with h5py.File(shutil.copy("model.net", "newer.net"), "r+") as file:
        file["neurofc"].attrs["format_version"] = 2
    with h5py.File("foreign.net", "w") as file:
        file["values"] = [1, 2]
    waves(rows=30).to_csv("short.csv")
    waves().rename(columns={"c1": "other"}).to_csv("renamed.csv")
    (tmp_path / "kept.csv").write_text("precious")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("export missing.pt -o model.net", "missing.pt: no such file"),
        ("export cut.pt -o model.net", "truncated"),
        ("export empty.pt -o model.net", "not a checkpoint"),
        ("export foreign.pt -o model.net", "not a checkpoint"),
        ("export pickled.pt -o model.net", "not a checkpoint"),
        ("export edited.pt -o model.net", "damaged"),
        ("export newer.pt -o model.net", "format version 2"),
        ("export model.net -o kept.csv", "not a checkpoint"),
        ("export model.pt -o model.pt", "is an input"),
        ("export model.pt -o kept.csv", "holds data"),
        ("run model.net waves.csv -o model.pt", "holds a checkpoint"),
        ("export state.pt --model nowhere:Net --example x.npy", "no such file"),
        ("run model.net waves.csv --aligned", "its own timing"),
        ("run model.net waves.csv --steps 4", "--steps is for"),
        ("export model.pt --target loihi9", "unknown target"),
        ("run missing.net waves.csv", "no such file"),
        ("run cut.net waves.csv -o kept.csv", "truncated"),
        ("run empty.net waves.csv", "not a net"),
        ("run model.pt waves.csv", "neurofc export"),
        ("report foreign.net waves.csv", "not a net: it has no /layer"),
        ("verify newer.net waves.csv", "format version 2"),
        ("run model.net short.csv -o kept.csv", "too short"),
        ("verify model.net renamed.csv", "wrong columns: it lacks 'c1'"),
        ("run model.net model.pt", "model.pt is not"),
        ("run model.net waves.csv -o waves.csv", "is an input"),
        ("run model.net waves.csv --backend chip -o kept.csv", "unknown back end"),
        ("run model.net waves.csv --windows 0", "at least 1"),
        ("report model.net waves.csv -o kept.csv", ".html or .json"),
        ("inspect cut.pt", "truncated"),
        ("train short.csv -o model.pt", "too short"),
        ("train waves.csv -o waves.csv", "is an input"),
        ("train waves.csv -o nowhere/model.pt", "does not exist"),
        ("train waves.csv -o .", "not a regular file"),
        ("train waves.csv --model lstm", "unknown model"),
        ("train waves.csv --set colour=red", "no setting 'colour'"),
        ("train waves.csv --set ssca=maybe", "true or false"),
        ("train waves.csv --set ssca", "KEY=VALUE"),
        ("train waves.csv --set lr=nan", "lr must be from"),
        ("train waves.csv --set ssca=true --set width=30", "must divide"),
        ("train waves.csv --horizon 0", "at least 1"),
        ("train waves.csv --device cuda:99", "not available"),
        ("demo -o .", "model.pt is not the demo's"),
        ("demo -o kept.csv", "cannot make the folder"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(cli, bad_files, tmp_path, line, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, errors = cli(line)
    assert (status, out, len(errors.splitlines())) == (2, "", 1)
    assert cause in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_help_has_an_example(cli, command):
    status, out, _ = cli(f"{command} --help")
    assert status == 0
    assert f"Example: neurofc {command}" in out
    assert "--json" in out


def test_help_imports_nothing_heavy():
    program = "import sys, neurofc.cli; print({'numpy', 'torch', 'numba', 'pandas', 'h5py'} & {*sys.modules})"
    assert python(program).strip() == "set()"
