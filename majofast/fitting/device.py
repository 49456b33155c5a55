"""What is known of a device, and the ranges of what is not."""

from collections.abc import Mapping
from dataclasses import MISSING, replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr

from majofast.errors import InputError
from majofast.models.leads import Leads
from majofast.models.nanowire import ANGLES, Nanowire
from majofast.recipes import contacts
from majofast.recipes.axes import CONDITIONS
from majofast.recipes.interface import DISORDER_SHAPE, SIGMA, Draw
from majofast.support.checks import Floats
from majofast.support.files import PathLike, user_path
from majofast.support.parameters import Parameter, Quantity, declared
from majofast.sweep.config import explain_unknown, read_toml
from majofast.sweep.settings import (
    describe,
    is_list,
    parse_setting,
    parse_value,
    plain,
    possible_values,
)

MOST_SITES = 1000
_OF_WIRE = declared(Nanowire) | {name: Parameter(one, 0.0) for name, one in ANGLES.items()}
SETTINGS = {
    **_OF_WIRE,
    **{name: one for name, one in contacts.SETTINGS.items() if name != "visibility_through"},
    "sigma": Parameter(replace(SIGMA.quantity, positive=True), MISSING),
    "correlation_length": Parameter(DISORDER_SHAPE["correlation_length"].quantity, MISSING),
    "temperature": CONDITIONS["temperature"],
    "dissipation": Parameter(replace(CONDITIONS["dissipation"].quantity, positive=True), MISSING),
    "lever_arm": Parameter(Quantity("rise of μ with the gate voltage", "meV/V"), MISSING),
    "gate_offset": Parameter(Quantity("gate voltage at which μ is `mu`", "V"), 0.0),
    "bias_offset": Parameter(Quantity("stored bias at which the true one is zero", "mV"), None),
    "g_factor": Parameter(Quantity("g-factor, for a field in tesla", positive=True), None),
    "noise": Parameter(Quantity("noise of a conductance", "e^2/h", positive=True), MISSING),
}
# These may have a range, but are not fitted.
_OF_PRIOR = ("sigma", "correlation_length", "noise")
# A conductance does not show the sign of these.
_UNSIGNED = ("alpha", "delta", "g_profile")
# On each site, of sigma. It leaves room for a potential that is not perfectly smooth.
_ROUGHNESS = 0.003


