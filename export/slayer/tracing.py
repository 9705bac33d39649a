"""Runs a copy of a user's module on an example, to see which blocks it calls and that it does nothing else."""

import copy
import warnings
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from neurofc.export import lava_compat
from neurofc.export.errors import ExportError, InputError
from neurofc.export.slayer.blocks import SUPPORTED, check_runnable, describe, role

# What SLAYER carries from one call to the next when `persistent_state` is on, as it is in every Recurrent block.
_CARRIED = "current_state", "voltage_state", "pre_state", "residual_state", "error_state", "spike_state"


class Call(NamedTuple):
    name: str
    block: Any
    output: torch.Tensor


class _Detaching(TorchFunctionMode):
    """Lets `deepcopy` take tensors that are part of a gradient graph, such as those that weight norm leaves."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return function(*args, **kwargs or {})


def at_rest(module: nn.Module) -> nn.Module:
    """A copy on the CPU, in evaluation mode, with no state left from earlier calls."""
    try:
        with _Detaching():
            twin = copy.deepcopy(module)
    except Exception as error:  # of whatever the user's module holds
        raise InputError(f"the module cannot be copied, which export does to leave it as it was: {error}") from error
    for owner in list(twin.modules()):  # torch does not see blocks that are kept in a plain list
        for name, value in list(vars(owner).items()):
            if isinstance(value, list | tuple) and value and all(isinstance(item, nn.Module) for item in value):
                setattr(owner, name, nn.ModuleList(value))
    twin.cpu().eval()
    for part in twin.modules():
        for name in _CARRIED:
            if torch.is_tensor(getattr(part, name, None)):
                getattr(part, name).zero_()
        vars(part).pop("delay_buffer", None)
        if isinstance(part, lava_compat.slayer().axon.Delay) and part.delay.numel() > 1:
            part.init = True  # or its first call would replace loaded delays with random ones
    return twin


def forward(module: nn.Module, example: torch.Tensor) -> Any:
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
            return module(example)
    except ExportError:
        raise
    except Exception as error:  # the user's own code
        raise InputError(f"the module fails on the example, of shape {tuple(example.shape)}: {error}") from error


def trace(module: nn.Module, example: torch.Tensor) -> list[Call]:
    """The blocks in the order called. Each must take just what the one before gave, and the last give the result."""
    twin, example = at_rest(module), example.clone()
    calls, handed = list[Call](), _Handed(example, "the input")

    def watch(name: str, block: nn.Module) -> None:
        check_runnable(name, block)

        def leaving(_: Any, __: Any, result: Any) -> None:
            nonlocal handed
            output = _first(result)
            if any(call.block is block for call in calls):
                raise ExportError(f"{describe(name, block)}: it is called twice; give each layer a block of its own")
            calls.append(Call(name, block, output.clone()))
            handed = _Handed(output, describe(name, block))

        def entering(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
            handed.reaches([*args, *kwargs.values()][0], describe(name, block), same_image=role(block) == "Conv")

        # Both are next to the block itself, so what a user's hook changes counts as part of `forward`.
        block.register_forward_pre_hook(entering, with_kwargs=True)
        block.register_forward_hook(leaving, prepend=True)

    for name, part in twin.named_modules():
        if _is_block(part):
            watch(name or "0", part)
    result = _first(forward(twin, example))
    if not calls:
        raise ExportError(f"the module calls no SLAYER block; build it from {SUPPORTED} blocks")
    handed.reaches(result, "the result")
    return calls


class _Handed:
    """A tensor on its way from one block to the next. It may be viewed in another shape, and nothing more."""

    def __init__(self, tensor: torch.Tensor, source: str) -> None:
        self._tensor, self._version, self._source = tensor, tensor._version, source

    def reaches(self, arrived: Any, target: str, same_image: bool = False) -> None:
        sent = self._tensor
        if same_image and getattr(arrived, "shape", None) != sent.shape:
            raise ExportError(f"{target}: netx cannot reshape {self._source} into its image; give it in that shape")
        if arrived is not sent:
            viewed = torch.is_tensor(arrived) and arrived.is_contiguous() and arrived.data_ptr() == sent.data_ptr()
            if not (viewed and arrived.numel() == sent.numel() and _ends(arrived) == _ends(sent)):
                self._refuse(target)
        if sent._version != self._version:
            self._refuse(target)

    def _refuse(self, target: str) -> None:
        raise ExportError(
            f"forward does more than call its blocks in turn, between {self._source} and {target}; "
            "netx runs a plain chain, so move that step out of the module"
        )


def _is_block(module: nn.Module) -> bool:
    """Supported or not."""
    return any(kind.__module__.startswith("lava.lib.dl.slayer.block") for kind in type(module).__mro__)


def _ends(x: torch.Tensor) -> tuple[int, int]:
    return x.shape[0], x.shape[-1]


def _first(result: Any) -> Any:
    """Blocks with `count_log`, and lava-dl's tutorials, return statistics after the output."""
    return result[0] if isinstance(result, tuple | list) else result


def load_state(module: nn.Module, state: dict[str, torch.Tensor], example: torch.Tensor) -> None:
    """Load a state dict into a new module. SLAYER sizes some tensors at its first call, and overwrites others then."""
    forward(module.eval(), example)
    own = module.state_dict(keep_vars=True)
    for name in own.keys() & state.keys():
        if name.rpartition(".")[2] in ("running_mean", "spike_state", "bias") and torch.is_tensor(state[name]):
            own[name].data = torch.empty_like(state[name])
    try:
        module.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(f"the weights do not fit the module: {error}") from error
