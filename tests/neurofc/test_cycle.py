"""Finding a series' cycle, and giving every other file of it the right phase."""

import numpy as np
import pandas as pd
import pytest

import neurofc
from neurofc.data.cycle import Cycle, table_of
from neurofc.data.task import Task
from neurofc.export.errors import InputError
from neurofc.job import with_cycle
from neurofc.models.lean.config import Config

HOURS = pd.date_range("2024-02-01", periods=2400, freq="h")
BERLIN = HOURS.tz_localize("UTC").tz_convert("Europe/Berlin")  # whose clocks change on 31 March


def frame(times, pattern):
    noise = np.random.default_rng(0).normal(size=len(times))
    return pd.DataFrame({"load": 5 * np.asarray(pattern, float) + noise}, times.rename("time"))


def task_of(table, **settings):
    series = neurofc.read(table)
    return with_cycle(Task.fit(series, 8, 2), series, Config(**settings))[0]


def phase_after(task, table):
    series = task.read(table)
    return int(task.phases(series, range(len(series), len(series) + 1))[0])


DAYS, MONTHS = pd.bdate_range("2020-01-01", periods=400), pd.date_range("2000-01-31", periods=120, freq="ME")
OPEN = HOURS[(HOURS.day_of_week < 5) & (HOURS.hour >= 9) & (HOURS.hour < 17)]


@pytest.mark.parametrize(
    ("times", "pattern", "period"),
    [
        (HOURS, HOURS.hour == 7, 24),
        (HOURS, (HOURS.hour == 7) + 1.0 * (HOURS.day_of_week > 4), 168),
        (HOURS[:300], (HOURS.day_of_week > 4)[:300] + 1.0 * (HOURS.hour == 7)[:300], 24),  # too few weeks
        (HOURS, np.random.default_rng(1).normal(size=2400).cumsum(), None),
        (HOURS, np.zeros(2400), None),
        (DAYS.delete([50, 151]), DAYS.delete([50, 151]).day_of_week == 0, 5),  # with holidays
        (OPEN, OPEN.hour == 12, 8),
        (MONTHS, MONTHS.month == 12, 12),
    ],
)
def test_the_period_is_found(times, pattern, period):
    task = task_of(frame(times, pattern))
    assert (task.cycle and task.cycle.period) == period
    if period:  # the pattern is then a function of the phase
        phases = task.phases(task.read(frame(times, pattern)), range(1, len(times) + 1))
        assert period == 24 or pd.Series(np.asarray(pattern)).groupby(phases).nunique().max() == 1


def test_later_rows_have_no_say_in_the_period():
    assert task_of(frame(HOURS, (HOURS.hour == 7) * (np.arange(2400) >= 1680) * 9)).cycle is None


def test_other_files_get_the_phase_of_their_times():
    task = task_of(frame(HOURS, HOURS.hour == 7))
    for start in ("2031-05-05 13:00", "1965-01-01 00:00", "2031-05-05 03:02"):
        later = frame(pd.date_range(start, periods=30, freq="h"), np.zeros(30))
        expected = (later.index[-1].hour + 1) % 24
        assert phase_after(task, later) == phase_after(task, later.drop(later.index[[5, 6, 20]])) == expected


@pytest.mark.parametrize("follows_the_sun", [False, True])
def test_clock_changes_and_other_offsets(follows_the_sun):
    hour = (HOURS if follows_the_sun else BERLIN).hour
    task = task_of(frame(BERLIN[600:], np.sin(hour[600:] / 24 * 4 * np.pi)))
    assert (task.cycle.zone, task.cycle.steady) == ("Europe/Berlin", follows_the_sun)
    for end, utc, wall in (("2025-01-10 11:00", 12, 13), ("2025-07-10 11:00", 12, 14), ("2025-03-30 05:00", 6, 8)):
        times = pd.date_range(end=end, periods=40, freq="h", tz="UTC")
        local = times.tz_convert("Europe/Berlin")
        for written in (times, local, local.tz_localize(None), times.tz_convert("Asia/Kolkata")):
            assert phase_after(task, frame(written, np.zeros(40))) == (utc if follows_the_sun else wall)


def test_a_training_file_with_no_offsets_names_no_zone_to_convert_to():
    wall = HOURS.tz_localize("UTC").tz_convert("America/Chicago").tz_localize(None)
    task = task_of(frame(wall, wall.hour == 7))
    later = frame(pd.date_range(end="2025-07-10 11:00", periods=30, freq="h", tz="America/Chicago"), np.zeros(30))
    assert phase_after(task, later) == 12 and "UTC offsets" in task.cautions(task.read(later))[0]