class Device:
    """The settings of a device file. ``{"uniform": [low, high]}`` or ``"log_uniform"`` is a range.

    A setting with a range is fitted. A range for a lead or a barrier gives each end its own
    unknown, unless the setting with ``_right`` is there too.

    Parameters
    ----------
    length
        In µm. The other parameters of `Nanowire` and of `Leads` are named as in a sweep.
    sigma, correlation_length
        The expected size of the potential in meV, and the length in µm over which it changes, as
        for `gaussian_disorder`. A range for these widens the prior.
    lever_arm, gate_offset
        The gate lowers the potential of the wire by ``lever_arm * (gate - gate_offset)``, with
        volts and meV. It leaves the barriers and the leads alone.
    dissipation, temperature
        As for `conductance`. The dissipation must be above zero.
    noise
        The standard deviation of the noisiest conductance in e²/h, or a range that holds it.
    g_factor, bias_offset
        These replace any that the file was read with. The offset is in mV, and by default zero.

    Attributes
    ----------
    unknowns
        The range of each setting that is fitted.
    given, defaults
        The settings that were given, and the value of each other one that has one.
    """

    def __init__(self, /, **settings: Any) -> None:
        defaults = {name: one.default for name, one in SETTINGS.items()}
        self.given = {
            name: _parsed(name, value)
            for name, value in settings.items()
            if value is not None or defaults.get(name, MISSING) is not None
        }
        self._settings = defaults | self.given
        if missing := [name for name, value in self._settings.items() if value is MISSING]:
            wanted = (f"{name} ({SETTINGS[name].quantity.meaning})" for name in missing)
            raise InputError(f"the device needs a value or a range for {', '.join(wanted)}")
        for name, value in self.given.items():
            is_shared = self._settings.get(right := f"{name}_right", 0) is None
            if isinstance(value, Draw) and is_shared and self._settings["ends"] == "both":
                self._settings[right] = value
        self.unknowns: dict[str, Draw] = {
            name: value
            for name, value in self._settings.items()
            if isinstance(value, Draw) and name not in _OF_PRIOR
        }
        self.defaults: dict[str, Any] = {
            name: value
            for name, value in defaults.items()
            if name not in self.given and value is not None
        }
        self.noise: float = max(possible_values(self._settings["noise"]))
        if (wire := self.wire(self.values())).sites > MOST_SITES:
            raise InputError(
                f"the wire has {wire.sites:,} sites, but a fit takes at most {MOST_SITES:,}; use a "
                "larger spacing. The length is in µm, and the spacing in nm"
            )
        if min(possible_values(smooth := self._settings["correlation_length"])) > wire.length:
            raise InputError(
                f"correlation_length is {describe(smooth)}, but the wire's length only "
                f"{wire.length:g}; both are in µm"
            )
        self.leads(self.values())
        if min(levers := possible_values(self._settings["lever_arm"])) <= 0 <= max(levers):
            raise InputError(f"lever_arm is {describe(self.given['lever_arm'])}; keep it from 0")

    @classmethod
    def from_toml(cls, path: PathLike) -> Self:
        """Read a device file."""
        settings = read_toml(path)
        try:
            return cls(**settings)
        except InputError as error:
            raise InputError(user_path(path), ": ", error) from None

    def to_dict(self) -> dict[str, Any]:
        """The settings that were given, as a TOML file would hold them."""
        return {name: plain(value) for name, value in self.given.items()}

    def values(self, scores: Floats | None = None) -> dict[str, Any]:
        """All settings, with each unknown at a standard normal score, by default its median."""
        shares = ndtr(np.zeros(len(self.unknowns)) if scores is None else scores)
        return self._settings | dict(
            zip(self.unknowns, map(_quantile, self.unknowns.values(), shares), strict=True)
        )

    @staticmethod
    def wire(values: Mapping[str, Any]) -> Nanowire:
        """The wire of some `values`, at the gate voltage ``gate_offset``."""
        own = {name: values[name] for name in _OF_WIRE}
        return Nanowire(field_angle=[own.pop(name) for name in ANGLES], **own)

    @staticmethod
    def leads(values: Mapping[str, Any]) -> Leads:
        """The leads of some `values`."""
        return contacts.leads_of(values)

    def modes(self) -> Floats:
        """Over (sites, modes), largest first. Standard normal weights give the prior."""
        positions = self.wire(self.values()).positions
        distances = np.abs(positions[:, None] - positions)
        shares = (np.arange(8) + 0.5) / 8
        sigmas, lengths = (_quantile(self._settings[name], shares) for name in _OF_PRIOR[:2])
        lengths = np.maximum(np.atleast_1d(lengths), 1e-9)
        shape = np.mean([np.exp(-((distances / one) ** 2) / 2) for one in lengths], axis=0)
        variances, vectors = np.linalg.eigh(shape)
        sizes = np.sqrt(np.mean(np.square(sigmas)) * (variances + _ROUGHNESS**2))
        return (vectors * sizes)[:, ::-1]


def _parsed(name: str, given: Any) -> Any:
    if name not in SETTINGS:
        raise InputError(explain_unknown(name, given, list(SETTINGS)))
    quantity = SETTINGS[name].quantity
    given = plain(given) if isinstance(given, Draw) else given
    if not is_list(given) and not (isinstance(given, str) and ":" in given):
        return parse_value(name, given, quantity)
    both_ends = f"; the right end's own is {name}_right" * (f"{name}_right" in SETTINGS)
    if quantity.whole or quantity.names or name in Nanowire.shaping:
        raise InputError(
            f"{name} is {given!r:.60}, but cannot be fitted; give one value{both_ends}"
        )
    if not isinstance(given, Mapping) or set(given) not in ({"uniform"}, {"log_uniform"}):
        raise InputError(
            f"{name} is {given!r:.60}; give one value, or a range as {{uniform = [LOW, HIGH]}}"
            f"{both_ends}"
        )
    draw = parse_setting(name, given, quantity)
    if name in _UNSIGNED and draw.values[0] < 0 < draw.values[1]:
        raise InputError(
            f"{name} is {describe(draw)}, but both signs may fit alike; keep the range to one"
        )
    return draw


def _quantile(setting: Draw | float, share: Any) -> Any:
    if not isinstance(setting, Draw):
        return setting
    low, high = setting.values
    return low + share * (high - low) if setting.law == "uniform" else low * (high / low) ** share
