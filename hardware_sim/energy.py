"""Prices for counted events under the 45-nm convention (Horowitz 2014), which prices arithmetic and nothing else."""

from collections.abc import Mapping

AC_PJ = 0.9
MAC_PJ = 4.6

PRICES_45NM_PJ = {
    "accumulates": AC_PJ,
    "multiply_accumulates": MAC_PJ,
    "neuron_updates": MAC_PJ + 2 * AC_PJ,  # assumed: leak and input, then a reset and a comparison
    "weight_updates": MAC_PJ + AC_PJ,  # assumed: a trace times the distance to the bound, added to the weight
    "host_operations": MAC_PJ,  # assumed: each as dear as a multiply-accumulate
}


def microjoules_45nm(events: Mapping[str, float]) -> float:
    """Messages, idle updates and tiles have no price in this convention."""
    return sum(events.get(name, 0) * price for name, price in PRICES_45NM_PJ.items()) * 1e-6
