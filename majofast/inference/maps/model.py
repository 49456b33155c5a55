"""A trained map network, with its calibration and its gallery of simulated devices."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from majofast.inference.stored import StoredModel, Tensors  # names a missing extra
from majofast.learn.torch_state import isolated, restored

# isort: split
import torch
from torch.nn.functional import pad

from majofast.inference.calibration import Calibration
from majofast.inference.maps.calibration import Prediction
from majofast.inference.maps.gallery import Gallery
from majofast.inference.maps.network import MapNetwork, Outputs
from majofast.inference.maps.profiles import FAMILIES
from majofast.inference.maps.view import CONDITIONS, MAX_FIELDS, PLANES, Scan, view

PRETRAINED = Path(__file__).parent / "pretrained"
_MOST_HANDS = 8


@dataclass(frozen=True)
class MapClassifier(StoredModel):
    """The model behind `classify` for maps.

    `calibrations` has an entry for each kind of input, and `origin` records the training. Only
    models from before release 0.3.0 have not seen uneven wires.
    """

    KIND, SHIPPED = "map-classifier", PRETRAINED

    network: MapNetwork
    calibrations: Mapping[str, Calibration]
    gallery: Gallery
    origin: Mapping[str, Any] = field(default_factory=dict)
    knows_uneven_wires: bool = True

    @classmethod
    def _migrated(cls, tensors: Tensors, description: dict[str, Any]) -> Tensors:
        """It ignores the inputs that it never had, and never names the later families."""
        description["knows_uneven_wires"] = False
        kinds = torch.tensor([FAMILIES.index(json.loads(s)[0]) for s in description["sweeps"]])
        places, unnamed = tensors["gallery.places"], len(FAMILIES) - 6
        return tensors | {
            "fine.weight": pad(tensors["fine.weight"], (0, 0, 0, 0, 0, PLANES - 16)),
            "conditions.weight": pad(tensors["conditions.weight"], (0, CONDITIONS - 12)),
            "per_field.weight": pad(tensors["per_field.weight"], (0, 0, 0, unnamed)),
            "per_field.bias": pad(tensors["per_field.bias"], (0, unnamed), value=-100),
            "gallery.families": kinds[places[:, 0].long()],
            "gallery.bumps": torch.zeros(len(places), 0, 8),
        }

    @classmethod
    def _from_contents(cls, tensors: Tensors, description: dict[str, Any]) -> Self:
        arrays = {name: tensors.pop(f"gallery.{name}").numpy() for name in Gallery.ARRAYS}
        return cls(
            restored(lambda: MapNetwork(tuple(description["widths"])), tensors),
            {name: Calibration(**one) for name, one in description["calibrations"].items()},
            Gallery(tuple(description["sweeps"]), **arrays),
            description["origin"],
            description["knows_uneven_wires"],
        )

    def _contents(self) -> tuple[Tensors, dict[str, Any]]:
        description = {
            "widths": self.network.widths,
            "calibrations": {name: asdict(one) for name, one in self.calibrations.items()},
            "sweeps": self.gallery.sweeps,
            "knows_uneven_wires": self.knows_uneven_wires,
        }
        arrays = {
            f"gallery.{k}": torch.from_numpy(getattr(self.gallery, k)) for k in Gallery.ARRAYS
        }
        return self.network.state_dict() | arrays, description

    def predict(self, scan: Scan) -> Prediction:
        """The calibrated prediction at each of the scan's fields."""
        return raw_prediction(self.network, scan).corrected(self.calibrations[scan.evidence])


def raw_prediction(network: MapNetwork, scan: Scan) -> Prediction:
    """The network's mean over both directions of the wire, and over `hands` of the fields."""
    parts = []
    for rows in hands(scan.field):
        found = _outputs(network, scan.at(rows))
        # Between its fields, a hand's answer is interpolated.
        numbers = np.arange(len(rows))
        place = np.interp(scan.field, scan.field[rows], numbers)
        weights = np.maximum(1 - np.abs(place[:, None] - numbers), 0)
        per_field = (weights @ found[name] for name in ("topological", "gap", "family"))
        parts.append((*per_field, found["sigma"], found["forged"]))
    return Prediction(*(np.mean(values, axis=0) for values in zip(*parts, strict=True)))


def hands(fields: np.ndarray) -> list[np.ndarray]:
    """Rows in sets that are no larger than the network knows, and as even in field as can be."""
    if len(fields) <= MAX_FIELDS:
        return [np.arange(len(fields))]
    count = min(_MOST_HANDS, -(-len(fields) // MAX_FIELDS))
    numbers = np.arange(len(fields))
    # Halfway between even in field and even in number, so that no stretch is left out.
    places = numbers / numbers[-1] + (fields - fields[0]) / np.ptp(fields)
    targets = np.linspace(0, 2, count * MAX_FIELDS).reshape(-1, count).T
    return [np.unique(np.rint(np.interp(each, places, numbers)).astype(int)) for each in targets]


@isolated()
def _outputs(network: MapNetwork, scan: Scan) -> dict[str, np.ndarray]:
    directions = [scan, scan.mirrored()] if scan.measured[2] else [scan]
    inputs = (torch.from_numpy(np.stack(each)) for each in zip(*map(view, directions), strict=True))
    found: Outputs = network(*inputs)
    return {name: values.mean(0).double().numpy() for name, values in found._asdict().items()}
