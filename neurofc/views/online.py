"""The view of a stream."""

from neurofc.views.blocks import Json, View, number, table, view
from neurofc.words import many

NAMES = {"clursnn": "CLURSNN", "persistence": "persistence", "rls": "recursive least squares"}


def summary(result: Json) -> View:
    horizon, took = result["horizon"], result["ms_per_observation"]
    steps = sorted({1, (horizon + 1) // 2, horizon})
    rows = (
        [NAMES[name], *(number(rmse[step - 1], ".4g") for step in steps)]
        for name, rmse in result["rmse_by_step"].items()
    )
    facts = [
        many(result["observations"], "observation"),
        f"{result['missing']:,} missing" * bool(result["missing"]),
        f"{many(result['bad_lines'], 'bad line')} skipped" * bool(result["bad_lines"]),
        many(result["refits"], "refit"),
        f"{result['firing_rate']:.1%} firing" * bool(result["firing_rate"]),
        f"{took:.1f} ms each" if took else "",
    ]
    corrections = [
        f"the encoder changed its scale {many(result['rescales'], 'time')}" * bool(result["rescales"]),
        f"runaway activity was damped in {many(result['runaway_observations'], 'observation')}"
        * bool(result["runaway_observations"]),
    ]
    title = f"RMSE on {many(result['scored'], 'observation')}, in the data's units"
    return view(
        f"{' of '.join(filter(None, (result['model'], result['column'])))}: {', '.join(filter(None, facts))}",
        f"Corrections: {'; '.join(filter(None, corrections))}." if any(corrections) else None,
        table(title, ["steps ahead", *map(str, steps)], rows) if result["scored"] else None,
        f"\n{verdict(result)}",
    )


def verdict(result: Json) -> str:
    if result["rmse"] is None:
        return f"Nothing is scored yet: the first {result['settings']['unscored']:,} observations are left out."
    name, best = min(result["baselines"].items(), key=lambda item: item[1])
    change = result["rmse"] / best - 1 if best else float(result["rmse"] > 0)
    against = "level with" if abs(change) < 0.0005 else f"{abs(change):.1%} {'worse' if change > 0 else 'better'} than"
    ahead = many(result["horizon"], "step")
    return f"The RMSE {ahead} ahead is {result['rmse']:.4g}: {against} the best baseline, {NAMES[name]}."


def notes(result: Json) -> View:
    return [f"Note: {note}." for note in result["notes"]]
