"""Tables as people save them give the same series as a clean one, or a message that names the cause."""

import gzip
import io
import json
import zipfile
from dataclasses import asdict
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import python, waves
from hypothesis import given
from hypothesis import strategies as st
from sheets import read, texts, timed

import neurofc
from neurofc.data.cells import NUMBER, TEXT, kind
from neurofc.data.options import Reading
from neurofc.export.files import kind_of

CLEAN = "time,a,b\n2024-01-31 00:00,1.5,2000\n2024-02-01 00:00,2.5,3000\n2024-02-02 00:00,0.5,1000\n"
VALUES = [[1.5, 2000], [2.5, 3000], [0.5, 1000]]
DAYS = ["2024-01-31 00:00:00", "2024-02-01 00:00:00", "2024-02-02 00:00:00"]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = "time;a;b\n31.01.2024;1,5;2.000\n01.02.2024;2,5;3.000\n02.02.2024;0,5;1.000\n"


def dated(*times, header="time"):
    return f"{header},a,b\n" + "".join(f"{time},{a},{b}\n" for time, (a, b) in zip(times, VALUES, strict=True))


FORMS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", " | "),
    "padded": CLEAN.replace(",", " , "),
    "aligned": CLEAN.replace(" 00:00", "").replace(",", "   "),
    "German": GERMAN,
    "French": GERMAN.replace(".000", "\u202f000"),
    "quoted commas": 'time,a,b\n2024-01-31,"1,5",2000\n2024-02-01,"2,5",3000\n2024-02-02,"0,5",1000\n',
    "thousands": 'time,a,b\n2024-01-31,1.5,"2,000"\n2024-02-01,2.5,"3,000"\n2024-02-02,0.5,"1,000"\n',
    "money and units": 'time,a,b\n2024-01-31,1.5 kWh,"$2,000.00"\n2024-02-01,2.5 kWh,$3000\n2024-02-02,.5 kWh,$1000\n',
    "title": "Load, as metered\n\n" + CLEAN,
    "details": "Meter,12345\n2024-03-01,Exported\n\n" + CLEAN,
    "another table above": "lat,lon,zone,height\n52.5,13.4,GMT,38\n\n" + CLEAN,
    "comments": "# one\n# two, three, four\n" + CLEAN.replace("2000\n", "2000\n# recalibrated\n"),
    "sep line": "sep=;\n" + GERMAN,
    "units row": f"{HEADER}\nUTC,kW,°C\n{BODY}",
    "group row": f",Hall,Hall\n{CLEAN}",
    "empty rows and columns": CLEAN.replace("\n", ",\n\n").replace("time,", "time,,").replace(":00,", ":00,,")
    + ",,,\n",
    "total": CLEAN + "Total,4.5,6000\n",
    "footer": CLEAN + "\nSource: the utility\n",
    "header again": CLEAN.replace("2000\n", f"2000\n{HEADER}\n"),
    "text, short rows": 'time,a,b,remark\n2024-01-31,1.5,2000\n2024-02-01,2.5,3000,"new,\nmeter"\n2024-02-02,.5,1000\n',
    "time in the middle": "a,time,b\n1.5,2024-01-31,2000\n2.5,2024-02-01,3000\n0.5,2024-02-02,1000\n",
    "newest first": "time,a,b\n02/02/2024,0.5,1000\n01/02/2024,2.5,3000\n31/01/2024,1.5,2000\n",
    "shuffled": "time,a,b\n2024-02-01,2.5,3000\n2024-01-31,1.5,2000\n2024-02-02,0.5,1000\n",
    "index": dated("0,2024-01-31", "1,2024-02-01", "2,2024-02-02", header=",time"),
    "R's row names": dated('"1",2024-01-31', '"2",2024-02-01', '"3",2024-02-02'),
    "month first": dated("1/31/24 12:00 AM", "2/1/24 12:00 AM", "2/2/24 12:00 AM"),
    "month names": dated("31-Jan-24", '"February 1st, 2024"', "Fri 2 Feb 2024"),
    "end of the day": dated("2024-01-30 24:00", "2024-02-01", "2024-02-01 24:00"),
    "intervals": dated(*(f"{day}.2024 00:00 - {day}.2024 23:59" for day in ("31.01", "01.02", "02.02"))),
    "date and time": dated("2024-01-31,00:00", "2024-02-01,00:00", "2024-02-02,00:00", header="date,time"),
    "one id": dated(*(f"7,{day}" for day in DAYS), header="meter_id,time"),
    "parts": dated("2024,1,31", "2024,2,1", "2024,2,2", header="Year,Month,Day"),
    "parts as well": dated("2024-01-31,2024,2", "2024-02-01,2024,3", "2024-02-02,2024,4", header="time,year,weekday"),
    "digits": dated(20240131, 20240201, 20240202, header="when"),
    "Unix": dated(1706659200, 1706745600, 1706832000),
    "serial days": dated(45322, 45323, 45324, header="day"),
    "long": "unique_id,ds,y\n" + "".join(f"{n},{d},{v[i]}\n" for i, n in enumerate("ab") for d, v in zip(DAYS, VALUES)),  # noqa: B905
    "melted": "time,name,value\n" + "".join(f"{d},a,{a}\n{d},b,{b}\n" for d, (a, b) in zip(DAYS, VALUES, strict=True)),
    "dotted clock": dated("31.1.2024 0.00", "1.2.2024 00.00", "2.2.2024 00.00.00"),
    "clock in digits": dated("20240131 000000", "20240201 000000", "20240202 0000"),
    "digits, not first": dated(
        *(f"X,{day},000000" for day in (20240131, 20240201, 20240202)), header="<T>,<DATE>,<TIME>"
    ),
    "digits of any name": dated("X,2024013100", "X,2024020100", "X,2024020200", header="site,MESS_DATUM"),
    "Unix, not first": dated("X,1706659200", "X,1706745600", "X,1706832000", header="site,taken"),
    "digits as well": dated(*(f"{day},{day[:10].replace('-', '')}" for day in DAYS), header="time,key"),
    "index of joined tables": dated("0,2024-01-31", "1,2024-02-01", "0,2024-02-02", header=",time"),
    "gzip": gzip.compress(GERMAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_same_series(tmp_path, form):
    series = read(tmp_path, FORMS[form])
    assert (series.columns, series.values.tolist(), texts(series.times)) == (("a", "b"), VALUES, DAYS)
    assert series.observed is None
    json.dumps(series.describe(), allow_nan=False)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1.5,2000\n2.5,3000\n0.5,1000\n", ("0", "1")),
        ("1,5;2000\n2,5;3000\n0,5;1000\n", ("0", "1")),
        ("A title\n1.5,2000\n2.5,3000\n0.5,1000\n", ("0", "1")),
        ("773869,767541\n1.5,2000\n2.5,3000\n0.5,1000\n", ("773869", "767541")),
        ("0,1\n1.5,2000\n2.5,3000\n0.5,1000\n", ("0", "1")),
        ("# a b\n1.5e+00 2e+03\n2.5e+00 3e+03\n5e-01 1e+03\n", ("a", "b")),
        ("NA,null\n1.5,2000\n2.5,3000\n0.5,1000\n", ("NA", "null")),
        (",a,b\n3,1.5,2000\n4,2.5,3000\n9,0.5,1000\n", ("a", "b")),
        ("t,a,b\n2,0.5,1000\n1,2.5,3000\n0,1.5,2000\n", ("a", "b")),
        ("Jan 01 2020 00:00,1.5,2000\nJan 01 2020 01:00,2.5,3000\nJan 01 2020 02:00,0.5,1000\n", ("1", "2")),
        ("2024,1,31,1.5,2000\n2024,2,1,2.5,3000\n2024,2,2,0.5,1000\n", ("3", "4")),
        (CLEAN.replace("a,b", "a, a "), ("a", "a.1")),
        (CLEAN.replace("a,b", "a,"), ("a", "Unnamed: 2")),
        (CLEAN.replace("a,b", "°C,µg/m³ €").encode("cp1252"), ("°C", "µg/m³ €")),
        (CLEAN.replace("a,b", "°C,µg/m³ €"), ("°C", "µg/m³ €")),
    ],
)
def test_headers_and_clocks_never_pass_for_values(tmp_path, content, columns):
    series = read(tmp_path, content)
    assert (series.columns, series.values.tolist()) == (columns, VALUES)


