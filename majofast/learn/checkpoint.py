"""The state of an unfinished training run, in one safetensors file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from majofast.errors import InputError
from majofast.support.files import write_atomically
from majofast.support.plain import jsonable


def write_checkpoint(
    path: Path,
    identity: Mapping[str, Any],
    network: nn.Module,
    optimizers: list[Optimizer],
    best: Mapping[str, Tensor],
    state: Mapping[str, Any],
) -> None:
    """Store all that `read_checkpoint` needs to carry on as if never interrupted."""
    groups = {"network": network.state_dict(), "best": best}
    groups["random"] = {"cpu": torch.get_rng_state()}
    for number, optimizer in enumerate(optimizers):
        for index, moments in optimizer.state_dict()["state"].items():
            groups[f"optimizer{number}.{index}"] = moments
    tensors = {
        f"{group}/{name}": tensor.cpu().contiguous()
        for group, members in groups.items()
        for name, tensor in members.items()
    }
    metadata = {"identity": json.dumps(jsonable(identity)), "state": json.dumps(state)}
    write_atomically(path, save(tensors, metadata))


def read_checkpoint(
    path: Path, identity: Mapping[str, Any], network: nn.Module, optimizers: list[Optimizer]
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Restore the network, optimizers and random state; return the best weights and the state."""
    groups: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            stored, state = (json.loads(file.metadata()[key]) for key in ("identity", "state"))
            for key in file.keys():  # noqa: SIM118 (not a mapping)
                group, name = key.split("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the checkpoint {path} is damaged: delete it to train afresh") from error

    wanted = jsonable(identity)
    if changed := [key for key in wanted | stored if wanted.get(key) != stored.get(key)]:
        raise InputError(
            f"the checkpoint {path} was made with another {', '.join(changed)}: "
            "restore those settings, or delete it to train afresh"
        )
    network.load_state_dict(groups["network"])
    torch.set_rng_state(groups["random"]["cpu"])
    for number, optimizer in enumerate(optimizers):
        prefix = f"optimizer{number}."
        moments = {
            int(k.removeprefix(prefix)): v for k, v in groups.items() if k.startswith(prefix)
        }
        optimizer.load_state_dict({**optimizer.state_dict(), "state": moments})
    return groups.get("best", {}), state
