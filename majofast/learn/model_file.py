"""A saved model: KIND.safetensors for the numbers, KIND.json for what they mean.

An architecture's name fixes its layers and features. A changed network needs a new name, so that
old files still load. The JSON file has these keys.

- `format_version`: 1. A later version is refused.
- `kind`, `package_version`: what it is, and what wrote it.
- `sha256`: of the weights file followed by `json.dumps(description, sort_keys=True)`. Any damage or
  edit is refused.
- `description.domain`: the field grid, the ranges of L, σ and peak E_s, and the sweep's settings
  with its physics and leads. A parameter that is newer than the model counts as at its default.
- `description.architecture`, `.training`: for a predictor: its network, seed, epochs, processor
  time and losses.
- `description.encoder`, `.shape`, `.channels`, `.names`: for clusters. The k-means centres are the
  tensors `centers.K`.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor

from majofast import __version__
from majofast.errors import InputError
from majofast.learn.torch_state import isolated
from majofast.support.files import PathLike, user_path, write_atomically
from majofast.support.plain import jsonable

FORMAT_VERSION = 1


@isolated()
def save_model(
    folder: PathLike, kind: str, tensors: Mapping[str, Tensor], description: Mapping[str, Any]
) -> None:
    """Write `tensors` and their JSON `description` into `folder`, as a model of this `kind`."""
    folder = user_path(folder, "folder")
    weights = save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})
    description = jsonable(description, keep_nan=True)
    record = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "package_version": __version__,
        "sha256": _checksum(weights, description),
        "description": description,
    }
    write_atomically(folder / f"{kind}.safetensors", weights)
    write_atomically(folder / f"{kind}.json", json.dumps(record, indent=1).encode() + b"\n")


@isolated()
def load_model(folder: PathLike, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read what `save_model` wrote. Any change to the weights or the description is refused."""
    folder = user_path(folder, "folder")
    record_path, weights_path = folder / f"{kind}.json", folder / f"{kind}.safetensors"
    for path in (record_path, weights_path):
        if not path.is_file():
            raise InputError(
                f"{folder} holds no {kind} model ({path.name} is missing): "
                "give the folder that training wrote"
            )
    remedy = "restore it from a copy, or train again"
    try:
        record = json.loads(record_path.read_bytes())
        if (version := record["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"{record_path} has model format {version}, but this majofast reads up to "
                f"{FORMAT_VERSION}: upgrade majofast"
            )
        stored_kind, checksum, description = record["kind"], record["sha256"], record["description"]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{record_path} is damaged or no majofast model: {remedy}") from error
    if stored_kind != kind:
        raise InputError(f"{record_path} describes a {stored_kind} model, not a {kind} model")
    weights = weights_path.read_bytes()
    if _checksum(weights, description) != checksum:
        raise InputError(
            f"the model in {folder} is damaged ({weights_path.name} and {record_path.name} "
            f"do not match their checksum): {remedy}"
        )
    return load(weights), description


def stage_folder(folder: PathLike, kind: str) -> Path:
    """`folder`, or the stage in it where `majofast run` keeps a model of this `kind`."""
    folder = user_path(folder, "model")
    return folder / kind if (folder / kind).is_dir() else folder


def _checksum(weights: bytes, description: Mapping[str, Any]) -> str:
    return hashlib.sha256(weights + json.dumps(description, sort_keys=True).encode()).hexdigest()