@pytest.mark.parametrize("text", ["1,5\n2,05\n3,25\n", "load\n1,5\n2,05\n3,25\n", "1.5\n\n2.05\n3.25\n"])
def test_one_column(tmp_path, text):
    assert read(tmp_path, text).values.tolist() == [[1.5], [2.05], [3.25]]


def test_two_columns_of_whole_numbers_are_no_decimal_commas(tmp_path):
    assert read(tmp_path, "5,120\n3,85\n4,97\n").values.tolist() == [[5, 120], [3, 85], [4, 97]]


@pytest.mark.parametrize(
    ("header", "times"),
    [("time", "11:30 PM|12:00 AM|12:30 AM"), ("time", "23.30.00|00.00.00|00.30.00"), ("time", "2330|0|30"),
     ("hour,minute", "23,30|0,0|0,30")],
)  # fmt: skip
def test_the_time_of_day_in_columns_of_its_own(tmp_path, header, times):
    rows = map(",".join, zip(["01/02/2024", "02/02/2024", "02/02/2024"], times.split("|"), strict=True))
    series = read(tmp_path, dated(*rows, header=f"date,{header}"))
    assert (series.values.tolist(), texts(series.times)[0]) == (VALUES, "2024-02-01 23:30:00")


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("values", [["49.943", "50.030"], ["15.00", "16.30"]])
def test_plain_decimals_are_neither_thousands_nor_times(tmp_path, separator, values):
    text = f"time,y\n2024-01-31,{values[0]}\n2024-02-01,{values[1]}\n".replace(",", separator)
    assert read(tmp_path, text).values.ravel().tolist() == list(map(float, values))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_header_of_two_rows_names_columns_as_its_frame_does(tmp_path, suffix):
    columns = pd.MultiIndex.from_product([["Close", "Volume"], ["A", "B", "C"]], names=["Price", "Ticker"])
    frame = waves(rows=20, channels=6).set_axis(columns, axis=1).rename_axis("Date")
    (frame.to_csv if suffix == "csv" else frame.to_excel)(path := tmp_path / f"two.{suffix}")
    series = neurofc.read(path)
    assert series.columns == ("Close A", "Close B", "Close C", "Volume A", "Volume B", "Volume C")
    assert (series.values, series.describe()["form"]["time_columns"]) == (pytest.approx(frame.to_numpy()), ["Date"])


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "form", ["{day:%Y-%m-%d},{end:%H:%M}", "{day:%d.%m.%Y} {end:%H.%M},x", "{day:%Y%m%d},{end:%H%M%S}"]
)
def test_a_midnight_after_its_dates_other_times_ends_that_day(tmp_path, form, order):
    ends = pd.date_range("2024-01-30 01:00", periods=72, freq="h")
    rows = [f"{form.format(day=end - pd.Timedelta('1h'), end=end)},{at}.5\n" for at, end in enumerate(ends)]
    series = read(tmp_path, f"date,{'site' if 'x' in form else 'time'},y\n" + "".join(rows[::order]))
    assert (texts(series.times), series.values.ravel().tolist()) == (texts(ends), [at + 0.5 for at in range(72)])


