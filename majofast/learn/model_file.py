"""A saved model: KIND.safetensors for the numbers, KIND.json for what they mean."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor

from majofast import __version__
from majofast.errors import InputError

FORMAT_VERSION = 1


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a kill leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def save_model(
    folder: str | Path, kind: str, tensors: Mapping[str, Tensor], description: Mapping[str, Any]
) -> None:
    """Write `tensors` and their JSON `description` into `folder`, as a model of this `kind`."""
    weights = save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})
    description = json.loads(json.dumps(description))
    record = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "package_version": __version__,
        "sha256": _checksum(weights, description),
        "description": description,
    }
    write_atomically(Path(folder, f"{kind}.safetensors"), weights)
    write_atomically(Path(folder, f"{kind}.json"), json.dumps(record, indent=1).encode() + b"\n")


def load_model(folder: str | Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Read what `save_model` wrote. Any change to the weights or the description is refused."""
    record_path, weights_path = Path(folder, f"{kind}.json"), Path(folder, f"{kind}.safetensors")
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


def _checksum(weights: bytes, description: Mapping[str, Any]) -> str:
    return hashlib.sha256(weights + json.dumps(description, sort_keys=True).encode()).hexdigest()
