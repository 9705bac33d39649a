"""Runs notebooks and keeps their outputs, with nothing of the machine or the moment: `make notebooks`."""

import sys
import tempfile

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config


def execute(notebook: nbformat.NotebookNode) -> None:
    """It runs in a folder of its own, which takes the files that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        no_ports = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
        client = NotebookClient(notebook, config=no_ports, timeout=600, record_timing=False, coalesce_streams=True)
        client.execute(cwd=folder)
    notebook.metadata.language_info = {"name": "python"}


if __name__ == "__main__":
    for name in sys.argv[1:]:
        notebook = nbformat.read(name, as_version=4)
        execute(notebook)
        nbformat.write(notebook, name)
