import shlex
import shutil
import signal
import sys

import pytest
from helpers import SMALL, waves
from hypothesis import settings

import neurofc
from neurofc.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def model():
    return neurofc.train(waves(), **SMALL, ssca=True)


@pytest.fixture(scope="session")
def net(model):
    return neurofc.deploy(model)


@pytest.fixture(scope="session")
def files(tmp_path_factory, model, net):
    """A folder with waves.csv, model.pt and model.net. Tests copy from it and never write to it."""
    folder = tmp_path_factory.mktemp("files")
    waves().to_csv(folder / "waves.csv")
    model.save(folder / "model.pt")
    net.save(folder / "model.net")
    return folder


@pytest.fixture
def cli(files, tmp_path, monkeypatch, capsys):
    """Runs a command line in a copy of `files`, and gives its status, output and errors."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["neurofc", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
