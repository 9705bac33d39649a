"""What a view is made of, and how numbers read."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

Json = dict[str, Any]


class Heading(NamedTuple):
    text: str


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: list[Sequence[str]]
    labels: int  # the columns of words, before those of numbers
    folded: bool  # on a page, shown on a click


class Verdict(NamedTuple):
    good: bool
    lines: list[str]
    figures: list[tuple[str, str]]  # a value, and what it is


class Figure(NamedTuple):
    """A terminal leaves it out, so a table beside it gives its numbers."""

    kind: str  # a function of `plots`, one of another view module as "module.function", or "cores"
    caption: str
    data: Any


class Section(NamedTuple):
    """A whole view within a page. A terminal leaves it out."""

    title: str
    view: "View"


Block = str | Heading | Table | Verdict | Figure | Section
View = list[Block]


def view(*blocks: Block | None) -> View:
    return [block for block in blocks if block is not None]


def table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1, folded: bool = False
) -> Table:
    return Table(title, header, list(rows), labels, folded)


def number(value: float | None, form: str = ".4f") -> str:
    return "-" if value is None else format(value, form)


def count(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}" if value else "-"


def energy(microjoules: float | None) -> str:
    return _scaled(microjoules, "J")


def duration(microseconds: float | None) -> str:
    return _scaled(microseconds, "s")


def _scaled(micro: float | None, unit: str) -> str:
    """Three figures, under the prefix that suits them."""
    if not micro:
        return "-"
    value = float(f"{micro:.3g}")
    size, prefix = next(((s, p) for s, p in ((1e6, ""), (1e3, "m"), (1, "u"), (1e-3, "n")) if value >= s), (1e-6, "p"))
    value /= size
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f} {prefix}{unit}"
