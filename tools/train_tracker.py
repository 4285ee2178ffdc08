"""Train the tracker's likelihood net on made-up scenes, and write the weights that the package ships."""

import json
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import torch
import typer
from safetensors import safe_open
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn import functional
from tracker_pairs import WINDOW, Examples

from tracker.cues import CHANNELS, TARGET

BATCH = 48
STRIDE = 8
LOSSES = ("place", "box", "doubt", "mask")


def _layer(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Net(nn.Module):
    """The layers that tracker/net.py runs."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(_layer(CHANNELS, 16, stride=2), _layer(16, 32, stride=2), _layer(32, 32))
        self.coarse = nn.Sequential(_layer(32, 64, stride=2), _layer(64, 64))
        self.embed = nn.Conv2d(64, 64, 1)
        self.motion = nn.Sequential(_layer(2, 16, stride=2), _layer(16, 16, stride=2))
        self.head = nn.Sequential(_layer(3 * 64 + 16, 80, side=1), _layer(80, 64), _layer(64, 64))
        self.votes = nn.Conv2d(64, 7, 1)
        self.mask_coarse, self.mask_fine, self.mask = (
            nn.Conv2d(64, 64, 1),
            nn.Conv2d(32, 16, 3, padding=1),
            nn.Conv2d(16, 4, 1),
        )

    def _embedded(self, coarse: Tensor) -> Tensor:
        return functional.normalize(self.embed(coarse).permute(0, 2, 3, 1), dim=3)

    def forward(self, first: Tensor, recent: Tensor, window: Tensor, motion: Tensor) -> tuple[Tensor, Tensor]:
        # Cell i is centred on pixel 8i, so a template's middle four cells straddle the target.
        templates = torch.cat([first, recent])
        given = templates[:, 6, 0, 0] > 0  # a click has none, and so no look
        seen = self._embedded(self.coarse(self.fine(templates[given]))[:, :, 1:5, 1:5])
        looks = seen.new_zeros(len(given), *seen.shape[1:]).index_put((given,), seen)
        fine = self.fine(window)
        coarse = self.coarse(fine)
        embedded = self._embedded(coarse)
        matches = [_Correlation.apply(embedded, 4 * look).permute(0, 3, 1, 2) for look in looks.chunk(2)]
        head = self.head(torch.cat([coarse, *matches, self.motion(motion)], 1))
        mask = self.mask(torch.relu(functional.pixel_shuffle(self.mask_coarse(head), 2) + self.mask_fine(fine)))
        return self.votes(head), functional.pixel_shuffle(mask, 2)[:, 0]


class _Correlation(torch.autograd.Function):
    """Each channel of the window slid over the same channel of its own template; autograd's version is slow."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, window: Tensor, look: Tensor) -> Tensor:
        padded, side = functional.pad(window, (0, 0, 1, 2, 1, 2)), window.shape[1]
        context.save_for_backward(padded, look)
        match = torch.zeros_like(window)
        for y, x in np.ndindex(4, 4):
            match.addcmul_(padded[:, y : y + side, x : x + side], look[:, y, x, None, None])
        return match

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, *slopes: Tensor) -> tuple[Tensor, Tensor]:
        padded, look = context.saved_tensors  # type: ignore[attr-defined]
        slope, side = slopes[0].contiguous(), slopes[0].shape[1]
        to_window, to_look = torch.zeros_like(padded), torch.empty_like(look)
        for y, x in np.ndindex(4, 4):
            to_window[:, y : y + side, x : x + side].addcmul_(slope, look[:, y, x, None, None])
            to_look[:, y, x] = (slope * padded[:, y : y + side, x : x + side]).sum((1, 2))
        return to_window[:, 1:-2, 1:-2], to_look


