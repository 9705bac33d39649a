"""The inputs of everything.py, and what a user would run on them without our commands.

Each peer imports only what it needs, and takes the steps of the look-back and the horizon. None treats gaps, counts
events or gives intervals. Those that use the model take its class from neurofc, and so pay for those imports when cold.
"""

from typing import Any

import numpy as np

BATCH_ROWS = 1024  # windows times channels, in inference


def write_data(rows: int, channels: int, observations: int) -> None:
    """Hourly waves with noise."""
    import pandas as pd

    rng = np.random.default_rng(0)
    waves = np.sin(2 * np.pi * np.arange(rows)[:, None] / 24 + rng.uniform(0, 6, channels))
    hours = pd.date_range("2000-01-01", periods=rows, freq="h", name="date")
    table = pd.DataFrame(rng.normal(waves, 0.3).round(4), hours).add_prefix("c")
    table.to_csv("data.csv")
    table.iloc[:observations, 0].to_csv("stream.csv")


def pandas_read(steps: int, path: str = "data.csv") -> Any:
    import pandas as pd

    return pd.read_csv(path, index_col=0, parse_dates=True)


def torch_load(steps: int) -> None:
    import torch

    torch.load("model.pt", weights_only=True)


def h5py_read(steps: int) -> None:
    import h5py

    with h5py.File("model.net") as file:
        arrays = []
        file.visititems(lambda _, item: arrays.append(item[()]) if isinstance(item, h5py.Dataset) else None)


def torch_train(steps: int) -> None:
    """One epoch in plain torch, and its validation and test scores."""
    import torch

    model, windows = _model_and_windows(steps)
    optimiser, rows = torch.optim.Adam(model.parameters(), 3e-3, fused=True), len(windows) + 2 * steps - 1
    training = rows * 7 // 10 - 2 * steps + 1
    for chosen in torch.randperm(training).split(32):
        optimiser.zero_grad()
        torch.nn.functional.l1_loss(model(windows[chosen, :, :steps]), windows[chosen, :, steps:]).backward()
        optimiser.step()
    _squared_error(model, windows[training + steps :], steps)


def torch_run(steps: int) -> None:
    model, windows = _model_and_windows(steps)
    _squared_error(model, windows[-((len(windows) + 2 * steps - 1) // 5 - steps + 1) :], steps)


def torch_forecast(steps: int) -> None:
    model, windows = _model_and_windows(steps)
    np.savetxt("peer.csv", model(windows[-1:, :, steps:]).detach()[0].T, delimiter=",")


def numpy_rls(steps: int, order: int = 12, forgetting: float = 0.998) -> None:
    """Recursive least squares, one step ahead."""
    values = pandas_read(steps, "stream.csv").to_numpy()[:, 0]
    weights, inverse = np.zeros(order), 100 * np.eye(order)
    for at in range(order, len(values)):
        x = values[at - order : at]
        gain = inverse @ x / (forgetting + x @ inverse @ x)
        weights += gain * (values[at] - weights @ x)
        inverse = (inverse - np.outer(gain, x @ inverse)) / forgetting


def _model_and_windows(steps: int) -> tuple[Any, Any]:
    """The trained float model in plain torch, and every [channels, 2 * steps] of the scaled table."""
    import torch
    from plain import Plain

    from neurofc.models.spikelite.config import Config
    from neurofc.models.spikelite.model import SpikeLite

    table = torch.tensor(pandas_read(steps).to_numpy(np.float32))
    model = SpikeLite(Config(ssca=False), table.shape[1], steps, steps)
    model.load_state_dict(torch.load("model.pt", weights_only=True)["state"])
    return Plain(model), ((table - table.mean(dim=0)) / table.std(dim=0)).unfold(0, 2 * steps, 1)


def _squared_error(model: Any, windows: Any, steps: int) -> float:
    import torch

    with torch.no_grad():
        batches = windows.split(max(BATCH_ROWS // windows.shape[1], 1))
        return sum(float((model(batch[..., :steps]) - batch[..., steps:]).square().sum()) for batch in batches)
