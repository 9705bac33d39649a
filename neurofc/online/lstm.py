"""The paper's baseline: an LSTM that takes a gradient step at each observation, and trusts an outlier less."""

import math
from collections import deque

import torch
from torch import nn

HIDDEN, UNROLLED, RATE = 32, 10, 0.005
SETTLING = 0.01  # of the running level, spread and usual step


class OnlineLSTM:
    """In river's convention. Like CLURSNN it predicts the change, and sees the level and the last change."""

    def __init__(self, seed: int = 0) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._lstm, self._head = nn.LSTM(2, HIDDEN), nn.Linear(HIDDEN, 1)
        self._optimiser = torch.optim.Adam([*self._lstm.parameters(), *self._head.parameters()], RATE, fused=True)
        self._values: deque[float] = deque(maxlen=UNROLLED + 1)
        self._seen, self._level, self._spread, self._step = 0, 0.0, 0.0, 0.0

    def learn_one(self, y: float) -> None:
        """A missing value is passed over."""
        if math.isnan(y):
            return
        change, self._seen = y - self._values[-1] if self._values else 0, self._seen + 1
        if self._is_ready:
            self._optimiser.zero_grad()
            expected = self._head(self._lstm(self._inputs(list(self._values)))[0][-1])
            nn.functional.huber_loss(expected, expected.new_tensor([change / self._step])).backward()
            self._optimiser.step()
        rate = max(1 / self._seen, SETTLING)
        self._level += rate * (y - self._level)
        self._spread += rate * (abs(y - self._level) - self._spread)
        self._step += rate * (abs(change) - self._step)
        self._values.append(y)

    @torch.no_grad()
    def forecast(self, horizon: int) -> list[float]:
        values = list(self._values) or [math.nan]
        for _ in range(horizon):
            recent = values[-UNROLLED - 1 :]
            change = self._head(self._lstm(self._inputs(recent))[0][-1]).item() if self._is_ready else 0
            values.append(values[-1] + change * self._step)
        return values[-horizon:]

    @property
    def _is_ready(self) -> bool:
        return len(self._values) > 1 and self._step > 0 and self._spread > 0

    def _inputs(self, values: list[float]) -> torch.Tensor:
        x = torch.tensor(values, dtype=torch.float64)
        return torch.stack([(x[1:] - self._level) / self._spread, x.diff() / self._step], 1).clamp(-20, 20).float()
