"""PyTorch: all networks at once through batched matrix products, with autograd and `torch.optim`."""

import numpy as np
import torch
from workload import Timing, Workload, best_of

from swjax.topology.layers import layer_slices


def masked(work: Workload, epochs: int, optimizer: str = "sgd", online: bool = False) -> Timing:
    """The faster of all the networks at once, and four times as many, which spreads PyTorch's overheads."""
    small = work.w.size < 10**6
    repeated = Workload(*work[:2], *(np.concatenate([array] * 4) for array in work[2:]))
    timings = [
        _timing(batch, epochs, optimizer, online) for batch in [work, *[repeated] * (small and len(work.w) >= 128)]
    ]
    return Timing(max(timing.rate for timing in timings), timings[0].mse)


def _timing(work: Workload, epochs: int, optimizer: str, online: bool) -> Timing:
    """PyTorch has no ESLA, so its Rprop, which does less, stands in."""
    torch.set_num_threads(1)
    layers = layer_slices(work.sizes)[1:]
    x, y = torch.tensor(work.x).mT.contiguous(), torch.tensor(work.y).mT.contiguous()
    masks = [torch.tensor(work.masks[:, : own.start, own]).mT.contiguous() for own in layers]

    def train(epochs: int) -> torch.Tensor:
        ws = [torch.tensor(work.w[:, : own.start, own]).mT.contiguous().requires_grad_() for own in layers]
        bs = [torch.tensor(work.b[:, own, None], requires_grad=True) for own in layers]
        tx = torch.optim.SGD(ws + bs, work.learning_rate) if optimizer == "sgd" else torch.optim.Rprop(ws + bs, 0.1)

        def outputs(h: torch.Tensor) -> torch.Tensor:
            for w, b in zip(ws[:-1], bs[:-1], strict=True):
                h = torch.cat([h, torch.baddbmm(b, w, h).sigmoid()], 1)
            return torch.baddbmm(bs[-1], ws[-1], h).sigmoid()

        for _ in range(epochs):
            # One order for all networks spares PyTorch a gather.
            for batch in torch.randperm(x.shape[-1])[:, None] if online else [slice(None)]:
                tx.zero_grad()
                (0.5 * (outputs(x[..., batch]) - y[..., batch]).square().sum()).backward()
                for w, mask in zip(ws, masks, strict=True):
                    w.grad *= mask
                tx.step()
        return (outputs(x) - y).square().mean((1, 2)).detach()

    seconds, mse = best_of(lambda: train(epochs), repeats=1, warm_up=lambda: train(1))
    return Timing(len(x) * epochs / seconds, mse.numpy())
