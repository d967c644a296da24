"""The argument `device`. Nothing of the GPU's is imported until one is asked for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from torsor.core.errors import TorsorError
from torsor.simulation.rollouts.exchange import Exchange
from torsor.simulation.worlds.batch import WorldBatch
from torsor.simulation.worlds.stage import Stage


def gpu_number(device: Any) -> int | None:
    """None for the CPU. A `torch.device` serves as its name does."""
    if not (found := re.fullmatch(r"cpu|cuda(?::(\d{1,4}))?", str(device))):
        raise TorsorError(f'device must be "cpu", "cuda", or one of several such as "cuda:1"; got {device!r}')
    return None if found[0] == "cpu" else int(found[1] or 0)


def lasting_batch(
    stage: Stage, count: int, real_bytes: int, reporters: Sequence[str], gpu: int | None
) -> tuple[WorldBatch, Exchange]:
    if gpu is None:
        form = stage.form(real_bytes)
        batch = WorldBatch(stage, count, form, reporters, stage.groups(count, form.lanes, count, 1))
        return batch, Exchange(batch)
    from torsor.compiler.cuda.driver import device_number
    from torsor.simulation.rollouts.device_exchange import DeviceExchange
    from torsor.simulation.worlds.device_batch import DeviceBatch

    on_device = DeviceBatch(stage, count, real_bytes, reporters, device_number(gpu))
    return on_device, DeviceExchange(on_device)
