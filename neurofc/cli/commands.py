"""The commands, with an example of each. They import what they need as they run, so that `--help` is instant."""

from collections.abc import Callable

import typer

from neurofc.cli import benching, looking, making, streaming, using

EXAMPLES: dict[Callable[..., None], str] = {
    making.demo: "-o demo",
    making.train: "load.csv --model spikelite --horizon 24 --predict load -o model.pt",
    making.export: "model.pt --target loihi2",
    using.run: "model.net ETTh1 --backend lava --windows 16",
    using.verify: "model.net ETTh1 --checkpoint model.pt",
    using.report: "model.net ETTh1 -o report.html",
    using.forecast: "model.net load.csv -o next.csv",
    benching.bench: "long-term --datasets ETTh1 load.csv --horizons 96 192 --seeds 0 1 2 -o results",
    streaming.stream: "lorenz --horizon 10 --state lorenz.state --plot lorenz.png",
    looking.inspect: "load.csv",
    looking.datasets: "--download ETTh1",
    looking.doctor: "--json",
}

app = typer.Typer(
    help="Train a spiking forecaster, export it to netx, run it on Lava and count what it costs. Try: neurofc demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command, example in EXAMPLES.items():
    parser = benching.SeveralValues if command is benching.bench else None
    app.command(cls=parser, epilog=f"Example: neurofc {command.__name__} {example}")(command)
