"""Progress bars, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(label: str, total: int, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount done so far. The bar shows on terminals and in notebooks only."""
    console = Console(stderr=True)
    hidden = not (shown and (console.is_terminal or console.is_jupyter))
    with Progress(console=console, transient=True, disable=hidden, refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)


def say(line: str) -> None:
    Console(stderr=True).print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)