def losses(votes: Tensor, mask: Tensor, box: Tensor, true_mask: Tensor) -> Tensor:
    """Cells compete with each other and with "absent", so a cell's logit is a log likelihood ratio."""
    cells = torch.arange(WINDOW // STRIDE) + 0.5
    across = box[:, 0, None, None] / STRIDE - cells[None, None, :]
    down = box[:, 1, None, None] / STRIDE - cells[None, :, None]
    seen = box[:, 4, None, None]
    near = (1 - across.abs()).clamp(0) * (1 - down.abs()).clamp(0) * seen
    logits = functional.pad(votes[:, 0].flatten(1), (0, 1))
    place = functional.cross_entropy(logits, torch.cat([near.flatten(1), 1 - seen[:, 0]], 1))

    offset = torch.stack(torch.broadcast_tensors(across, down), 1) * STRIDE / TARGET
    miss = (votes[:, 1:5] - torch.cat([offset, (box[:, 2:4, None, None] / TARGET).log().expand_as(offset)], 1)).abs()
    weight = near.sqrt()[:, None] / (near.sqrt().sum() + 1e-6)
    by_kind = miss.detach().unflatten(1, (2, 2)).mean(2)
    doubt = (weight * (by_kind * (-votes[:, 5:]).exp() / 0.1 + votes[:, 5:])).sum()
    outline = functional.binary_cross_entropy_with_logits(mask, true_mask)
    return torch.stack([place, (weight * miss).sum(), doubt, outline])


def _orthogonal(step: Tensor) -> Tensor:
    """Muon's update (Jordan et al., 2024): the step with its singular values pushed towards 1."""
    rows = step.reshape(len(step), -1)
    rows = rows / (rows.norm() + 1e-9)
    for _ in range(5):
        gram = rows @ rows.T
        rows = 3.4445 * rows + (2.0315 * gram @ gram - 4.775 * gram) @ rows
    return rows.view(step.shape)


def _batches(examples: Examples) -> Iterator[list[Tensor]]:
    """Drawing costs as much as learning, so each batch comes back twice more, mirrored and then turned."""
    waiting: deque[list[Tensor]] = deque(maxlen=40)
    while True:
        columns = zip(*(examples.draw() for _ in range(BATCH)), strict=True)
        waiting.append([torch.from_numpy(np.stack(column)) for column in columns])
        yield waiting[-1]
        if len(waiting) == waiting.maxlen:
            *maps, box = waiting[len(waiting) // 2]
            x, y, width, height, seen = box.T
            yield [*(each.flip(2) for each in maps), torch.stack([WINDOW - 1 - x, y, width, height, seen], 1)]
            *maps, box = waiting[0]
            x, y, width, height, seen = box.T
            turned = [each.transpose(1, 2).flip(1).contiguous() for each in maps]
            yield [*turned, torch.stack([y, WINDOW - 1 - x, height, width, seen], 1)]


def restore(net: Net, path: Path, inputs: list[Tensor]) -> str:
    """Undo `export`, giving each batch norm the statistics of `inputs`. Returns the command that made the weights."""
    with safe_open(path, "pt") as file, torch.no_grad():
        modules, hooks = dict(net.named_modules()), []
        for name, module in modules.items():
            if isinstance(module, nn.Conv2d):
                name = name.removesuffix(".0") if module.bias is None else name
                kernel, bias = file.get_tensor(f"{name}.kernel").permute(3, 2, 0, 1), file.get_tensor(f"{name}.bias")
                if module.bias is not None:
                    module.weight.copy_(kernel)
                    module.bias.copy_(bias)
                    continue
                lengths = kernel.float().flatten(1).norm(dim=1) + 1e-6
                module.weight.copy_(kernel / lengths[:, None, None, None])
                hooks.append(modules[f"{name}.1"].register_forward_pre_hook(partial(_unfold_norm, lengths, bias)))
        net(*inputs)
        for hook in hooks:
            hook.remove()
        return json.loads(file.metadata()["about"])["command"]


def _unfold_norm(lengths: Tensor, bias: Tensor, norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.weight.copy_(lengths * (variance + norm.eps).sqrt())
    norm.bias.copy_(bias + lengths * mean)


def export(net: Net, path: Path, about: dict[str, object]) -> None:
    """Fold the batch norms in, and lay each kernel out as (row, column, input, output)."""
    tensors = {}
    modules = dict(net.eval().named_modules())
    for name, module in modules.items():
        if isinstance(module, nn.Conv2d):
            if module.bias is None:
                name = name.removesuffix(".0")
                module = nn.utils.fuse_conv_bn_eval(module, modules[f"{name}.1"])
            assert module.bias is not None
            tensors[f"{name}.kernel"] = module.weight.detach().permute(2, 3, 1, 0).contiguous().half().numpy()
            tensors[f"{name}.bias"] = module.bias.detach().half().numpy()
    save_file(tensors, path, {"version": "1", "about": json.dumps(about)})
    net.train()


def main(
    out: Annotated[Path, typer.Option(help="Where to write the weights.")] = Path("tracker/likelihood.safetensors"),
    steps: Annotated[int, typer.Option(min=1, help=f"Batches of {BATCH} examples.")] = 16000,
    start: Annotated[Path | None, typer.Option(help="Weights to go on from, in place of random ones.")] = None,
    rate: Annotated[float, typer.Option(min=0, help="Scales the learning rate.")] = 1.0,
    seed: int = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace the weights if they exist.")] = False,
) -> None:
    """Train the tracker's likelihood net. The default takes about 45 minutes on one core."""
    if out.exists() and not force:
        raise typer.BadParameter(f"{out} already exists; choose another --out, or pass --force to replace it")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(seed)
    examples = Examples(seed, backdrops=min(2 + steps // 6, 1400), objects=min(2 + steps // 2, 5000))
    net = Net().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = {p: torch.zeros_like(p) for p in net.parameters() if p.ndim == 4 and len(p) > 8}
    adam = torch.optim.AdamW([p for p in net.parameters() if p not in kernels], weight_decay=0, fused=True)
    batches, recent = _batches(examples), []
    options = f"--seed {seed} --rate {rate}"
    if start:
        columns = list(zip(*(next(batches) for _ in range(4)), strict=True))[:4]
        earlier = restore(net, start, [torch.cat(each).permute(0, 3, 1, 2) for each in columns])
        options += f" --start ({earlier})"
    for step in range(1, steps + 1):
        *images, true_mask, box = next(batches)
        votes, mask = net(*(image.permute(0, 3, 1, 2) for image in images))
        parts = losses(votes, mask, box, true_mask)
        net.zero_grad()
        (parts @ torch.tensor([1, 3, 0.2, 8])).backward()
        pace = rate * min(step / 50, 1, 1.15 * (1.01 - step / steps))
        adam.param_groups[0]["lr"] = 4e-3 * pace
        adam.step()
        with torch.no_grad():
            for kernel, momentum in kernels.items():
                momentum.lerp_(kernel.grad, 0.08)
                kernel.mul_(1 - 4e-4 * pace).sub_(_orthogonal(kernel.grad.lerp(momentum, 0.92)), alpha=0.01 * pace)
        recent.append(parts.detach().numpy())
        if step % 250 == 0 or step == steps:
            scores = dict(zip(LOSSES, np.mean(recent[-250:], 0, float).round(4).tolist(), strict=True))
            print(f"step {step} of {steps}, {time.process_time():.0f} s: {scores}", flush=True)
            export(net, out, {"command": f"tools/train_tracker.py --steps {step} {options}", "losses": scores})


if __name__ == "__main__":
    typer.run(main)
