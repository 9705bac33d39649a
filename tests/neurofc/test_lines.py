"""A pipe's lines, as their writers really send them."""

import io

import pytest

import neurofc
from neurofc.data.options import Reading
from neurofc.online.lines import Lines

NAN = float("nan")


def lines(text, predict=None, **reading):
    told = []
    source = Lines(io.StringIO(text, newline=None), Reading(**reading), predict, "", told.append)
    return [one.value for one in source], source.bad, told


@pytest.mark.parametrize(
    ("text", "options", "values", "bad"),
    [
        ("1\n2.5\n-3e2", {}, [1, 2.5, -300], 0),
        ("\ufeffload\r\n 1 \r\n\r\n# a remark\r\n2\r\n", {}, [1, 2], 0),
        ("starting up, 2 sensors\nload\n1\noops\n2,3\n1e99\n\x00\n4\n", {}, [1, 4], 5),
        ('1\nNaN\n""\nnull\n-9999\n2\n', {"missing": "-9999"}, [1, NAN, NAN, NAN, NAN, 2], 0),
        ("time,load\n2024-01-01 00:00,1\n2024-01-01 01:00,\n2024-01-01 02:00\n", {}, [1, NAN], 1),
        ("2024-01-01 00:00:00 1.5\n2024-01-01 01:00:00   2\n", {}, [1.5, 2], 0),
        ("Zeit;Last\n01.01.2024;1,5\n02.01.2024;1,234\n03.01.2024;2\n", {}, [1.5, 2], 1),
        ("1,5\n2,25\n", {"decimal": "comma"}, [1.5, 2.25], 0),
        ("timestamp,a,B\n1700000000,1,2\n", {"predict": "b"}, [2], 0),
        ("timestamp\tsite\tvalue\n1700000000\tnorth\t7\n", {}, [7], 0),
        (",x\n0,4.5\n1,5\n", {}, [4.5, 5], 0),
        ("Outside temperature\n3\n4\n", {}, [3, 4], 0),
        ("0,4\n1,5\n", {"predict": "2"}, [4, 5], 0),
        ("---\nload\n1\nload\n2\n", {}, [1, 2], 1),
        ("a,b\nready\n1,2\nb,a\n3,4\n", {"predict": "b"}, [2, 3], 1),
        ("2024-01-01,north,7\n2024-01-02,north,8\n", {}, [7, 8], 0),
        ("time,load\n2024-01-01,oops\n2024-01-02,8\n", {"predict": "load"}, [8], 1),
        ("A title,\n,\ntime,load\n2024-01-01,7\n", {}, [7], 2),
        ("nothing\nbut words\n", {}, [], 2),
        ("1\n" + "9" * 200_000 + "\n2\n", {}, [1, 2], 1),
    ],
)
def test_a_pipes_lines(text, options, values, bad):
    found, skipped, told = lines(text, **options)
    assert found == pytest.approx(values, nan_ok=True)
    assert skipped == len(told) == bad


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [("1,5\n", {}, "--decimal comma"), ("a,b\n1,2\n", {}, "--predict"), ("a\n1\n", {"predict": "b"}, "no column 'b'")],
)
def test_a_pipe_that_reads_in_two_ways_is_refused(text, options, message):
    with pytest.raises(neurofc.InputError, match=message):
        lines(text, **options)
