"""The report, comparisons, targets and limits, and the order of channels."""

import base64
import json
import re
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import equations
import numpy as np
import pytest
from helpers import SMALL, python, waves

import neurofc
from neurofc.export import ops
from neurofc.hardware_sim.engine import Engine
from neurofc.hardware_sim.kernels import ssca
from neurofc.ordering import pair_up
from neurofc.views.blocks import duration, energy


def test_the_report_adds_up(net, model):
    report = net.report(waves()).to_dict()
    nodes, joules = {node["node"]: node for node in report["nodes"]}, report["energy_uj"]
    assert report["windows"] == 113
    assert (report["float_metrics"], report["baselines"]) == (model.metrics, model.baselines)
    assert nodes["fsse"]["events"]["neuron_updates"] == 4 * 24 * 3
    assert nodes["fsse"]["formula"] == {"multiply_accumulates": 3 * 4 * 24 * 3}
    assert nodes["qkv"]["formula"]["accumulates"] == pytest.approx(nodes["tokens"]["events"]["messages"] * 3 * 16)
    prices = {"accumulates": 0.9, "multiply_accumulates": 4.6, "neuron_updates": 6.4, "host_operations": 4.6}
    by_node = {name: sum(n["events"][e] * pj for e, pj in prices.items()) / 1e6 for name, n in nodes.items()}
    assert joules["events_45nm_with_head"] == pytest.approx(sum(by_node.values()))
    assert joules["events_45nm"] == pytest.approx(sum(by_node.values()) - by_node["head"] - by_node["forecast"])
    assert joules["formula_45nm_with_head"] - joules["formula_45nm"] == pytest.approx(3 * 16 * 8 * 4.6e-6)
    assert sum(report["energy_uj_by_place"].values()) == pytest.approx(joules["events_45nm_with_head"])


def test_on_other_data_float_accuracy_needs_the_checkpoint(net, model):
    other = waves(seed=1)
    report = net.report(other)
    assert report.to_dict()["float_metrics"] is None
    assert "not measured" in repr(report)
    assert report.to_dict()["baselines"] != model.baselines
    measured = net.report(other, checkpoint=model).to_dict()["float_metrics"]
    assert measured["mse"] == pytest.approx(report.metrics["mse"], rel=0.02)
    with pytest.raises(neurofc.InputError, match="another checkpoint"):
        net.report(other, checkpoint=neurofc.train(waves(), **SMALL, seed=5))


def test_the_chips_figures_add_up(net):
    report = net.report(waves()).to_dict()
    joules, latency, nodes = report["energy_uj"], report["latency"], {node["node"]: node for node in report["nodes"]}
    assert report["cores"] == net.describe()["cores"] == len(report["core_map"]["cores"])
    assert joules["chip_dynamic"] == pytest.approx(sum(node["chip_dynamic_uj"] for node in nodes.values()))
    assert joules["total"] == pytest.approx(
        sum(joules[key] for key in ("chip_dynamic", "chip_static", "host", "io", "chip_waiting"))
    )
    assert joules["chip_waiting"] == pytest.approx(0.232 * (latency["with_host_and_io_us"] - latency["median_us"]))
    assert joules["chip_static"] == pytest.approx(0.232 / report["throughput_per_s"] * 1e6)
    assert report["edp_uj_us"] == pytest.approx((joules["chip_dynamic"] + joules["chip_static"]) * report["latency_us"])
    assert report["latency_us"] == latency["median_us"] < latency["worst_us"] < latency["with_host_and_io_us"]

    qkv, events = nodes["qkv"]["chip_dynamic_uj_by_event"], {name: node["events"] for name, node in nodes.items()}
    assert qkv["accumulates"] == pytest.approx(events["qkv"]["accumulates"] * 23.6e-6)
    assert qkv["idle_updates"] == pytest.approx(events["qkv"]["idle_updates"] * 52e-6)
    assert joules["host"] == pytest.approx(sum(counts["host_operations"] for counts in events.values()) * 70e-6)
    crossing = sum(events[name]["messages"] for name in ("normalise", "projection", "mask", "head"))
    assert report["apart"]["io"]["count"] == pytest.approx(crossing)

    chosen = next(option for option in report["trade"] if option["chosen"])
    assert (chosen["cores"], chosen["latency_us"]) == (report["cores"], report["latency_us"])
    assert report["trade"][0]["latency_us"] > report["latency_us"]


