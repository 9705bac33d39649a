"""The views of data: what was understood of a file, and the known data sets."""

from itertools import groupby

from neurofc.views.blocks import Json, View, table, view

GAPS = {
    "missing_cells": "missing cells",
    "sentinels": "cells marked by --missing",
    "repeated_rows": "rows with a repeated time",
    "holes": "holes in time",
    "inserted_rows": "rows inserted",
    "trimmed_rows": "rows left out at the ends",
    "filled_values": "values filled",
}


def data(result: Json) -> View:
    period = f", from {result['start']} to {result['end']}" if result["start"] else ", with no times"
    step = f", every {result['step']}" if result["step"] else ""
    form = (
        f"{key.replace('_', ' ')} {_plain(value)}" for key, value in result["form"].items() if value not in (None, [])
    )
    gaps = [[GAPS.get(key, key.replace("_", " ")), f"{number:,}"] for key, number in result["gaps"].items() if number]
    return view(
        f"{result['rows']:,} rows{period}{step}",
        f"Read as: {'; '.join(form)}.",
        f"It is the known data set {result['known']}, read as its papers read it." if result["known"] else None,
        *result["notes"],
        table(f"Gaps, after which it has {result['rows_used']:,} rows", ["", "count"], gaps) if gaps else None,
        table("Columns", ["name", "mean"], ([name, f"{mean:.6g}"] for name, mean in result["means"].items())),
    )


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return " and ".join(map(str, value)) if isinstance(value, list) else str(value)


def datasets(result: Json) -> View:
    rows = (
        [
            *(one[key] for key in ("name", "source", "licence")),
            "here" if one["path"] or one["generated"] else "to download" if one["url"] else "by hand",
            f"{one['rows']:,} x {one['columns']:,}",
        ]
        for one in result["datasets"]
    )
    alike = groupby((one for one in result["datasets"] if one["protocol"]), _protocol)
    protocols = ([", ".join(one["name"] for one in group), *protocol] for protocol, group in alike)
    return view(
        table("Known data sets", ["name", "source", "licence", "file", "size"], rows, labels=4),
        table("Their protocols", ["names", "suite", "split", "look-back; horizons", "scaling; scores"], protocols, 5),
        "\n`neurofc datasets --download NAME` fetches one, or says which file to put where.",
    )


def _protocol(one: Json) -> list[str]:
    protocol, split = one["protocol"], one["split"]
    shares = "/".join(f"{100 * rows / sum(split.values()):.0f}" for rows in split.values()) if split else "online"
    if split and sum(split.values()) < one["rows"]:
        shares = ", ".join(map(str, split.values())) + " rows"
    horizons = f"{protocol['lookback'] or '-'}; {', '.join(map(str, protocol['horizons']))}"
    return [protocol["suite"], shares, horizons, f"{protocol['scaling']}; {protocol['scores']}"]
