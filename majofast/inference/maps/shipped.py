"""The devices whose world the shipped map model learns from. Its probabilities assume them."""

from majofast.sweep import SweepConfig

# The largest gap and Zeeman energy in meV, the lengths in µm, the strongest disorder in meV for a
# gap of 0.26 meV on 10 nm sites, and the wires without and with a parent.
_CLASSES = (
    (0.28, 2.4, (1.4, 8.5), 1.5, 32000, 24000),
    (0.28, 2.4, (0.3, 10), 5, 4000, 3000),
    (0.26, 1.3, (0.8, 8), 2.5, 3500, 8000),
    (0.085, 0.8, (0.6, 10), 3, 1500, 1000),
    (0.15, 1.4, (0.6, 10), 3, 3000, 2000),
    (0.45, 2.8, (0.3, 6), 4, 3500, 3000),
    (0.8, 3.6, (0.3, 4.5), 4, 2500, 2500),
    (1.5, 7, (0.3, 3.5), 4, 1500, 1500),
)
_SHARP_WIRES = 6000


def devices(seed: int = 0, share: float = 1) -> dict[str, SweepConfig]:
    """Gaps of 0.05 to 1.5 meV, in classes narrow enough to share their biases and fields."""
    found: dict[str, SweepConfig] = {}
    for gap, field, lengths, sigma, *counts in _CLASSES:
        for has_parent, count in enumerate(counts):
            name = f"gap-{gap:g}-field-{field:g}-sigma-{sigma:g}" + "-parent" * has_parent
            device = _device(gap, field, lengths, sigma, bool(has_parent))
            wires = round(share * count)
            found[name] = device.replace(realizations=wires, seed=100 * seed + len(found))
    # Levels too narrow for the instrument's thermal average, so these take the solver's.
    found["sharp"] = _device(0.28, 2.4, (1.4, 6), 1.5, False).replace(
        realizations=round(share * _SHARP_WIRES),
        seed=100 * seed + len(found),
        temperature={"log_uniform": [0.02, 0.05]},
        dissipation={"choice": [0, 0, 0.0003, 0.001]},
    )
    return found


def _device(
    gap: float, field: float, lengths: tuple[float, float], sigma: float, has_parent: bool
) -> SweepConfig:
    spacing = min(30, round(34 / field**0.5))
    # Disorder acts through σ² × spacing, and a larger gap bears more of it.
    sigma *= (10 / spacing * gap / 0.26) ** 0.5
    pairing = {"delta": {"log_uniform": [0.55 * gap, gap]}}
    if has_parent:
        pairing["delta"] = {"log_uniform": [0.55 * gap, 1.6 * gap]}
        pairing["parent_gap"] = {"log_uniform": [0.75 * gap, 1.2 * gap]}
    return SweepConfig(
        **pairing,
        zeeman=[0, field],
        spacing=spacing,
        length={"log_uniform": list(lengths)},
        mu={"uniform": [-0.18 * field, 0.7 * field]},
        sigma={"log_uniform": [sigma / 30, sigma]},
        correlation_length={"choice": [0, 0.015, 0.04, 0.12], "weights": [12, 1, 1, 1]},
        alpha={"uniform": [0.1, 0.5 if field < 6 * gap and gap < 0.3 else 0.75]},
        mass={"uniform": [0.014, 0.028]},
        closing_field={"log_uniform": [0.85 * field, 10 * field]},
    )