def test_the_raster_is_the_first_windows(net):
    raster = {one["node"]: one for one in net.report(waves()).to_dict()["raster"]}["fsse"]
    first = net.card.task.windows(neurofc.read(waves()), "test").past[:1, ..., None]
    sent = Engine(net.graph).batch(first).values["fsse"][0].transpose(0, 2, 1).reshape(12, 24) != 0
    assert sent.any()
    assert [[step == "1" for step in neuron] for neuron in raster["neurons"]] == sent.tolist()


def test_the_example_is_the_datas_own(net):
    example = net.report(waves()).to_dict()["example"]
    for channel in example["channels"]:
        column = waves()[channel["name"]].to_numpy()[example["row"] - 25 : example["row"] + 7]
        np.testing.assert_allclose(channel["past"] + channel["truth"], column, atol=1e-3)


def test_limits_go_with_the_net_and_fail_only_below_the_smallest_mapping(model, tmp_path):
    smallest = neurofc.deploy(model).report(waves()).to_dict()["trade"][0]["cores"]
    neurofc.deploy(model, max_cores=smallest).save(tmp_path / "tight.net")
    tight = neurofc.load(tmp_path / "tight.net")
    assert (tight.report(waves()).fits, tight.report(waves()).cores) == (True, smallest)
    assert tight.report(waves(), max_chips=1).cores > smallest
    beyond = tight.report(waves(), max_cores=smallest - 1)
    assert (beyond.fits, beyond.cores) == (False, smallest)
    assert f"needs {smallest} cores" in beyond.to_dict()["verdict"][1]


def test_a_users_chip_goes_with_the_net(model, tmp_path):
    chip = tmp_path / "mine.toml"
    chip.write_text('base = "loihi2"\ncores_per_chip = 4\nstatic_mw_per_chip = 1')
    neurofc.deploy(model, chip).save(tmp_path / "mine.net")
    chip.write_text('base = "loihi2"\nstate_bits = 10\npayload_bits = 8')
    report = neurofc.load(tmp_path / "mine.net").report(waves()).to_dict()
    assert (report["target"], report["fits"], report["chips"]) == ("mine.toml", True, 3)
    assert report["energy_uj"]["chip_static"] == pytest.approx(3e-3 / report["throughput_per_s"] * 1e6)
    with pytest.raises(
        neurofc.ExportError, match=r"fsse: its state reaches.*fsse: its payload reaches.*qkv: its state"
    ):
        neurofc.deploy(model, chip)


def test_loihi1_refuses_a_forecaster(model, net):
    with pytest.raises(neurofc.ExportError, match=r"head: it takes graded payloads from merge.*target loihi2"):
        neurofc.deploy(model, "loihi1")
    assert not net.report(waves(), target="loihi1").fits


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_keeps_names_as_text(tmp_path):
    names = ["<script>alert(1)</script>", "$\\frac{$ & \u6e29\u5ea6", "[red]\x1b[2J"]
    path = tmp_path / "[red]<b>{{7*7}}.csv"
    waves().set_axis(names, axis=1).to_csv(path)
    report = neurofc.deploy(neurofc.train(path, **SMALL | {"epochs": 1}, ssca=True, tile=2)).report(path)
    report.save(tmp_path / "report.html")
    report.save(tmp_path / "report.json")
    assert json.loads((tmp_path / "report.json").read_text()) == report.to_dict()

    page = Page((tmp_path / "report.html").read_text())
    assert "script" not in page.tags
    assert path.name in page.text
    assert path.name in repr(report).replace("\n", "")
    assert page.text.index("It fits") < page.text.index("Accuracy")
    drawn = [
        ElementTree.fromstring(base64.b64decode(link.removeprefix("data:image/svg+xml;base64,"))) for link in page.links
    ]
    assert len(drawn) == 6
    assert set(names[:2]) <= set(drawn[0].itertext())
    for heading in ("Accuracy", "Energy", "Latency", "Activity", "Cores", "Mask and tiles", "Assumptions"):
        assert heading in page.text
        assert heading.upper() in repr(report)
    assert Page(report._repr_html_()).links == page.links


def test_a_comparison_ranks_only_like_with_like(model, net, tmp_path):
    lean = neurofc.deploy(neurofc.train(waves(), **SMALL))
    reports = [replace(one, name=name).report(waves()) for one, name in ((net, "full"), (lean, "lean"))]
    comparison = neurofc.compare([*reports, replace(net, name="elsewhere").report(waves(seed=1))])
    _, ranked, apart, _ = comparison.to_dict()["verdict"]
    accurate = min(reports, key=lambda report: report.metrics["mse"]).to_dict()["net"]
    assert re.search(rf"most accurate, \d \({accurate}\); the least energy, 2 \(lean\)", ranked)
    assert "not ranked" in apart
    assert all(re.search(rf"{report.metrics['mse']:.4f}", repr(comparison)) for report in reports)


