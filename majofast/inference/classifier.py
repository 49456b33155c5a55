"""A trained network with its domain and calibration."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from majofast.inference.calibration import Calibration
from majofast.inference.coverage import MIN_POINTS, Coverage
from majofast.inference.stored import StoredModel, Tensors  # names a missing extra
from majofast.learn.torch_state import isolated, restored

# isort: split
import torch

from majofast.inference.network import CurveNetwork, features

PRETRAINED = Path(__file__).parent / "pretrained"


class Inference(NamedTuple):
    """Per field, `p_topological` and `visibility`; per curve, the rest.

    `sigma` holds the 5%, 50% and 95% points in meV. `strangeness` above 0 marks a curve that is
    unlike the model's wires.
    """

    p_topological: np.ndarray
    visibility: np.ndarray
    sigma: np.ndarray
    strangeness: np.ndarray


@dataclass(frozen=True)
class Classifier(StoredModel):
    """The model behind `classify`. `origin` records its sweep settings and training."""

    KIND, SHIPPED = "classifier", PRETRAINED

    network: CurveNetwork
    domain: Coverage
    calibration: Calibration = field(default_factory=Calibration)
    origin: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def _migrated(cls, tensors: Tensors, description: dict[str, Any]) -> Tensors:
        fitted = description["calibration"]
        fitted["sigma_margins"] = fitted.pop("lower_margin"), fitted.pop("upper_margin")
        return {name.replace(".digest.", ".dense."): value for name, value in tensors.items()}

    @classmethod
    def _from_contents(cls, tensors: Tensors, description: dict[str, Any]) -> Self:
        network = restored(lambda: CurveNetwork(description["widths"]), tensors)
        limits: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in description["domain"].items()
        }
        calibration = Calibration(**description["calibration"])
        return cls(network, Coverage(**limits), calibration, description["origin"])

    def _contents(self) -> tuple[Tensors, dict[str, Any]]:
        return self.network.state_dict(), {
            "widths": self.network.widths,
            "domain": asdict(self.domain),
            "calibration": asdict(self.calibration),
        }

    @isolated()
    def outputs(
        self, zeeman: np.ndarray, energy: np.ndarray, length: np.ndarray
    ) -> list[np.ndarray]:
        """The network's four uncalibrated outputs for rows of curves."""
        inputs = torch.from_numpy(features(zeeman, energy, length, self.domain))
        parts = [self.network(chunk) for chunk in inputs.split(256)]
        return [torch.cat(output).double().numpy() for output in zip(*parts, strict=True)]

    def predict(self, zeeman: np.ndarray, energy: np.ndarray, length: float) -> Inference:
        """Predict for one curve in meV, ascending in field. `classify` adds the checks."""
        # A curve denser than the training data is dealt out into several that are not.
        dense = round(self.domain.field_step * (len(zeeman) - 1) / np.ptp(zeeman))
        hands = max(
            -(-len(zeeman) // self.domain.max_points), min(dense, len(zeeman) // MIN_POINTS)
        )
        dealt = [
            np.linspace(hand, len(zeeman) - hands + hand, len(zeeman) // hands).round().astype(int)
            for hand in np.unique(np.linspace(0, hands - 1, 16).round().astype(int))
        ]
        fields, levels = zeeman[np.array(dealt)], energy[np.array(dealt)]
        logit, visibility, sigma, impostor = self.outputs(
            fields, levels, np.full(len(dealt), length)
        )

        def merged(values: np.ndarray) -> np.ndarray:
            return np.mean(
                [np.interp(zeeman, *hand) for hand in zip(fields, values, strict=True)], 0
            )

        logit, interval, strangeness = self.calibration.apply(logit, sigma.mean(0), impostor.mean())
        sigma = from_root_scale(interval, self.domain)
        return Inference(merged(expit(logit)), merged(visibility), sigma, strangeness)


def to_root_scale(sigma: np.ndarray, domain: Coverage) -> np.ndarray:
    """Sigma as the network gives it. The root keeps weak disorder from being neglected."""
    return np.sqrt(sigma / (domain.sigma[1] or 1.0))


def from_root_scale(root: np.ndarray, domain: Coverage) -> np.ndarray:
    """The inverse of `to_root_scale`, kept within the simulated range."""
    return np.clip(domain.sigma[1] * root.clip(0) ** 2, *domain.sigma)
