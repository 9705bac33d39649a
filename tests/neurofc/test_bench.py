"""Suites: their protocols, their folders, and the tables that they make."""

import json
import runpy
import shutil
from contextlib import contextmanager
from dataclasses import asdict
from statistics import mean, stdev
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import ROOT, waves
from matplotlib.figure import Figure as Canvas
from typer.testing import CliRunner

import neurofc
from neurofc.bench import find_suite, published, workers
from neurofc.bench.folder import Folder
from neurofc.bench.results import tabulate
from neurofc.bench.suite import Outcome, Request
from neurofc.cli.commands import app
from neurofc.data.known import KNOWN, KnownSet
from neurofc.data.series import Series
from neurofc.data.task import Task
from neurofc.views import markdown, suite_plots
from neurofc.views import suite as views
from neurofc.views.blocks import Figure, table

TINY = {"lookback": 24, "epochs": 1, "width": 16, "jobs": 1, "progress": False}
NAME = "a|<b>$x$.csv"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A folder with data and with `out`, which holds two horizons of two seeds, and one file that is too short."""
    folder = tmp_path_factory.mktemp("bench")
    waves().to_csv(folder / NAME)
    waves(60).to_csv(folder / "short.csv")
    line = ["bench", "--seeds", "3", "5", "seqsnn", "--horizons=4,14", "--horizons", "14", "--lookback", "24"]
    line += ["--datasets", str(folder / NAME), f"{folder / 'short.csv'},metr-la", "--epochs", "1", "--set", "width=16"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEUROFC_DATA", str(folder))
        patch.setenv("XDG_CACHE_HOME", str(folder))
        done = CliRunner().invoke(app, [*line, "--jobs", "1", "-o", str(folder / "out"), "--json"])
    return folder, done.exit_code, json.loads(done.stdout)


def cells_of(folder):
    found = (json.loads(path.read_text()) for path in folder.glob("cells/*.json"))
    return {(cell["dataset"], cell["horizon"], cell["seed"]): cell for cell in found}


def test_a_failed_cell_and_an_absent_set_are_listed_and_the_rest_are_run(run):
    _, status, result = run
    assert (status, result["counts"]) == (1, {"kept": 0, "ran": 6, "failed": 2})
    assert [(one["dataset"], one["horizon"], one["seed"]) for one in result["failed"]] == [
        ("short.csv", 14, 3),
        ("short.csv", 14, 5),
    ]
    assert result["failed"][0]["reason"].startswith("short.csv is too short")
    assert [one["dataset"] for one in result["not_run"]] == ["METR-LA"]


def test_a_cell_scores_its_written_net_on_every_window_of_the_suites_split(run):
    folder, _, result = run
    cells = cells_of(folder / "out")
    (path,) = (p for p in folder.glob("out/cells/*.json") if json.loads(p.read_text()) == cells[NAME, 4, 3])
    net = neurofc.load(path.with_suffix(".net"))
    assert cells[NAME, 4, 3]["result"]["metrics"] == pytest.approx(net.run(folder / NAME).metrics, rel=1e-9)
    assert (net.card.task.split, cells[NAME, 4, 3]["result"]["windows"]) == ((360, 120, 120), 117)
    assert cells[NAME, 4, 3]["result"]["energy_uj"].items() <= net.report(folder / NAME).energy_uj.items()
    assert net.card.task.deviation == pytest.approx([waves().to_numpy()[:360].std()] * 3)

    by_seed = [mean(cells[NAME, horizon, seed]["result"]["metrics"]["r2"] for horizon in (4, 14)) for seed in (3, 5)]
    row = result["means"][0]
    assert (row["horizons"], row["seeds"], row["published"]) == ([4, 14], [3, 5], [])
    assert (row["metrics"]["r2"], row["deviation"]["r2"]) == pytest.approx((mean(by_seed), stdev(by_seed)), rel=1e-4)


def test_the_files_hold_no_folder_and_names_stay_text(run):
    folder = run[0]
    texts = {kind: (folder / f"out/results.{kind}").read_text() for kind in ("json", "md", "html")}
    assert not [kind for kind, text in texts.items() if str(folder) in text]
    assert "a|&lt;b&gt;$x$.csv" in texts["html"]
    assert "<b>$" not in texts["html"]
    assert "data:image/svg" in texts["html"]
    assert r"| a\|\<b\>\$x\$.csv | spikelite" in texts["md"]


def test_only_the_same_cell_is_kept_and_a_folder_gathers_settings(run, tmp_path):
    out, data = shutil.copytree(run[0] / "out", tmp_path / "out"), run[0] / NAME
    same = TINY | {"output": out, "datasets": data, "horizons": 4, "seeds": 3}
    assert neurofc.benchmark("seqsnn", **same, lr="3e-3").counts == {"kept": 1, "ran": 0, "failed": 0}
    (waves() + 1).to_csv(edited := tmp_path / NAME)
    both = neurofc.benchmark("seqsnn", **same | {"datasets": [data, edited]}, fsse=False)
    assert both.counts == {"kept": 0, "ran": 2, "failed": 0}
    rows = [(row["dataset"], row["model"]) for row in both.content["means"] if row["dataset"].startswith(NAME)]
    assert len({name for name, _ in rows}) == 2
    assert [model.split()[2] for _, model in rows] == ["lookback=24", "lookback=24", "fsse=false", "fsse=false"]


def test_a_known_set_that_has_gone_keeps_its_rows(tmp_path, monkeypatch):
    same = TINY | {"output": tmp_path, "datasets": "greensboro", "horizons": 4, "seeds": 0}
    same["predict"] = neurofc.read("greensboro").columns[0]
    monkeypatch.setattr(workers, "local", nothing_trained)
    before = neurofc.benchmark("epf", **same).content
    monkeypatch.setattr(KnownSet, "is_here", False)
    assert before["rows"] and neurofc.benchmark("epf", **same).content == before


@contextmanager
def nothing_trained(*_):
    outcome = Outcome({"metrics": {"mse": 1.0, "mae": 1.0}, "baselines": {}, "versions": {}, "seconds": 0})
    yield SimpleNamespace(run=lambda jobs: enumerate([outcome] * len(jobs)))


def planned(suite, series, horizon=96, model="spikelite", **changes):
    request = Request(suite, model, {}, (), (horizon,), (0,), None, None, (), {})
    return find_suite(suite).plan(Request(**asdict(request) | changes), series, horizon)


def shaped(name, columns=None):
    rows, count = KNOWN[name].shape
    names = (*map(str, range((columns or count) - 1)), "OT")
    return Series(name, names, np.broadcast_to(0.0, (rows, len(names))), known=name)


@pytest.mark.parametrize("change", [{"epochs": 3}, {"lookback": 48}, {"predict": ("OT",)}, {"settings": {"lr": 0.1}}])
def test_a_recipe_has_all_that_decides_a_cell(change):
    assert planned("long-term", shaped("etth1"), **change).recipe != planned("long-term", shaped("etth1")).recipe


def test_each_set_has_its_protocol_and_only_the_whole_of_it_is_as_published():
    def protocol(*arguments, **changes):
        plan = planned(*arguments, **changes)
        return *(plan.recipe[key] for key in ("split", "lookback", "scaling")), plan.as_published

    assert protocol("long-term", shaped("etth1")) == ([8640, 2880, 2880], 96, "channel", True)
    assert protocol("seqsnn", shaped("pems-bay")) == ([36481, 10423, 5212], 12, "maximum", True)
    assert protocol("seqsnn", shaped("solar")) == ([31536, 10512, 10512], 168, "matrix", True)
    assert protocol("seqsnn", shaped("etth1")) == ("60/20/20", 168, "matrix", False)
    assert protocol("epf", shaped("np"), 24) == ([36691, 5242, 10483], 168, "channel", True)
    assert not planned("long-term", shaped("etth1", columns=2)).as_published
    assert not planned("long-term", shaped("etth1"), lookback=336).as_published
    assert not planned("long-term", shaped("etth1"), predict=("OT",)).as_published
    assert planned("epf", neurofc.read(waves()), 24).recipe["predict"] == ["c2"]
    assert planned("epf", neurofc.read(waves()), 24, predict=("c0",)).recipe["predict"] == ["c0"]


def test_a_stream_is_as_published_only_on_the_papers_column():
    series = Series("DJA", ("Open", "Close"), np.zeros((200, 2)), known="dja")
    plans = (planned("online", series, 1, "clursnn", predict=predict) for predict in ((), ("Close",), ("Open",)))
    assert [plan.as_published for plan in plans] == [True, True, False]


@pytest.mark.parametrize(
    ("scaling", "offsets", "divisors"),
    [("matrix", [0, 0], [14**0.5] * 2), ("maximum", [0, 0], [4, 6]), ("channel", [3, -3], [1, 3])],
)
def test_scales_come_from_the_training_rows(scaling, offsets, divisors):
    values = np.array([[2, 0], [4, -6]] * 6 + [[9, 9]] * 8, float)
    task = Task.fit(neurofc.read(values), 2, 1, split="12/4/4", scaling=scaling)
    assert (task.mean, task.deviation) == (pytest.approx(offsets), pytest.approx(divisors))


def beside(suite, dataset, horizons, model, score, **settings):
    figures = published.beside(find_suite(suite), dataset, horizons, {"model": model, "settings": settings})
    return [(figure["model"], figure["source"][-1], round(figure[score], 4)) for figure in figures]


def test_published_figures_are_of_the_same_horizons_and_the_models_own_paper_comes_first():
    assert beside("long-term", "etth1", [96, 720], "slayer-cuba", "mse")[0] == ("SpikeLite", "5", 0.4305)
    assert beside("long-term", "traffic", [96, 192, 336, 720], "spikelite", "mse", fsse=True, ssca=False) == [
        ("SpikeLite", "2", 0.479),
        ("SpikeLite w/o SSCA", "8", 0.6022),
        ("iTransformer", "2", 0.428),
    ]
    assert beside("long-term", "etth1", [96, 100], "spikelite", "mse") == []
    assert beside("seqsnn", "solar", [24], "hspsn", "r2")[:2] == [("HSPSN", "2", 0.887), ("SpikeLite", "1", 0.885)]
    assert beside("seqsnn", "solar", [24], "slayer-sdnn", "rse")[0] == ("SpikeLite", "1", 0.348)
    assert beside("epf", "np", [24], "spikelite", "mae") == [("HSPSN", "3", 0.279), ("CrossLinear", "3", 0.268)]


@pytest.mark.parametrize(
    ("name", "score", "printed"),
    [
        ("long-term", "mse", 0.343),
        ("long-term", "mae", 0.345),
        ("seqsnn", "r2", 0.79),
        ("seqsnn", "rse", 0.44),
        ("epf", "mse", 0.323),
        ("epf", "mae", 0.274),
    ],
)
def test_the_figures_average_to_what_the_papers_print(name, score, printed):
    suite = find_suite(name)
    each = [
        beside(name, data.lower(), [h], suite.model, score)[0][2] for data in suite.datasets for h in suite.horizons
    ]
    assert mean(each) == pytest.approx(printed, abs=6e-4)


@pytest.mark.parametrize(
    ("name", "theirs", "said"), [("epf", 0.5, 1), ("epf", 0.6, 0), ("seqsnn", 0.6, 1), ("seqsnn", 0.4, 0)]
)
def test_the_headline_says_when_spikes_do_not_help(tmp_path, name, theirs, said):
    folder, suite = Folder(tmp_path), find_suite(name)
    cell = {"key": "k", "dataset": "d", "content": "c", "family": "f", "as_published": None, "horizon": 1, "seed": 0}
    folder.add_command("c", {"suite": name, "command": "", "model": "m", "not_run": {}, "cells": [cell]})
    baselines = {"without_spikes": dict.fromkeys(suite.scores, theirs)}
    result = {"metrics": dict.fromkeys(suite.scores, 0.5), "baselines": baselines, "versions": {}}
    folder.add_cell("k", {}, Outcome(result))
    assert markdown.as_markdown(views.suite(tabulate(suite, folder))).count("no worse on the mean") == said


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("short-term", "unknown suite"),
        ("epf --model lstm", "unknown model"),
        ("online --model lstm", "choose from .*online-lstm"),
        ("epf --set widht=3", "no setting 'widht'"),
        ("epf --set width=wide", "whole number"),
        ("epf --set jobs=2", "not a setting"),
        ("epf --horizons 24 0", "not '0'"),
        ("epf --horizons 24,day", "not 'day'"),
        ("epf --seeds 0 -1", "not '-1'"),
        ("epf --jobs 0", "at least 1"),
        ("epf --datasets greensboro --horizons 24 9000", "too short"),
        ("epf --datasets greensboro --predict price", "no column 'price'"),
        ("epf --datasets greensboro --decimal comma", "go with a file"),
        ("epf --datasets greensboro lod.csv", "neither a file nor"),
        ("epf --ray local", "HOST:PORT|pip install"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, line, cause):
    with pytest.raises(neurofc.InputError, match=cause):
        CliRunner().invoke(app, ["bench", *line.split(), "-o", str(tmp_path / "out")], catch_exceptions=False)
    assert not (tmp_path / "out").exists()


def test_other_results_are_never_replaced(run, tmp_path):
    (tmp_path / "results.md").write_text("mine")
    (tmp_path / "commands").mkdir()
    for folder, cause in ((tmp_path, "is not from bench"), (run[0] / "out", "holds the seqsnn suite")):
        with pytest.raises(neurofc.InputError, match=cause):
            neurofc.benchmark("epf", output=folder, datasets="none.csv")


def test_models_with_long_names_and_their_baselines_are_told_apart(run):
    row, long = run[2]["means"][0], "spikelite-lean epoch_batches=3 epochs=1 lookback=24"

    def with_baseline(model, name, r2):
        return row | {"model": model, "baselines": {name: {"r2": r2, "rse": 1, "energy_uj": 1}}}

    rows = [with_baseline(model, "linear", r2) for model, r2 in zip("abcd", (0, 0, 1, 1), strict=True)]
    shown = (views.tables(run[2] | {"means": some})["baselines"].rows for some in (rows[:3], rows))
    assert [[line[1] for line in lines] for lines in shown] == [["any", "c"], ["a; b", "c; d"]]

    blocks = views.suite(run[2] | {"means": [with_baseline(long, "without_spikes", 0)]})
    (figure,) = (block for block in blocks if isinstance(block, Figure))
    suite_plots.against_energy(canvas := Canvas(), figure.data)
    assert sum("without spikes" in text.get_text() for text in canvas.legends[0].texts) == 1


def test_text_stays_text_in_markdown():
    blocks = ["# t", "1. [a](http://b) *c* _d_ e_f", table("", ["a"], [["x|\n`y` -0.5"]])]
    assert markdown.as_markdown(blocks).splitlines()[::2] == [
        r"# \# t",
        r"1\. \[a\](http\://b) \*c\* \_d\_ e_f",
        "### ",
        "| a |",
        r"| x\| \`y\` -0.5 |",
    ]


def test_the_docs_tables_are_current(run):
    script = runpy.run_path(ROOT / "benchmarks/tables.py")
    stale = "<!-- results: results accuracy commands -->\nold\n<!-- end of results -->\nafter"
    fresh = script["current"](stale, run[0] / "out")
    assert f"| {run[2]['means'][0]['metrics']['r2']:.4f} " in fresh
    assert ("\nold" in fresh, "neurofc bench seqsnn" in fresh, fresh.endswith("-->\nafter")) == (False, True, True)
    for path in script["pages"]():
        page = path.read_text()
        assert script["current"](page, ROOT / "benchmarks/results") == page, "run benchmarks/tables.py"
