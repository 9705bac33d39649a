"""What `train` and `report` add for `spikelite-lean`: whether its spikes pay, and an energy budget's search."""

from neurofc.views.blocks import Figure, Heading, Json, View, energy, number, table, view

TWIN = "without_spikes"
_LEVERS = {"branches": "K", "width": "D", "head_steps": "head"}


def spikes_in_words(mse: float, energy_uj: float, baselines: Json, whose: str = "") -> str | None:
    if not (twin := baselines.get(TWIN)):
        return None
    scores = f"MSE {twin['mse']:.4f} at {energy(twin['energy_uj'])}, against {whose}{mse:.4f} at {energy(energy_uj)}"
    if twin["mse"] <= mse:
        return f"The spikes do not pay here: retrained without its spiking path, the model is no worse ({scores})."
    return f"Retrained without its spiking path, the model is less accurate ({scores})."


def verdict(result: Json) -> list[str | None]:
    """Of a report."""
    spent, search = result["energy_uj"]["events_45nm_with_head"], result["search"]
    spiking = any(node["node"] == "fsse" for node in result["nodes"])
    unknown = "The model without its spiking path is measured only on the data of a finished training."
    return [
        spikes_in_words(result["metrics"]["mse"], spent, result["baselines"]) or unknown * spiking,
        search
        and f"Counted at 45 nm it takes {energy(spent)}: {'within' if spent <= search['budget_uj'] else 'over'} "
        f"its budget of {energy(search['budget_uj'])}.",
    ]


def frontier(search: Json | None, heading: Heading | None = None) -> View:
    if not search:
        return []
    rows = (
        [
            "chosen" if trial["chosen"] else "frontier" * trial["frontier"],
            _levers(trial["settings"]),
            number(trial["mse"]),
            energy(trial["energy_uj"]),
            "yes" if trial["within"] else "no",
        ]
        for trial in sorted(search["trials"], key=lambda trial: trial["energy_uj"])
    )
    title = f"The search within {energy(search['budget_uj'])}, on validation windows"
    return view(
        heading,
        Figure("frontier", "Accuracy against counted energy, for each integer network that was tried", search),
        table(title, ["", "levers", "MSE", "energy", "within"], rows, labels=2),
    )


def _levers(settings: Json) -> str:
    """Less those that are off."""
    shown = {
        name: value for name, value in settings.items() if name != "cycle" and value and (name, value) != ("bits", 8)
    }
    return ", ".join(
        [
            *(f"{_LEVERS.get(name, name)} {value:g}" for name, value in shown.items()),
            *["no table"] * (not settings["cycle"]),
        ]
    )
