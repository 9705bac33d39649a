"""A split as a user asks for it: shares such as 70/10/20 or 0.7/0.1/0.2, or counts of rows."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from neurofc.data.known import KNOWN
from neurofc.data.series import Series, Split
from neurofc.export.errors import require

Asked = str | Sequence[float]
Shares = tuple[int, ...]  # of training, validation and test, in proportion


def split_for(series: Series, lookback: int, horizon: int, asked: Asked | None) -> tuple[Split, Shares]:
    """The split that was asked for, or else the protocol's, if each part has room for a window."""
    require(lookback >= 2 and horizon >= 1, "the look-back must be at least 2, and the horizon at least 1")
    rows, chosen = (protocol_split(series), ()) if asked is None else resolve(asked, len(series))
    require(
        rows.train >= lookback + horizon and min(rows.validation, rows.test) >= horizon,
        f"{series.name} is too short: its {len(series):,} rows split into {rows.train:,} for training, "
        f"{rows.validation:,} for validation and {rows.test:,} for the test, which need "
        f"{lookback + horizon:,}, {horizon:,} and {horizon:,}; use more rows, "
        f"{'a split whose shares add up to 100, ' * bool(chosen)}or a shorter horizon or look-back",
    )
    return rows, chosen


def protocol_split(series: Series) -> Split:
    return (KNOWN[series.known].split if series.known else None) or Split.default(len(series))


def resolve(asked: Asked, rows: int) -> tuple[Split, Shares]:
    """Numbers that add up to 1, 10 or 100 are shares, and any others are counts from the first row on."""
    parts = [str(part).strip() for part in (re.split("[/:,]", asked) if isinstance(asked, str) else asked)]
    usage = f"split takes three shares, as in 70/10/20 or 0.7/0.1/0.2, or three counts of rows, not {asked!r}"
    require(len(parts) == 3 and all(re.fullmatch(r"\d{0,20}\.?\d{1,20}%?", part) for part in parts), usage)
    numbers = [Fraction(part.removesuffix("%")).limit_denominator(10**6) for part in parts]
    require(min(numbers) > 0, "split needs rows in each of training, validation and test")
    unit = math.lcm(*(number.denominator for number in numbers))
    shares = tuple(int(number * unit) for number in numbers)
    if sum(numbers) in (1, 10, 100):
        return Split.divide(rows, shares), shares
    require(unit == 1 and "%" not in "".join(parts), f"the shares of split {asked!r} must add up to 1 or to 100")
    require(sum(shares) <= rows, f"split asks for {sum(shares):,} rows, and there are {rows:,}")
    return Split(*shares), shares
