import gzip
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA, needs_data, waves

import neurofc
from neurofc.data.known import KNOWN
from neurofc.data.task import Task

CLEAN = "time,a,b\n2024-01-31 00:00,1.5,20\n2024-02-01 00:00,2.5,30\n2024-02-02 00:00,0.5,10\n"
VALUES = [[1.5, 20], [2.5, 30], [0.5, 10]]


def read(tmp_path, content, name="data.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return neurofc.read(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n") + ",,,\n\n",
        "a,time,b\n1.5,2024-01-31,20\n2.5,2024-02-01,30\n0.5,2024-02-02,10\n",
        "time,a,b\n02/02/2024,0.5,10\n01/02/2024,2.5,30\n31/01/2024,1.5,20\n",
        ",time,a,b\n0,2024-01-31,1.5,20\n1,2024-02-01,2.5,30\n2,2024-02-02,0.5,10\n",
    ],
)
def test_ordinary_forms_give_the_same_series(tmp_path, text):
    series = read(tmp_path, text)
    assert (series.columns, series.values.tolist()) == (("a", "b"), VALUES)
    assert [series.describe()[key] for key in ("start", "end")] == ["2024-01-31T00:00:00", "2024-02-02T00:00:00"]


@pytest.mark.parametrize(
    ("text", "columns"),
    [("1.5,20\n2.5,30\n0.5,10\n", ("0", "1")), ("773869,767541\n1.5,20\n2.5,30\n0.5,10\n", ("773869", "767541"))],
)
def test_no_header_and_a_header_of_ids(tmp_path, text, columns):
    series = read(tmp_path, gzip.compress(text.encode()), "data.txt.gz")
    assert (series.columns, series.values.tolist()) == (columns, VALUES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not a table"),
        ("a,b\n", "no rows"),
        (CLEAN.replace("2.5", ""), "row 2 of column 'a' is empty"),
        ("a\n1\n\n3\n", "row 2 of column 'a' is empty"),
        (CLEAN.replace("2.5", "inf"), "row 2 of column 'a' holds 'inf'"),
        (CLEAN.replace(",", ";").replace(".", ","), "row 1 of column 'a' holds '1,5'"),
        (CLEAN.replace("a,b", "a,a"), "repeats the column name 'a'"),
        (CLEAN.replace("2024-02-01", "soon"), "row 2 of column 'time'"),
        (CLEAN + CLEAN.split("\n", 1)[1], "out of order"),
        (CLEAN.replace(",20", ",20,7"), "not a table"),
        (CLEAN.replace("a,", "é,").encode("latin-1"), "not UTF-8"),
    ],
)
def test_what_is_not_sure_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(neurofc.InputError, match=cause):
        read(tmp_path, content)


def test_a_numeric_clock_is_left_out_and_said_so(tmp_path):
    series = read(tmp_path, "day,a,b\n45322.0417,1.5,20\n45322.0833,2.5,30\n45322.125,0.5,10\n")
    assert series.values.tolist() == VALUES
    assert "left out the column 'day'" in series.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "epoch,a,b\n1700007200,0.5,10\n1700003600,2.5,30\n1700000000,1.5,20\n",
        "a,b,date\n1.5,20,20240105\n2.5,30,20240108\n0.5,10,20240109\n",
        ",a,b\n3,1.5,20\n4,2.5,30\n9,0.5,10\n",
        "Jan 01 2020 00:00,1.5,20\nJan 01 2020 01:00,2.5,30\nJan 01 2020 02:00,0.5,10\n",
        "NA,null\n1.5,20\n2.5,30\n0.5,10\n",
        "0,1\n1.5,20\n2.5,30\n0.5,10\n",
    ],
)
def test_clocks_and_headers_never_pass_for_values(tmp_path, text):
    assert read(tmp_path, text).values.tolist() == VALUES


def test_a_first_row_of_whole_values_is_kept(tmp_path):
    assert read(tmp_path, "2,25\n1.5,20.5\n2.5,30.5\n").values[0].tolist() == [2, 25]


def test_day_first_months_are_months(tmp_path):
    rows = [f"01/{month:02}/{year},{month * 1.5}" for year in (2023, 2024) for month in range(1, 13)]
    series = read(tmp_path, "\n".join(["time,a", *rows]))
    assert (series.describe()["end"], series.notes) == ("2024-12-01T00:00:00", ())


def test_rows_that_the_model_has_seen_are_never_a_test():
    task = Task.fit(neurofc.read(waves()), 24, 8)  # it has seen rows 0 to 479
    assert task.rows(neurofc.read(waves()[100:520]), "test") == range(380, 420)
    assert task.rows(neurofc.read(waves(seed=1)[:400]), "test") == range(320, 400)
    with pytest.raises(neurofc.InputError, match="trained or selected on its rows up to 400"):
        task.rows(neurofc.read(waves()[:400]), "test")


def test_unnamed_columns_must_be_as_many():
    task = Task.fit(neurofc.read(waves().to_numpy()), 24, 8)
    with pytest.raises(neurofc.InputError, match="wrong columns"):
        task.windows(neurofc.read(waves(channels=8).to_numpy()), "test")


def test_a_frame_an_array_and_a_file_are_the_same_series(files):
    frame = waves()
    from_file, from_frame = neurofc.read(files / "waves.csv"), neurofc.read(frame)
    task = Task.fit(from_file, 24, 8)
    assert task.trained_on(from_frame)
    assert task.trained_on(neurofc.read(frame[["c2", "c0", "c1"]].assign(extra=1.0)))
    np.testing.assert_array_equal(from_file.times, from_frame.times)
    np.testing.assert_array_equal(neurofc.read(frame.to_numpy()).values, from_frame.values)


def test_windows_are_views_that_forecast_their_own_part_only():
    series = neurofc.read(np.arange(100.0))
    task = Task.fit(series, lookback=5, horizon=3)
    assert task.mean == (34.5,)
    for part, first, last in (("train", 5, 69), ("validation", 70, 79), ("test", 80, 99)):
        windows = task.windows(series, part)
        assert np.shares_memory(windows.past, windows.future)
        assert task.in_units(windows.past[0]).ravel() == pytest.approx(range(first - 5, first), abs=1e-4)
        assert task.in_units(windows.future[-1]).ravel() == pytest.approx(range(last - 2, last + 1), abs=1e-4)


def test_a_known_set_that_is_absent_or_partial_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROFC_DATA", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(neurofc.InputError, match=r"put ETTh1\.csv in .*NEUROFC_DATA"):
        neurofc.read("etth1")
    (tmp_path / "ETTh1.csv").write_text(CLEAN)
    with pytest.raises(neurofc.InputError, match="not the whole of ETTh1"):
        neurofc.read("ETTh1")


@needs_data
@pytest.mark.parametrize("name", KNOWN)
def test_known_sets_have_their_published_shape(name):
    assert neurofc.read(name).values.shape == KNOWN[name].shape


@needs_data
def test_etth1_has_the_benchmarks_windows_by_name_or_by_path():
    series = neurofc.read(Path(DATA) / "ett/ETTh1.csv.gz")
    task = Task.fit(series, 96, 96)
    assert task.trained_on(neurofc.read("ETTh1"))
    assert [len(task.windows(series, part)) for part in task.split._fields] == [8449, 2785, 2785]
