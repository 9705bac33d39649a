"""Lets a signal end a stream only between two observations, where its state is whole."""

import signal
import threading
from collections.abc import Iterable, Iterator

from neurofc.online.sources import Observation


class Stopping:
    """With `pass_on`, the signal has its usual effect as the block ends: Ctrl-C raises `KeyboardInterrupt`."""

    def __init__(self, pass_on: bool) -> None:
        self._pass_on, self._signal, self._waiting = pass_on, 0, False

    def __enter__(self) -> "Stopping":
        ours = threading.current_thread() is threading.main_thread()
        numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if ours and hasattr(signal, name)]
        heeded = (number for number in numbers if signal.getsignal(number) not in (None, signal.SIG_IGN))
        self._before = {number: signal.signal(number, self._stop) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        if self._signal and self._pass_on:
            signal.raise_signal(self._signal)

    def _stop(self, number: int, _: object) -> None:
        self._signal, waiting, self._waiting = number, self._waiting, False
        if waiting:
            raise KeyboardInterrupt

    def between(self, rows: Iterable[Observation]) -> Iterator[Observation]:
        rest = iter(rows)
        while True:
            try:
                self._waiting = True
                one = None if self._signal else next(rest, None)
                self._waiting = False
            except KeyboardInterrupt:
                self._signal = self._signal or signal.SIGINT
                return
            finally:
                self._waiting = False
            if one is None:
                return
            yield one
