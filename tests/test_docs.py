"""The README and the manual work as they are written.

Each page's `sh` blocks run in order, in a folder with stand-ins for the reader's own files, and so does its Python.
`SHORTER` keeps them quick. These commands are only parsed by the real command line, or looked for:

- those inside a sentence, and those of `MEASURED` pages, which take minutes to hours;
- `bench`, which starts workers or joins a cluster, and has tests of its own;
- those that download, or need a data set that must be downloaded;
- scripts in benchmarks/, make's targets (.ci/run runs the README's), and the `OTHER_PROGRAMS`.
"""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import h5py
import nbformat
import numpy as np
import pytest
import torch
import typer
from helpers import ROOT, needs_lava, python, waves

import neurofc
from neurofc.cli.commands import app
from neurofc.data.known import KNOWN, SAMPLE
from neurofc.export.chips import Chip

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
MEASURED = ("results.md", "long-term-results.md", "online-results.md", "speed.md")
SHORTER = {"train": "--epochs 1", "stream": "--set neurons=200"}
DOWNLOADED = {known.name for known in KNOWN.values() if not known.name.startswith((SAMPLE, "lorenz"))}
OTHER_PROGRAMS = ("pip", "chromium")

MY_NETS = """
import torch
from neurofc import slayer

class Network(torch.nn.Sequential):
    def __init__(self):
        neuron = {"threshold": 1.0, "current_decay": 0.3, "voltage_decay": 0.1}
        super().__init__(slayer.block.cuba.Dense(neuron, 8, 4, weight_scale=3))
"""

# What must hold after a page's Python, beyond the output that the page shows.
AFTERWARDS = {
    "README.md": "assert 'It fits' in open('report.html', encoding='utf-8').read()",
    "hspsn.md": "assert spikes.unique().tolist() == [0, 1]",
    "stream.md": "from neurofc.hardware_sim.engine import Engine\n"
    "ours = Engine(graph)\n"
    "ours.batch(x[:, None])\n"
    "assert (ours.memory['weight'] == learned).all() and (learned != graph.reservoir.weight).sum() > 100",
}

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return [text for kind, text in FENCE.findall(PAGES[page].read_text()) if kind == language]


def prose(path):
    if path.suffix == ".ipynb":
        return "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    return FENCE.sub("", path.read_text())


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def runnable(page):
    ours = [words[1:] for words in commands(page) if words[0] == "neurofc" and page not in MEASURED]
    return [words for words in ours if not {"bench", "--download", *DOWNLOADED} & set(words)]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory, files):
    """The files that the pages speak of. `files` adds model.pt and model.net, which read load.csv too."""
    folder = tmp_path_factory.mktemp("stand-ins")
    waves(1800, 4).rename(columns={"c3": "load"}).to_csv(folder / "load.csv")
    for name in ("a.net", "b.net"):
        shutil.copy(files / "model.net", folder / name)
    (folder / "mynets.py").write_text(MY_NETS)
    torch.manual_seed(0)
    module, x = runpy.run_path(folder / "mynets.py")["Network"](), torch.randint(2, (2, 8, 16)).float()
    module(x)
    np.save(folder / "x.npy", x.numpy())
    torch.save(module.state_dict(), folder / "weights.pt")
    with h5py.File(folder / "theirs.net", "w") as file:
        module[0].export_hdf5(file.create_group("layer/0"))
    return folder


@needs_lava
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_pages_commands_run(page, cli, stand_ins, monkeypatch):
    shutil.copytree(stand_ins, ".", dirs_exist_ok=True)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for words in runnable(page):
        status, _, errors = cli(f"{shlex.join(words)} {SHORTER.get(words[0], '')}")
        assert status == 0, f"neurofc {shlex.join(words)}: {errors}"


@needs_lava
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_a_pages_python_runs_and_prints_what_it_shows(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join([*blocks(page, "python"), AFTERWARDS.get(page, "")])
    if "from lava" in code:  # unsupervised, so apart; and where stock Lava would fail, or run its neighbours
        Path("train.py").write_text("raise SystemExit('a neighbour was run')")
        printed = python(f"import multiprocessing; multiprocessing.Lock()\n{code}")
    else:
        exec(code, {})
        printed = capsys.readouterr().out
    assert "".join(blocks(page, "text")) in printed


@pytest.mark.parametrize("page", PAGES)
def test_every_command_exists_and_takes_its_options(page):
    group, makefile = typer.main.get_command(app), (ROOT / "Makefile").read_text()
    inline = re.findall(r"`((?:neurofc|make|python|pytest) [^`]+)`", prose(PAGES[page]))
    for program, *words in commands(page) + [shlex.split(line) for line in inline]:
        if program == "neurofc":
            command = group.commands[words[0]]
            if words[1:]:  # else a sentence only names it
                command.make_context(words[0], words[1:])
        elif program == "make":
            assert all(f"\n{target}:" in makefile for target in words), words
        elif program in ("python", "pytest"):
            assert all((ROOT / path).is_file() for path in words[: 1 if program == "python" else None]), words
        else:
            assert program in OTHER_PROGRAMS


def test_the_manuals_chip_loads(tmp_path):
    (text,) = blocks("chip.md", "toml")
    (tmp_path / "mine.toml").write_text(text)
    assert Chip.of(tmp_path / "mine.toml").barrier_for(40) == 350


def test_every_public_name_is_in_the_manual():
    assert set(re.findall(r"`neurofc\.(\w+)", prose(PAGES["python.md"]))) == {*neurofc.__all__, "slayer"}


def anchors(path):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", [*PAGES.values(), *sorted(ROOT.glob("notebooks/*.ipynb"))], ids=lambda path: path.name)
def test_links_resolve(path):
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^\s)"]+)', prose(path)):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
