"""The search within an energy budget."""

import re

import pytest
from helpers import waves

import neurofc
from neurofc import training
from neurofc.export.errors import InputError

TASK = {"lookback": 24, "horizon": 12, "epochs": 1, "epoch_batches": 3, "progress": False}
BUDGET = 0.012


@pytest.fixture(scope="module")
def found():
    return neurofc.train(waves(), **TASK, energy_budget=BUDGET)


def test_the_most_accurate_trial_within_the_budget_is_the_model(found):
    trials = found.describe()["search"]["trials"]
    within = [trial for trial in trials if trial["bound_uj"] <= BUDGET]
    (chosen,) = (trial for trial in trials if trial["chosen"])
    assert 3 < len(within) < len(trials) and chosen == min(within, key=lambda trial: trial["mse"])
    assert max(trial["energy_uj"] for trial in within) > 0.85 * BUDGET
    frontier = sorted((trial["energy_uj"], trial["mse"]) for trial in trials if trial["frontier"])
    assert [mse for _, mse in frontier] == sorted({mse for _, mse in frontier}, reverse=True)
    again = neurofc.train(waves(), "spikelite-lean", **TASK, **chosen["settings"])
    assert (again.card.weights_sha256, again.baselines) == (found.card.weights_sha256, found.baselines)


def test_the_report_is_within_it_and_shows_the_frontier(found):
    report = neurofc.deploy(found).report(waves())
    assert report.energy_uj["events_45nm_with_head"] <= BUDGET
    assert "within its budget of 12.0 nJ" in " ".join(report.content["verdict"])
    assert "The search within 12.0 nJ" in repr(report) and "Accuracy against counted energy" in report._repr_html_()


def test_an_interrupted_search_goes_on_to_the_same_result(found, tmp_path, monkeypatch):
    lines, run = [], TASK | {"progress": True, "energy_budget": BUDGET, "output": tmp_path / "m.pt"}

    def say(line):
        lines.append(line)
        if line.startswith("trial 4:"):
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "say", say)
    with pytest.raises(KeyboardInterrupt):
        neurofc.train(waves(), **run)
    assert neurofc.deploy(tmp_path / "m.pt").report(waves()).energy_uj["events_45nm_with_head"] <= BUDGET
    with pytest.raises(InputError, match=r"energy_budget=0\.012, not 1"):
        neurofc.train(waves(), **run | {"energy_budget": 1}, resume=True)
    resumed = neurofc.train(waves(), **run, resume=True)
    assert resumed.card.weights_sha256 == found.card.weights_sha256
    assert resumed.describe()["search"] == found.describe()["search"]
    assert sum(line.startswith("trial") for line in lines) == len(found.describe()["search"]["trials"])


def test_an_unreachable_budget_names_one_that_is_reached_and_settings_stay(tmp_path):
    given = TASK | {"width": 6, "branches": 3, "period": 12, "output": tmp_path / "m.pt"}
    with pytest.raises(InputError, match="out of reach") as refusal:
        neurofc.train(waves(), **given, energy_budget=1e-6)
    assert not list(tmp_path.iterdir())
    least = float(re.search(r"settings given is ([\d.]+) uJ", str(refusal.value))[1])
    trials = neurofc.train(waves(), **given, energy_budget=least).describe()["search"]["trials"]
    assert {tuple(trial["settings"][key] for key in ("width", "branches", "cycle")) for trial in trials} == {
        (6, 3, True)
    }


def test_only_a_model_with_the_table_is_said_to_have_one(found):
    leanest = neurofc.train(waves(), **TASK, energy_budget=found.describe()["search"]["trials"][0]["bound_uj"])
    for model, has_table in ((found, True), (leanest, False)):
        said = any("table has a period" in note for note in model.card.training["notes"])
        assert (model.card.settings["cycle"], said) == (has_table, has_table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "hspsn", "energy_budget": 1}, "levers of spikelite-lean, not of hspsn"),
        *(({"energy_budget": budget}, "positive number") for budget in (0, float("nan"), float("inf"))),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        neurofc.train(waves(), **options)
