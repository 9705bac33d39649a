"""Known data sets: their files, their protocols, and downloads from a server on this machine."""

import gzip
import hashlib
import http.server
import json
import shutil
import threading
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, needs_data, waves
from sheets import texts, write_hdf5

import neurofc
from neurofc.data.download import download
from neurofc.data.known import KNOWN, Remote, listing
from neurofc.data.task import Task
from neurofc.export.files import kind_of

PUBLISHED = {
    **{f"ett/ETT{name}.csv.gz": (17420 * (4 if "m" in name else 1), 7) for name in ("h1", "h2", "m1", "m2")},
    **{f"epf/{name}.csv.gz": (52416, 3) for name in ("NP", "PJM", "BE", "FR", "DE")},
    "long_term/weather.csv.gz": (52696, 21),
    "long_term/exchange_rate.csv": (7588, 8),
    "lstnet/exchange_rate.txt.gz": (7588, 8),
    "online/DJA.csv.gz": (36863, 6),
    "online/nab/nyc_taxi.csv": (10320, 1),
    "online/nab/machine_temperature_system_failure.csv": (22695, 1),
    "online/nab/ambient_temperature_system_failure.csv": (7267, 1),
    "online/nab/ec2_network_in_257a54.csv": (4032, 1),
}
SUBSETS = {
    "long_term/electricity_2clients.csv": (26304, 2),
    "many_channel/electricity_1000x203.csv": (1000, 203),
    "many_channel/los_speed.csv.gz": (2016, 207),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache, and no other data."""
    monkeypatch.delenv("NEUROFC_DATA", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "neurofc").mkdir()
    return tmp_path / "neurofc"


@needs_data
@pytest.mark.parametrize(("file", "shape"), (PUBLISHED | SUBSETS).items())
def test_benchmark_files_have_their_published_shape(file, shape):
    series = neurofc.read(Path(DATA) / file)
    assert (series.values.shape, series.observed, series.notes) == (shape, None, ())
    assert (series.known is not None) == (file in PUBLISHED)


@needs_data
def test_etth1_has_the_benchmarks_windows_by_name_or_by_path():
    series = neurofc.read(Path(DATA) / "ett/ETTh1.csv.gz")
    task = Task.fit(series, 96, 96)
    assert task.trained_on(neurofc.read("ETTh1"))
    assert [len(task.windows(series, part)) for part in task.split._fields] == [8449, 2785, 2785]
    assert neurofc.read("ETTh1", columns=["OT"]).known == "etth1"


@needs_data
def test_weather_keeps_its_quirks_unless_asked():
    assert (neurofc.read("Weather").values == -9999).sum() == 81
    treated = neurofc.read("Weather", missing=-9999)
    gaps = treated.describe()["gaps"]
    assert (treated.known, gaps["sentinels"], gaps["repeated_rows"], gaps["holes"]) == (None, 81, 1, 1)


@needs_data
@pytest.mark.parametrize(
    ("name", "gaps"),
    [("NAB-machine", (12, 0)), ("NAB-ambient", (0, 10)), ("NAB-network", (0, 2)), ("DJA", (0, 0))],
)
def test_real_gaps_are_treated_in_a_file_of_another_name(tmp_path, name, gaps):
    counts = neurofc.read(shutil.copy(KNOWN[name.lower()].locate(), tmp_path / "mine")).describe()["gaps"]
    assert (counts["repeated_rows"], counts["holes"]) == gaps


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("ECL", "electricity.csv"),
        ("Traffic", "traffic.csv"),
        ("Traffic", "traffic.txt.gz"),
        ("Solar", "solar_AL.txt.gz"),
        ("Electricity", "electricity.txt.gz"),
        ("METR-LA", "metr-la.h5"),
        ("METR-LA", "METR-LA.csv"),
        ("PEMS-BAY", "pems-bay.h5"),
        ("Weather", "weather.zip"),
    ],
)
def test_large_sets_are_read_as_they_are_from_small_files_of_their_layout(folder, monkeypatch, name, file):
    frame, path = waves(rows=42, channels=4).abs().iloc[np.r_[:20, 32:42]], folder / file  # with PEMS-BAY's hole
    frame.iloc[0] = 0 if name in ("Solar", "METR-LA") else [14, 69, 2340, 415]
    if name in ("METR-LA", "PEMS-BAY"):
        frame.columns = ["773869", "767541", "767542", "717447"] if name == "METR-LA" else range(400001, 400005)
    else:
        frame.columns = ["0", "1", "2", "3" if "txt" in file else "OT"]
    if file.endswith(".h5"):
        write_hdf5(path, frame, "df" if name == "METR-LA" else "speed")
    elif "txt" in file:
        np.savetxt(path, frame, "%.6f", ",")
    elif file.endswith(".zip"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("weather/weather.csv", frame.to_csv(index_label="date"))
    else:
        frame.to_csv(path, index_label="" if name == "METR-LA" else "date")
    with pytest.raises(neurofc.InputError, match=f"not the whole of {name}"):
        neurofc.read(name)
    monkeypatch.setitem(KNOWN, name.lower(), replace(KNOWN[name.lower()], shape=frame.shape))
    for series in (neurofc.read(name), neurofc.read(path)):
        assert (series.known, series.columns) == (name.lower(), tuple(map(str, frame.columns)))
        np.testing.assert_array_equal(series.values, frame)
        assert series.times is None if "txt" in file else texts(series.times) == texts(frame.index)
    assert kind_of(path) == "data"


def test_an_hdf5_file_of_several_frames_needs_a_choice(tmp_path):
    for key in ("speed", "flow"):
        write_hdf5(tmp_path / "roads.h5", waves(rows=9).add_prefix(key), key)
    with pytest.raises(neurofc.InputError, match=r"several tables.*--sheet"):
        neurofc.read(tmp_path / "roads.h5")
    assert neurofc.read(tmp_path / "roads.h5", sheet="flow").columns[0] == "flowc0"


def test_the_listing_gives_each_protocol(folder):
    rows = {row["name"]: row for row in json.loads(json.dumps(listing()))}
    assert [name for name, row in rows.items() if row["path"]] == ["greensboro"]
    assert all(
        row["source"] and row["licence"] and (row["checksum"] or row["path"] or row["generated"])
        for row in rows.values()
    )
    assert list(rows["METR-LA"]["split"].values()) == [23990, 6854, 3428]
    assert list(rows["Solar"]["split"].values()) == [31536, 10512, 10512]
    market = rows["NP"]
    windows = [size - 24 + 1 - 168 * (part == "train") for part, size in market["split"].items()]
    assert (windows, market["predict"], market["protocol"]["lookback"]) == ([36500, 5219, 10460], ["OT"], 168)


def test_an_absent_set_says_which_file_to_put_where(folder):
    with pytest.raises(neurofc.InputError, match=rf"--download ETTh1.* put ETTh1\.csv in {folder}, .*NEUROFC_DATA"):
        neurofc.read("etth1")
    with pytest.raises(neurofc.InputError, match="unknown data set"):
        download("ETTh3")


@pytest.fixture
def server(folder, monkeypatch):
    """Serves a small Solar from this machine. Tests change what it sends."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(served.status)
            self.send_header("Content-Length", str(served.length or len(served.body)))
            self.end_headers()
            self.wfile.write(served.body)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.body, served.status, served.length, served.requests = gzip.compress(b"0.5,1\n2.5,3\n"), 200, None, 0
        url = f"http://127.0.0.1:{served.server_port}/solar_AL.txt.gz"
        remote = Remote(url, f"sha256:{hashlib.sha256(served.body).hexdigest()}")
        monkeypatch.setitem(KNOWN, "solar", replace(KNOWN["solar"], remote=remote, shape=(2, 2)))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_a_download_happens_once_and_only_when_asked(folder, server, monkeypatch, capsys):
    with pytest.raises(neurofc.InputError, match="not found"):
        neurofc.read("Solar")
    assert server.requests == 0
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert download("Solar", progress=True) == download("solar") == folder / "solar_AL.txt.gz"
    assert "Downloading Solar" in capsys.readouterr().err
    assert (server.requests, neurofc.read("Solar").values.tolist()) == (1, [[0.5, 1], [2.5, 3]])
    (folder / "solar_AL.txt.gz").write_text("mine")
    with pytest.raises(neurofc.InputError, match="not the published Solar"):
        download("Solar")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": b"<html>"}, "checksum"),
        ({"status": 404}, "Not Found"),
        ({"length": 999}, "broke off"),
        ({}, "refused"),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_which_file_to_put_where(folder, server, fault, cause):
    vars(server).update(fault)
    if not fault:  # as when offline
        server.shutdown()
        server.server_close()
    with pytest.raises(neurofc.InputError, match=rf"{cause}.*put it in {folder} as solar_AL\.txt\.gz"):
        download("Solar")
    assert list(folder.iterdir()) == []