@pytest.mark.parametrize(
    ("first", "years", "form"),
    [(1949, 12, "%b-%y"), (1960, 59, "%m/%d/%y"), (1901, 120, "%d.%m.%y"), (2020, 31, "%b-%y")],
)
def test_two_digit_years_keep_their_order(tmp_path, first, years, form):
    times = pd.date_range(str(first), periods=4 * years, freq="QE" if "%d" in form else "QS")
    orders = [times, times[::-1], *[np.random.default_rng(0).permutation(times)] * (years < 100)]
    for rows in orders:
        assert texts(read(tmp_path, timed(pd.DatetimeIndex(rows).strftime(form))).times) == texts(times)


def test_numbers_as_accountants_write_them(tmp_path):
    text = "y\n(1,200.50)\n3.25-\n\u22124\n1'000\n12,34,567.5\n45%\n\uff11\uff12\n".replace("\n", "\tx\n")
    assert read(tmp_path, text).values.ravel().tolist() == [-1200.5, -3.25, -4, 1000, 1234567.5, 45, 12]


@pytest.mark.parametrize("first", [[2, 25], [5000, 7000], [0, 0]])
def test_a_first_row_of_whole_values_is_kept(tmp_path, first):
    rows = np.array([first, np.add(first, 0.5) * 0.45, np.add(first, 0.5) * 0.4])
    assert read(tmp_path, "\n".join(f"{a:.9g},{b:.9g}" for a, b in rows)).values == pytest.approx(rows)