@pytest.mark.parametrize(
    ("micro", "text"), [(0, "-"), (0.0004, "400 pJ"), (0.99996, "1.00 uJ"), (68.34, "68.3 uJ"), (2.5e9, "2,500 J")]
)
def test_amounts_read_to_three_figures(micro, text):
    assert (energy(micro), duration(micro)) == (text, text.replace("J", "s"))


@pytest.mark.parametrize("lanes", [32, 37])
def test_ordering_finds_planted_groups(lanes):
    group = np.random.default_rng(0).permutation(lanes) // 8
    noise = np.random.default_rng(1).random((lanes, lanes))
    order = pair_up(np.where(group[:, None] == group, 0.5 + noise / 2, noise / 20))
    assert sorted(order) == list(range(lanes))
    assert all(len(set(group[order[start : start + 8]])) == 1 for start in range(0, lanes, 8))


def test_ordered_channels_skip_more_tiles_and_forecast_the_same(tmp_path):
    periods = np.random.default_rng(0).permutation(np.repeat([3, 5, 8, 12], 4))
    data = np.sin(2 * np.pi * np.arange(500)[:, None] / periods) + np.random.default_rng(1).normal(0, 0.02, (500, 16))
    neurofc.train(data, **SMALL | {"epochs": 1}, ssca=True).save(tmp_path / "model.pt")
    model = neurofc.load(tmp_path / "model.pt")
    neurofc.deploy(model, tile=4).save(tmp_path / "model.net")
    net, plain = (
        neurofc.load(tmp_path / "model.net"),
        neurofc.deploy(replace(model, calibration=replace(model.calibration, lane_orders={}))),
    )
    x = net.card.task.windows(neurofc.read(data), "test").past[..., None]
    ordered, unordered = (Engine(one.graph).batch(x).values for one in (net, plain))
    np.testing.assert_array_equal(ordered["forecast"], unordered["forecast"])

    report = net.report(data).to_dict()
    (mask,), events = report["masks"], next(node for node in report["nodes"] if node["node"] == "attention")["events"]
    (row,) = (row for row in mask["by_tile"] if row["tile"] == 4)
    kept, order = np.array([equations.unpacked(bits) for bits in ordered["mask"]]), net.graph["attention"].op.order
    assert mask["density"] == pytest.approx(kept.mean())
    for key, pairs in {"tiles_skipped": kept[:, order][:, :, order], "tiles_skipped_unordered": kept}.items():
        assert row[key] == pytest.approx(1 - pairs.reshape(-1, 4, 4, 4, 4).any(axis=(2, 4)).mean())
    assert row["tiles_skipped"] == pytest.approx(events["tiles_skipped"] / (4 * 16))
    assert row["tiles_skipped"] > row["tiles_skipped_unordered"] + 0.3
    one_tile = ops.Attention(4, 1, 16)
    every_score = ssca.attention_work(one_tile, ordered["qkv"], ordered["mask"], np.ones((len(x), 1, 1), bool)).sum()
    assert row["operations_saved"] == pytest.approx(1 - events["accumulates"] * len(x) / every_score)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_862_channels_with_attention_are_mapped_and_profiled_in_under_2_gb(tmp_path):
    """A narrow model, since what could run away is channels squared. benchmarks/wide.py has one of full size."""
    narrow = {
        "lookback": 8,
        "horizon": 1,
        "width": 4,
        "heads": 1,
        "steps": 1,
        "rank": 2,
        "branches": 1,
        "batch_size": 2,
    }
    model = neurofc.train(waves(20, 862).to_numpy(), **SMALL | narrow | {"epochs": 1}, ssca=True)
    neurofc.deploy(model).save(tmp_path / "wide.net")
    program = """import re, sys, numpy, neurofc
report = neurofc.load(sys.argv[1]).report(numpy.random.default_rng(0).normal(size=(5000, 862))).to_dict()
print(report["windows"], report["chips"], re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""
    windows, chips, kilobytes = map(int, python(program, tmp_path / "wide.net").split())
    assert (windows, chips) == (1000, 1)
    assert kilobytes < 2e6
