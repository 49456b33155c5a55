"""The devices whose worlds the shipped map model learns from. Its probabilities assume them."""

from majofast.sweep import SweepConfig

# The largest gap and Zeeman energy in meV, and the wires without and with a parent.
_CLASSES = (
    (0.085, 0.8, 2500, 1500),
    (0.15, 1.4, 4500, 3000),
    (0.26, 2.2, 20000, 10000),
    (0.26, 1.1, 5000, 6500),
    (0.45, 2.4, 7000, 5000),
    (0.8, 3.0, 2500, 3000),
    (1.5, 5.0, 1200, 2000),
)
_SHARP_WIRES = 5000


def devices(seed: int = 0, share: float = 1) -> dict[str, SweepConfig]:
    """Gaps of 0.05 to 1.5 meV, in classes narrow enough to share their biases and fields."""
    found: dict[str, SweepConfig] = {}
    for gap, field, *counts in _CLASSES:
        for has_parent, count in enumerate(counts):
            name = f"gap-{gap:g}-field-{field:g}" + "-parent" * has_parent
            device = _device(gap, field, bool(has_parent))
            wires = round(share * count)
            found[name] = device.replace(realizations=wires, seed=100 * seed + len(found))
    # Levels too narrow for the instrument's thermal average, so these take the solver's.
    found["sharp"] = _device(0.26, 2.2, False).replace(
        realizations=round(share * _SHARP_WIRES),
        seed=100 * seed + len(found),
        temperature={"log_uniform": [0.02, 0.06]},
        dissipation={"choice": [0, 0, 0.0003, 0.001]},
    )
    return found


def _device(gap: float, field: float, has_parent: bool) -> SweepConfig:
    spacing = 20 if field < 2.5 else 14
    # Disorder acts through σ² × spacing, and a larger gap bears more of it.
    disorder = (10 / spacing * gap / 0.26) ** 0.5
    pairing = {"delta": {"log_uniform": [0.56 * gap, gap]}}
    if has_parent:
        pairing["delta"] = {"log_uniform": [0.5 * gap, 1.6 * gap]}
        pairing["parent_gap"] = {"log_uniform": [0.68 * gap, 1.2 * gap]}
    return SweepConfig(
        **pairing,
        zeeman=[0, field],
        spacing=spacing,
        length={"log_uniform": [0.3, 10]},
        mu={"uniform": [-0.25 * field, 0.8 * field]},
        sigma={"log_uniform": [0.09 * disorder, 4.5 * disorder]},
        correlation_length={"choice": [0, 0.015, 0.04], "weights": [6, 1, 1]},
        alpha={"uniform": [0.1, 0.8]},
        mass={"uniform": [0.014, 0.028]},
        closing_field={"log_uniform": [0.75 * field, 10 * field]},
    )