def test_a_file_that_cannot_give_the_phase_is_refused():
    table = frame(HOURS, HOURS.hour == 7)
    task = task_of(table)
    with pytest.raises(InputError, match="has no times, which this model's cycle table needs"):
        phase_after(task, table.reset_index(drop=True))
    for step in ("30min", "2h", "25h", "50min"):
        with pytest.raises(InputError, match="is for steps of 1:00:00: resample it with --step"):
            phase_after(task, frame(pd.date_range("2025-01-01", periods=30, freq=step), np.zeros(30)))


def within(times, last_hour=24, last_day=7):
    return times[(times.hour < last_hour) & (times.day_of_week < last_day)]


STARTS = pd.date_range("2000-01-01", periods=120, freq="MS")


@pytest.mark.parametrize(
    ("times", "later"),
    [
        (HOURS, within(HOURS, last_hour=14)),
        (HOURS, within(HOURS, last_day=5)),
        (within(HOURS, last_day=5), HOURS),
        (within(HOURS, last_hour=14), within(HOURS, last_hour=13)),
        (within(HOURS, last_hour=14), within(HOURS, last_hour=15)),
        (STARTS, MONTHS),
        (MONTHS, STARTS),
    ],
)
def test_a_file_with_another_calendar_is_refused(times, later):
    task = task_of(frame(times, np.zeros(len(times))), period=12)
    first, third = (phase_after(task, frame(times[start : start + 30], np.zeros(30))) for start in (0, 2))
    assert (third - first) % 12 == 2
    with pytest.raises(InputError, match="other days or hours than the training file"):
        phase_after(task, frame(later, np.zeros(len(later))))


def test_times_between_those_of_the_training_file_get_a_note():
    task = task_of(frame(HOURS, HOURS.hour == 7))
    later = (frame(HOURS[:30] + pd.Timedelta(minutes=minutes), np.zeros(30)) for minutes in (2, 30, 58))
    assert ["the nearest" in str(task.cautions(task.read(table))) for table in later] == [False, True, False]
    days = pd.date_range("2024-01-01", periods=300)
    task = task_of(frame(days, days.day_of_week == 2))
    later = (frame(days[:30] + pd.Timedelta(time), np.zeros(30)) for time in ("00:01:00", "23:59:00"))
    assert ["the nearest" in str(task.cautions(task.read(table))) for table in later] == [False, True]


def test_rows_that_are_taken_as_they_come_get_no_table_if_they_are_uneven():
    times = HOURS[:1800].append(HOURS[1800::2])
    series = neurofc.read(frame(times, times.hour == 7), step="rows")
    assert task_of(series).cycle is None
    with pytest.raises(InputError, match="no evenly spaced times"):
        task_of(series, period=24)


def test_a_series_with_no_times_gets_no_table():
    table = frame(HOURS, HOURS.hour == 7).reset_index(drop=True)
    assert task_of(table).cycle is None
    with pytest.raises(InputError, match="no evenly spaced times"):
        task_of(table, period=24)


def test_a_period_that_is_given_is_taken_if_the_rows_hold_it_several_times():
    table = frame(HOURS, HOURS.hour == 7)
    assert task_of(table, period=10).cycle.period == 10
    with pytest.raises(InputError, match="needs 4,000 training rows"):
        task_of(table, period=1000)


def test_the_table_is_the_cycle_without_the_level_or_the_noise():
    phases, rng = (np.arange(1200) + 5) % 24, np.random.default_rng(0)
    wave = np.sin(np.arange(24) / 24 * 2 * np.pi)
    values = np.stack([wave[phases] + np.arange(1200) / 100, rng.normal(size=1200)])
    values[:, 100:110] = np.nan
    table = table_of(values, phases, 24)
    np.testing.assert_allclose(table[0], wave, atol=0.03)
    assert table[1].std() < 0.7 * np.nanmean(values[1].reshape(-1, 24), axis=0).std()


@pytest.mark.parametrize("fields", [{"period": 0}, {"period": 24, "zone": "Nowhere/Land"}, {"period": 2.5}])
def test_a_damaged_cycle_is_noticed(fields):
    with pytest.raises((ValueError, TypeError)):
        Cycle.from_dict(fields)