@pytest.mark.parametrize(
    ("text", "option", "answers"),
    [
        ("1,5\n2,25\n", "decimal", {"comma": [[1.5], [2.25]], "point": [[1, 5], [2, 25]]}),
        ("a;b\n987;1\n1.023;2\n", "decimal", {"comma": [[987, 1], [1023, 2]], "point": [[987, 1], [1.023, 2]]}),
        (
            "5000,7000\n12,15\n11,9.5\n",
            "header",
            {"yes": [[12, 15], [11, 9.5]], "no": [[5e3, 7e3], [12, 15], [11, 9.5]]},
        ),
        ("d,y\n01/02/2024,1\n02/01/2024,2\n", "date_order", {"dmy": [[2], [1]], "mdy": [[1], [2]]}),
    ],
)
def test_what_reads_both_ways_takes_an_option(tmp_path, text, option, answers):
    with pytest.raises(neurofc.InputError, match=f"--{option.replace('_', '-')} "):
        read(tmp_path, text)
    for answer, values in answers.items():
        assert read(tmp_path, text, **{option: answer}).values.tolist() == values


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("a,b\n", {}, "no rows"),
        (b"\x00\x01\x00", {}, "not text"),
        (CLEAN.replace("2.5", "about 2.5"), {}, "row 3 of column 'a' holds 'about 2.5'.*--missing"),
        ("a,b\nabout 1,2\n3,4\n5,7\n2,1\n", {}, "row 2 of column 'a' holds 'about 1'"),
        ("a\nabout 1.5\n3.5\n2.5\n", {}, "row 2 of column 'a' holds 'about 1.5'"),
        ("d;a\n2024-01-31;10.844\n2024-02-01;8.127\n", {}, "row 2 of column 'a' .* --decimal"),
        ("d\ta\n31-01-2024\t49.943\n01-02-2024\t8.127\n", {}, "--decimal"),
        ("d;a\n01/31/2024;49,943\n02/01/2024;8,127\n", {}, "--decimal"),
        ('d,a\n2024-01-31,"49,943"\n2024-02-01,"8,127"\n', {}, "--decimal"),
        (dated("31.1.2024 klo 9", "1.2.2024 klo 9", "2.2.2024 klo 9", header="Aika"), {}, "'Aika'.*--time-column none"),
        ("773869.0,767541.0\n1.5,2\n2.5,1\n", {}, "--header"),
        (CLEAN.replace("2.5", "9e36"), {}, "row 3 of column 'a' holds '9e.?36'.*--missing"),
        (CLEAN.replace("2024-02-01", "soon"), {}, "row 3 of column 'time'"),
        (CLEAN.replace("2024-01-31", "soon"), {}, "row 2 of column 'time'"),
        (CLEAN.replace("2024-02-02", "2024-02-30"), {}, "row 4 of column 'time'"),
        (CLEAN.replace(",3000", ",3000,7"), {}, "row 3 .* beyond the 3"),
        (CLEAN.replace(",2.5", ',"2.5'), {}, "quotation mark"),
        (dated("Mär 2024", "Mai 2024", "Okt 2024"), {}, "no date.*--time-column none"),
        ("name,2024-01,2024-02,2024-03\na,1.5,2,7\nb,3,1.5,4\n", {}, "a column for each date"),
        (CLEAN, {"time_column": "when"}, "--time-column: .* has no 'when'"),
        (CLEAN, {"columns": ["a", "c"]}, "--columns: .* has no 'c'"),
        (CLEAN, {"decimal": "dot"}, "--decimal must be point or comma"),
        (CLEAN, {"step": "often"}, "--step must be"),
        (CLEAN, {"colour": "red"}, "no reading option 'colour'"),
    ],
)
def test_what_is_not_sure_is_refused_with_its_cause(tmp_path, content, options, cause):
    with pytest.raises(neurofc.InputError, match=cause):
        read(tmp_path, content, **options)


