"""Networks of real SLAYER blocks, as users write them."""

import h5py
import torch
from torch import nn

from neurofc.export import lava_compat

CUBA = {"threshold": 1.0, "current_decay": 0.3, "voltage_decay": 0.1}
SIGMA_DELTA = {"threshold": 0.1, "activation": nn.functional.relu}


class Blocks(nn.Module):
    """The shape of lava-dl's tutorials."""

    def __init__(self, *blocks):
        super().__init__()
        self.blocks = nn.ModuleList(blocks)

    def forward(self, x):
        for block in self.blocks:
            x = block(x)
        return x

    def export_hdf5(self, path):
        with h5py.File(path, "w") as file:
            for index, block in enumerate(self.blocks):
                block.export_hdf5(file.create_group(f"layer/{index}"))


def settled(module, x):
    """As after training: norms with means, delays that are not zero, and lopsided weights."""
    with torch.no_grad():
        module.train()(x)
    for name, tensor in module.state_dict(keep_vars=True).items():
        if name.endswith("delay.delay"):
            tensor.data = torch.rand_like(tensor) * 4
        elif name.endswith("running_mean"):
            tensor.data = torch.randn_like(tensor) * 0.2
        elif name.endswith("synapse.weight"):
            tensor.data += 0.3 * tensor.std()
    return module.eval()


def at_rest(module, x):
    """The module's output with no state from earlier calls: SLAYER drops it when the batch size changes."""
    with torch.no_grad():
        module(torch.cat([x, x]))
        return module(x)


def random_network(family, seed):
    """A chain with uneven shapes and every option drawn at random, and three samples for it."""
    torch.manual_seed(seed)
    slayer, cuba = lava_compat.slayer(), family == "cuba"
    kit = slayer.block.cuba if cuba else slayer.block.sigma_delta

    def pick(*choices):
        return choices[torch.randint(len(choices), ()).item()]

    def neuron(norm=True):
        drawn = {"current_decay": pick(0.3, 0.77, 1), "voltage_decay": pick(0, 0.1, 1)} if cuba else {}
        normed = {"norm": slayer.neuron.norm.MeanOnlyBatchNorm} if norm and pick(False, True) else {}
        return (CUBA if cuba else SIGMA_DELTA) | drawn | normed

    def options(**more):
        return {"weight_scale": 3 if cuba else 1, "delay_shift": pick(False, False, True), **more}

    image, has_input, steps = pick(False, True), pick(False, True), pick(11, 16)
    shape, width, blocks = ((4, 5, 7) if image else (9,)), 9, []
    if has_input:
        blocks.append(kit.Input(neuron(False), pick(None, 0.5), pick(None, 0.3), delay_shift=pick(False, True)))
    if image:
        geometry = {"stride": (1, 2), "padding": (1, 0), "dilation": pick(1, (2, 1)), "groups": pick(1, 2)}
        blocks += [kit.Conv(neuron(), 4, 6, (2, 3), **options(delay=pick(False, True), **geometry)), kit.Flatten()]
        width = 6 * 3 * (6 if geometry["dilation"] == 1 else 5)
    blocks.append(kit.Dense(neuron(), width, 13, **options(delay=pick(False, True), weight_norm=pick(False, True))))
    blocks.append(kit.Dense(neuron(False), 13, 8, **options(delay=pick(False, True))))
    if cuba and pick(False, True):
        blocks.append(
            kit.Recurrent(neuron() | {"current_decay": 1} if pick(False, True) else neuron(False), 8, 8, **options())
        )
    read_out = kit.Affine(neuron(), 8, 3, dynamics=pick(False, True)) if cuba else kit.Output(neuron(False), 8, 3)
    blocks.append(pick(read_out, read_out, kit.Dense(neuron(), 8, 3, **options())))
    x = torch.randn(3, *shape, steps)
    if not has_input:
        x = pick((x > 0.3).float(), (2 * x).round()) if cuba else (x * 512).round() / 1024
    return settled(pick(Blocks(*blocks), nn.Sequential(*blocks)), x), x


class Saved(Blocks):
    """For `--model networks:Saved`: it has the tensors that SLAYER sizes or overwrites at its first call."""

    def __init__(self):
        slayer = lava_compat.slayer()
        normed = CUBA | {"norm": slayer.neuron.norm.MeanOnlyBatchNorm}
        super().__init__(
            slayer.block.cuba.Dense(normed, 5, 7, weight_scale=4, weight_norm=True, delay=True),
            slayer.block.cuba.Dense(dict(CUBA), 7, 7, weight_scale=4),
            slayer.block.cuba.Recurrent(dict(CUBA), 7, 6, weight_scale=4),
            slayer.block.cuba.Affine(dict(CUBA), 6, 2),
        )
