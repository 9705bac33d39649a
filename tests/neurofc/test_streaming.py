"""`stream` on files and pipes, its state's file, and its exported snapshot."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import needs_lava, python, waves

import neurofc

SMALL = {"neurons": 60, "memory": 60, "embeddings": 2, "unscored": 20}
SET = " ".join(f"--set {key}={value}" for key, value in SMALL.items())
NAN = float("nan")


def test_a_file_in_two_parts_a_grown_file_and_a_pipe_give_the_forecasts_of_the_whole(cli, monkeypatch):
    frame = waves(140, 1).drop(index=waves(140).index[50:52])
    for name, part in {"whole": frame, "first": frame[:90], "second": frame[90:]}.items():
        part.to_csv(f"{name}.csv")
    status, whole, summary = cli(f"stream whole.csv --horizon 2 {SET} -o out.csv --plot out.png")
    table = pd.read_csv("out.csv")
    assert (status, Path("out.csv").read_text(), Path("out.png").read_bytes()[1:4]) == (0, whole, b"PNG")
    assert list(table) == ["observation", "time", "observed", "forecast_1", "forecast_2"]
    assert (len(table), table.observed.isna().sum(), "recursive least squares" in summary) == (140, 2, True)
    for rest in ("second.csv", "whole.csv"):
        first = cli(f"stream first.csv --horizon 2 {SET} --state {rest}.state")[1]
        assert first + cli(f"stream {rest} --state {rest}.state")[1].partition("\n")[2] == whole
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(frame.asfreq("h").to_csv().encode() + b"\xff\n")))
    piped = json.loads(cli(f"stream - --horizon 2 {SET} --json")[1])
    assert (piped["forecast"], piped["bad_lines"]) == (pytest.approx(table.iloc[-1, -2:].tolist()), 1)
    assert piped["rmse"] == pytest.approx(np.nanmean((table.forecast_2.shift(2) - table.observed)[20:] ** 2) ** 0.5)
    assert {"refits", "ms_per_observation"} <= set(piped)
    assert set(piped["baselines"]) == {"persistence", "rls"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stream waves.csv", "choose one with --predict"),
        ("stream lorenz --horizon 0", "from 1 to 200"),
        ("stream lorenz --set trigger=never", "rmse or wasserstein"),
        ("stream lorenz --model spikelite", "unknown online model"),
        ("stream lorenz --state model.net", "not the state of a stream"),
        ("stream waves.csv --predict c0 --state waves.csv", "not the state of a stream"),
        ("stream lorenz --state a.state --horizon 4", "has horizon=1, not 4"),
        ("stream lorenz --state a.state --set stdp=false", "has stdp=True, not False"),
        ("stream lorenz --state cut.state", "damaged"),
        ("stream lorenz --state a.state -o waves.csv", "does not hold this stream's forecasts"),
        ("stream lorenz -o a.state", "holds a state"),
        ("stream lorenz --plot a.gif", ".png or .svg"),
        ("run a.state lorenz", "neurofc export"),
        ("export a.state -o a.state", "is an input"),
    ],
)
def test_bad_input_is_one_line_and_harms_no_file(cli, line, message):
    neurofc.stream(iter([1, 2, 3]), state="a.state", **SMALL)
    Path("cut.state").write_bytes(Path("a.state").read_bytes()[:9999])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = cli(line)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_live_pipe_is_answered_line_by_line_and_survives_sigterm_and_a_kill_while_saving(tmp_path):
    def started(before=""):
        code = f"import os\n{before}\nfrom neurofc.cli import main\nmain()"
        command = [sys.executable, "-c", code, "stream", "-", "--state", "a.state", *SET.split()]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, cwd=tmp_path, text=True, bufsize=1, **pipes)

    with started() as live:
        for value in range(5):
            print(value, file=live.stdin)
            assert value or live.stdout.readline().startswith("observation")
            assert live.stdout.readline().startswith(f"{value + 1},{value}.0,")
        live.terminate()
        assert (live.wait(60), "5 observations" in live.stderr.read()) == (0, True)
    with started("os.fsync = lambda _: os.kill(os.getpid(), 9)") as killed:
        killed.communicate("5\n6\n", timeout=60)
    assert killed.returncode == -signal.SIGKILL
    assert neurofc.load(tmp_path / "a.state").observations == 5


def test_ctrl_c_in_python_lets_the_observation_finish_and_then_interrupts(tmp_path, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # which a background job starts without
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    class Interrupting(io.StringIO):
        def flush(self):
            if self.getvalue().count("\n") == 4:
                os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        neurofc.stream(iter(range(9)), state=tmp_path / "a.state", echo=Interrupting(), **SMALL)
    assert neurofc.load(tmp_path / "a.state").observations == 3


def test_overlapping_files_add_each_forecast_once_to_the_output(cli):
    frame = waves(40, 2)
    neurofc.stream(frame, predict="c1", output="whole.csv", **SMALL)
    for part in (frame[:20], frame[10:30], frame[10:30], frame[25:]):
        neurofc.stream(part, predict="c1", state="a.state", output="parts.csv", **SMALL)
    assert Path("parts.csv").read_text() == Path("whole.csv").read_text()
    with pytest.raises(neurofc.InputError, match="follows the column 'c1'"):
        neurofc.stream(frame, predict="c0", state="a.state")


def test_a_reader_that_leaves_ends_the_stream_and_loses_no_forecast(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w"), write_through=True) as echo:
        assert neurofc.stream(iter([4, 5]), output=tmp_path / "a.csv", echo=echo, **SMALL).observations == 1
    assert (tmp_path / "a.csv").read_text() == "observation,observed,forecast_1\n1,4.0,4.0\n"


def test_the_plots_ticks_are_numbers(tmp_path):
    neurofc.stream(waves(40, 1), **SMALL).plot(tmp_path / "a.svg")
    assert "mathdefault" not in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(("key", "value"), [("readout/fitted_rows", 10**9), ("encoder/gap", -1)])
def test_a_state_with_impossible_counts_is_refused(tmp_path, key, value):
    model, (part, name) = neurofc.Clursnn(**SMALL), key.split("/")
    setattr(getattr(model, part), name, value)
    model.save(tmp_path / "a.state")
    with pytest.raises(neurofc.InputError, match="damaged"):
        neurofc.load(tmp_path / "a.state")


@pytest.fixture
def exported(cli):
    """A snapshot after 90 rows, and the rows after those."""
    frame = waves(150, 2)
    frame.iloc[100, 1] = NAN
    frame[90:].to_csv("later.csv")
    neurofc.stream(frame[:90], predict="c1", horizon=2, state="a.state", **SMALL)
    return json.loads(cli("export a.state --json")[1])


def test_a_snapshot_runs_as_the_stream_would_go_on_and_its_report_counts_all_learning(cli, exported):
    assert (exported["path"], exported["fits"], exported["cores"]) == ("a.net", True, 1)
    for line in (
        "inspect a.state",
        "inspect a.net",
        "run a.net later.csv -o net.csv",
        "report a.net later.csv -o a.html",
    ):
        assert cli(line)[0] == 0
    report = json.loads(cli("report a.net later.csv --json")[1])
    live = pd.read_csv(io.StringIO(cli("stream later.csv --state a.state")[1]))
    assert pd.read_csv("net.csv").iloc[:, 1:].equals(live.iloc[:, 1:])
    assert report["metrics"]["rmse"] == pytest.approx(
        np.nanmean((live.forecast_2.shift(2) - live.observed) ** 2) ** 0.5
    )
    nodes = {node["node"]: node for node in report["nodes"]}
    assert nodes["reservoir"]["chip_dynamic_uj_by_event"]["weight_updates"] > 0
    each = 2 * (60 * 60 * 7 // 2 + 60**3 // 6 + 2 * 60 * 60)  # two embeddings of five features on 60 rows
    assert nodes["refits"]["events"]["host_operations"] == pytest.approx(each * report["stream"]["refits"] / 60)
    assert report["energy_uj"]["host"] == pytest.approx(sum(node["host_uj"] for node in nodes.values()))
    assert report["apart"]["io"]["count"] > 60


def test_a_state_is_exported_without_torch(exported):
    python("import sys; sys.modules['torch'] = None; import neurofc.__main__", "export", "a.state", "-o", "b.net")
    assert neurofc.load("b.net").describe()["cores"] == exported["cores"]


@needs_lava
def test_a_snapshot_gives_the_same_forecasts_on_lava(cli, exported):
    for backend in ("engine", "lava"):
        assert cli(f"run a.net later.csv --windows 14 --backend {backend} -o {backend}.csv")[0] == 0
    assert Path("lava.csv").read_text() == Path("engine.csv").read_text()


def test_the_online_suite_scores_as_the_stream_does(tmp_path):
    options = {"datasets": "lorenz", "horizons": 1, "seeds": 3, "output": tmp_path, "jobs": 1, "progress": False}
    (row,) = neurofc.benchmark("online", "rmse-clursnn", **options, **SMALL).content["rows"]
    alone = neurofc.stream("lorenz", "rmse-clursnn", seed=3, **SMALL).describe()
    assert row["metrics"]["rmse"] == pytest.approx(alone["rmse"], rel=1e-4)
    assert row["baselines"]["rls"]["rmse"] == pytest.approx(alone["baselines"]["rls"], rel=1e-4)
    assert (row["published"][0]["rmse"], row["cores"], row["energy_uj"]["chip_dynamic"] > 0) == (0.324, 1, True)