def test_all_that_is_left_out_is_said(tmp_path):
    rows = "".join(f"{row};{day};2024;north;{a};\n" for row, (day, (a, _)) in enumerate(zip(DAYS, VALUES, strict=True)))
    series = read(tmp_path, f"A title\n;time;year;site;a;b\n{rows}")
    assert series.columns == ("a",)
    for said in ("1 row of titles", "text or dates: 'site'", "date: 'year'", "values: 'b'", "'Unnamed: 0': it counts"):
        assert said in " ".join(series.notes)
    form = series.describe()["form"]
    assert (form["separator"], form["decimal"], form["time_columns"]) == ("semicolon", "point", ["time"])


def test_columns_and_the_time_column_can_be_chosen(tmp_path):
    text = "n,sent,taken,a,b\n" + "".join(
        f"{n},2020-0{n + 1}-01,{DAYS[n]},{a},{b}\n" for n, (a, b) in enumerate(VALUES)
    )
    series = read(tmp_path, text, time_column="Taken", columns=["b", "n"])
    assert (series.columns, series.values.tolist()) == (("b", "n"), [[2000, 0], [3000, 1], [1000, 2]])
    assert texts(series.times) == DAYS
    assert series.position(["N", "b"]) == [1, 0]
    assert read(tmp_path, text, time_column="none").times is None


def test_a_later_file_is_read_like_the_first(tmp_path):
    first = read(tmp_path, dated("31/01/2024", "01/02/2024", "02/02/2024"), missing=[-1], time_column="time")
    stored = Reading.from_dict(json.loads(json.dumps(asdict(first.reading))))
    assert stored == first.reading
    later = read(tmp_path, "when,a\n01/03/2024,1\n02/03/2024,-1\n", like=stored)
    assert (texts(later.times)[1], later.values.tolist()) == ("2024-03-02 00:00:00", [[1], [1]])


def test_long_tables_with_two_keys_and_two_values():
    index = pd.MultiIndex.from_product([pd.to_datetime(DAYS), [7, 9], ["x", "y"]], names=["date", "store", "kind"])
    frame = pd.DataFrame({"sold": np.arange(12.0) ** 2, "price": 0.5}, index)
    series = neurofc.read(frame)
    assert series.values.shape == (3, 8)
    assert series.select(["9/x sold"]).ravel().tolist() == [4, 36, 100]
    assert neurofc.read(frame, columns=["sold", "7/y"]).values.ravel().tolist() == [1, 25, 81]


def test_a_long_table_counted_in_steps():
    frame = pd.DataFrame({"unique_id": [1, 1, 1, 2, 2, 2], "ds": [1, 2, 3] * 2, "y": np.array(VALUES).T.ravel()})
    series = neurofc.read(frame.sample(frac=1, random_state=0))
    assert (series.select(["1", "2"]).tolist(), series.times) == (VALUES, None)


def test_cells_of_one_shape_differ_where_a_digit_belongs_to_a_unit():
    assert [kind(cell) for cell in ("15 m0", "15 m2", "15 m5", "27 m3")] == [TEXT, NUMBER, TEXT, NUMBER]


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize("suffix", [".csv.zip", ".csv.bz2", ".csv.xz", ".xlsx", ".parquet", ".npy"])
def test_every_format_gives_the_frame_that_was_saved(tmp_path, suffix):
    frame, path = waves(rows=50), tmp_path / f"data{suffix}"
    savers = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet, ".npy": lambda path: np.save(path, frame)}
    savers.get(suffix, frame.to_csv)(path)
    series = neurofc.read(renamed := path.rename(tmp_path / "download"))
    np.testing.assert_array_equal(series.values, frame)
    assert suffix == ".npy" or (series.columns, texts(series.times)) == (tuple(frame), texts(frame.index))
    assert kind_of(renamed) == "data"


def test_parquet_is_read_by_a_program_that_has_imported_nothing_else(tmp_path):
    waves(rows=50).to_parquet(tmp_path / "t.parquet")
    assert python("import neurofc; print(len(neurofc.read('t.parquet')))", cwd=tmp_path) == "50\n"


@pytest.mark.parametrize("text", ["PAR1,PAR2\n1.5,2.5\n3.5,1.5\n", "PAR1\n1.5\n3.5\n"])
def test_a_heading_that_begins_as_parquet_does_is_text(tmp_path, text):
    assert read(tmp_path, text).select(["PAR1"]).ravel().tolist() == [1.5, 3.5]


def test_a_zip_of_several_tables_needs_a_choice(tmp_path):
    assert read(tmp_path, zipped(**{"a.csv": CLEAN, "README.txt": "Hello", "__MACOSX/._a.csv": "x"})).columns == (
        "a",
        "b",
    )
    both = zipped(**{"in/a.csv": CLEAN, "in/b.csv": "y\n1\n2\n"})
    with pytest.raises(neurofc.InputError, match=r"several files.*--sheet"):
        read(tmp_path, both)
    assert read(tmp_path, both, sheet="b.csv").columns == ("y",)


def test_a_workbook_as_people_make_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet("Load")
    rows = [[None, day, day.time(), a + 0.001, b] for day, (a, b) in zip(pd.to_datetime(DAYS), VALUES, strict=True)]
    for row in (["Load"], [], [None, "date", "time", "a", 773869], *rows, [None, "Total", None, 4.5, 6000]):
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    series = neurofc.read(tmp_path / "book.xlsx")
    assert (series.columns, texts(series.times)) == (("a", "773869"), DAYS)
    assert series.values == pytest.approx(np.add(VALUES, [0.001, 0]))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(neurofc.InputError, match=r"several sheets.*--sheet"):
        neurofc.read(tmp_path / "book.xlsx")
    assert neurofc.read(tmp_path / "book.xlsx", sheet="load").columns == series.columns


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY"])
def test_parquet_from_other_writers(tmp_path, encoding):
    days, values = pd.to_datetime(DAYS * 2).date, map(Decimal, np.array(VALUES).T.ravel())
    table = pa.table({"unique_id": list("aaabbb"), "ds": days, "y": list(values), "note": pa.nulls(6)})
    pa.parquet.write_table(table, tmp_path / "t", use_dictionary=False, column_encoding={"unique_id": encoding})
    for series in (neurofc.read(tmp_path / "t"), neurofc.read(table)):
        assert (series.columns, series.values.tolist(), texts(series.times)) == (("a", "b"), VALUES, DAYS)


def test_pandas_objects(tmp_path):
    months = pd.Series([1, None, 3], pd.period_range("2024-01", periods=3, freq="M"), "Int64", name="y")
    months.to_frame().assign(kind=pd.Categorical(list("aab")), tags=[[1], [2], [3]]).to_parquet(tmp_path / "m.parquet")
    for source in (months, months.astype(object), tmp_path / "m.parquet"):
        series = neurofc.read(source)
        assert (series.columns, series.values.ravel().tolist()) == (("y",), [1, 1, 3])
        assert texts(series.times_after(1)) == ["2024-04-01 00:00:00"]


@given(
    seed=st.integers(0, 999),
    marks=st.sampled_from([(",", ".", ""), (";", ",", "."), (";", ",", ""), ("\t", ".", ","), ("\t", ",", " ")]),
    form=st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y{}%H:%M", "%d %b %Y %H:%M"]
    ),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
    title=st.sampled_from(["", "Zähler 7\r\n\r\n", "# a\r\n# b\r\n"]),
    order=st.sampled_from([1, -1]),
)
def test_any_mix_of_habits_gives_the_same_series(tmp_path_factory, seed, marks, form, encoding, title, order):
    (separator, decimal, group), frame = marks, (waves(rows=80, seed=seed) * 40).round(2)
    local = str.maketrans({".": decimal, ",": group})
    rows = [
        [time.strftime(form.format(separator)), *(f"{value:,.2f}".translate(local) for value in row)]
        for time, *row in frame.itertuples()
    ]
    lines = map(separator.join, [["date", "time"][: 1 + ("{}" in form)] + list(frame), *rows[::order]])
    series = read(tmp_path_factory.getbasetemp(), (title + "\r\n".join(lines)).encode(encoding))
    assert (series.columns, texts(series.times)) == (tuple(frame), texts(frame.index))
    np.testing.assert_array_equal(series.values, frame)
