"""A sweep's settings, from a preset, a TOML file or keywords."""

import difflib
import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from majofast.errors import InputError
from majofast.sweep.potentials import fingerprint, load_potentials
from majofast.sweep.settings import (
    SETTINGS,
    ZEEMAN,
    Draw,
    Quantity,
    describe,
    parse_axis,
    parse_setting,
    parse_values,
    possible_values,
)
from majofast.wire import Leads, Nanowire

MAX_REALIZATIONS = 10**9
OPTIONAL_OUTPUTS = ("next_level", "bulk_visibility")
FEATURES = {"dot": ("dot_length", "dot_depth"), "smooth": ("smooth_height", "smooth_width")}

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"sigma": "0.1:6:60", "length": "0.6:15:25", "zeeman": "0:2:512", "realizations": 100},
    # A sub-grid of the paper's, so that it can grow into it.
    "quick": {
        "sigma": "0.1,0.3,0.5,0.7,1,1.5,2,2.5,3,3.5,4,4.5,5,5.5,6",
        "length": "0.6,1.2,2.4,3.6,4.8,6,7.8,10.2,12.6,15",
        "zeeman": "0:2:512",
        "realizations": 20,
    },
}

_WIRE = Nanowire(length=1.0)
_LEADS = Leads()


class SweepConfig(BaseModel):
    """Everything that decides the numbers in a sweep.

    The keywords are the keys of a sweep's TOML file. Each setting from `sigma` on is fixed
    (``1.0``), a grid axis (``[1, 2]`` or ``"0:2:21"``) or drawn per wire (``{"uniform": [0, 2]}``,
    ``{"log_uniform": [0.1, 6]}`` or ``{"choice": [1, 2], "weights": [3, 1]}``).

    Parameters
    ----------
    preset
        "paper" or "quick": supplies `sigma`, `length`, `zeeman` and `realizations`.
    seed, realizations
        The seed of all random numbers, and the number of wires in each cell of the grid.
    zeeman
        The Zeeman energies in meV.
    outputs
        Results beside the splitting and the visibility: "next_level", "bulk_visibility".
    pairing_profile
        Evenly spaced factors on `delta` along the wire.
    potentials
        A file or an array of shape (potentials, sites) in meV. Realization n gets potential n
        on top of its disorder; a single potential goes to every realization. `sigma` then
        defaults to zero and `realizations` to the number of potentials.
    sigma, correlation_length
        The disorder, as in `gaussian_disorder`.
    length, mu, delta, alpha, mass, spacing, closing_field
        As in `Nanowire`.
    kind, feature_end
        "plain", "dot", "smooth" or "dot+smooth"; at the "left" end, the "right" one or "both".
    dot_length, dot_depth, smooth_height, smooth_width
        As in `end_dot` and `smooth_potential`.
    lead_mu, barrier_sites, barrier_height
        As in `Leads`. The same names ending in ``_right`` give the right end its own values.

    Examples
    --------
    >>> SweepConfig(sigma=[0.5, 1], length=3, mu="0:2:41", realizations=20).sigma
    (0.5, 1.0)
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    seed: int = Field(default=0, ge=0, lt=2**63)
    realizations: int = Field(ge=1, le=MAX_REALIZATIONS)
    zeeman: Any
    outputs: Any = ()
    pairing_profile: Any = None
    potentials: Any = None

    sigma: Any
    length: Any
    mu: Any = _WIRE.mu
    delta: Any = _WIRE.delta
    alpha: Any = _WIRE.alpha
    mass: Any = _WIRE.mass
    spacing: Any = _WIRE.spacing
    closing_field: Any = None
    correlation_length: Any = 0.0
    kind: Any = "plain"
    feature_end: Any = "left"
    dot_length: Any = None
    dot_depth: Any = None
    smooth_height: Any = None
    smooth_width: Any = None
    lead_mu: Any = _LEADS.mu
    barrier_sites: Any = 0
    barrier_height: Any = _LEADS.barrier_height
    lead_mu_right: Any = None
    barrier_sites_right: Any = None
    barrier_height_right: Any = None

    def __init__(self, /, **settings: Any) -> None:
        preset = settings.pop("preset", "paper")
        defaults = PRESETS.get(str(preset).lower())
        if defaults is None:
            raise InputError(f"preset must be one of {', '.join(PRESETS)}, not {preset!r}")
        given = {name: value for name, value in settings.items() if value is not None}
        if "potentials" in given:
            defaults = {**defaults, "sigma": 0.0}
        try:
            super().__init__(**{**defaults, **given})
        except ValidationError as error:
            raise InputError("; ".join(map(_explain, error.errors()))) from None
        if self.potentials is not None and "realizations" not in given:
            self.__dict__["realizations"] = len(self.potentials)
        self.__dict__["length"] = self._simulated_lengths()
        self._check_features()
        self._check_potentials()

    @classmethod
    def from_toml(cls, path: str | PathLike[str], **overrides: Any) -> Self:
        """Read a TOML file. Keywords override the file, and the file overrides its preset."""
        return cls(**{**read_toml(Path(path)), **overrides})

    def to_dict(self) -> dict[str, Any]:
        """Return all settings as plain lists and numbers, with potentials as their checksum."""
        settings = {name: _plain(value) for name, value in self}
        if self.potentials is not None:
            settings["potentials"] = fingerprint(self.potentials)
        return settings

    def replace(self, **changes: Any) -> Self:
        """Return a checked copy with some settings changed."""
        return type(self)(**{**dict(self), **changes})

    def bounds(self, name: str) -> tuple[float, float]:
        """Return the lowest and the highest value that a numeric setting can take."""
        values = possible_values(getattr(self, name))
        return min(values), max(values)

    def differences(self, other: "SweepConfig") -> dict[str, tuple[str, str]]:
        """Return the settings in which `other` differs, each described here and there."""
        mine, theirs = self.to_dict(), other.to_dict()
        return {
            name: _contrast(getattr(self, name), getattr(other, name))
            for name in mine
            if mine[name] != theirs[name]
        }

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SweepConfig) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        shown = (f"{name}: {describe(value)}" for name, value in self.to_shown().items())
        return f"<SweepConfig {'; '.join(shown)}>"

    __str__ = __repr__

    def to_shown(self) -> dict[str, Any]:
        """Return the settings that are in use, for display."""
        shown = {name: value for name, value in self if value is not None}
        if self.potentials is not None:
            shown["potentials"] = _name_potentials(self.potentials)
        if self.kind == "plain":
            del shown["feature_end"]
        return shown

    @field_validator(*SETTINGS)
    @classmethod
    def _parse_setting(cls, given: Any, info: ValidationInfo) -> Any:
        name = str(info.field_name)
        setting = parse_setting(given, SETTINGS[name])
        always_axis = name in ("sigma", "length") and not isinstance(setting, tuple | Draw)
        return (setting,) if always_axis else setting

    @field_validator("zeeman")
    @classmethod
    def _parse_zeeman(cls, given: Any) -> tuple[float, ...]:
        return parse_axis(given, ZEEMAN)

    @field_validator("outputs")
    @classmethod
    def _parse_outputs(cls, given: Any) -> tuple[str, ...]:
        if isinstance(given, list | tuple) and not given:
            return ()
        names = parse_axis(
            given, Quantity("", names=("splitting", "visibility", *OPTIONAL_OUTPUTS))
        )
        return tuple(name for name in OPTIONAL_OUTPUTS if name in names)

    @field_validator("pairing_profile")
    @classmethod
    def _parse_profile(cls, given: Any) -> tuple[float, ...]:
        factors = given.split(",") if isinstance(given, str) else given
        return parse_values(factors, Quantity("factor", sign="non-negative"))

    @field_validator("potentials")
    @classmethod
    def _load_potentials(cls, given: Any) -> np.ndarray:
        return load_potentials(given)

    @field_validator("seed", "realizations", mode="before")
    @classmethod
    def _refuse_booleans(cls, given: Any) -> Any:
        if isinstance(given, bool):
            raise ValueError(f"must be a whole number, not {given}")
        return given

    def _simulated_lengths(self) -> Any:
        """Return the length axis rounded to whole sites, where one spacing decides those."""
        if isinstance(self.length, Draw) or isinstance(self.spacing, tuple | Draw):
            return self.length
        typed: dict[float, float] = {}
        for length in self.length:
            (simulated,) = parse_values(Nanowire(length, spacing=self.spacing).length, ZEEMAN)
            if simulated in typed:
                raise InputError(
                    f"length has {typed[simulated]:g} and {length:g}, which are the same wire at a "
                    f"spacing of {self.spacing:g} nm; the values of an axis must differ"
                )
            typed[simulated] = length
        return tuple(typed)

    def _check_features(self) -> None:
        for feature, names in FEATURES.items():
            used = any(feature in kind for kind in possible_values(self.kind))
            for name in names:
                if used and getattr(self, name) is None:
                    raise InputError(f"kind has {feature} wires, so {name} must be set")
                if not used and getattr(self, name) is not None:
                    raise InputError(f'{name} is set, but no wire has it; set kind = "{feature}"')

    def _check_potentials(self) -> None:
        if self.potentials is None:
            return
        count, sites = self.potentials.shape
        if 1 < count < self.realizations:
            raise InputError(
                f"realizations is {self.realizations}, but there are only {count} potentials"
            )
        for length in self.bounds("length"):
            for spacing in self.bounds("spacing"):
                if (found := Nanowire(length, spacing=spacing).sites) != sites:
                    raise InputError(
                        f"potentials holds {count} × {sites} values (potentials × sites), but a "
                        f"wire of {length:g} µm has {found} sites; if the table is right, set "
                        f"length = {sites * spacing / 1000:g} and one spacing"
                    )


def read_toml(path: Path) -> dict[str, Any]:
    """Return a TOML file's settings, with a file of potentials taken as lying beside it."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, as a TOML file must be") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Numbers take a decimal point, and names and "
            'ranges take quotes, as in sigma = "0.1:6:60"'
        ) from error
    settings = {key.lower(): value for key, value in table.items()}
    if len(settings) < len(table):
        raise InputError(f"{path} gives a setting twice, in different letter case")
    if isinstance(settings.get("potentials"), str):
        settings["potentials"] = path.parent / Path(settings["potentials"]).expanduser()
    return settings


def _plain(value: Any) -> Any:
    if isinstance(value, Draw):
        return value.to_dict()
    return list(value) if isinstance(value, tuple) else value


def _name_potentials(potentials: np.ndarray) -> str:
    count, sites = potentials.shape
    return f"{count} of {sites} sites (SHA-256 {fingerprint(potentials)['sha256'][:8]})"


def _contrast(mine: Any, theirs: Any) -> tuple[str, str]:
    here, there = (
        _name_potentials(value) if isinstance(value, np.ndarray) else describe(value)
        for value in (mine, theirs)
    )
    if here != there:
        return here, there
    if isinstance(mine, tuple) and isinstance(theirs, tuple):
        index = next(i for i, (a, b) in enumerate(zip(mine, theirs, strict=True)) if a != b)
        return f"{mine[index]} at position {index}", str(theirs[index])
    return (
        (f"an axis of {here}", there) if isinstance(mine, tuple) else (here, f"an axis of {there}")
    )


def _explain(problem: Any) -> str:
    name = problem["loc"][0]
    if problem["type"] == "value_error":
        return f"{name} {problem['ctx']['error']}"
    if problem["type"] != "extra_forbidden":
        return f"{name} is {problem['input']!r}, but {problem['msg'].lower()}"
    known = ["preset", *SweepConfig.model_fields]
    if isinstance(problem["input"], dict) and name in ("sweep", "grid", "wire", "leads", "device"):
        return f"[{name}] is not a setting; the file has no sections, only {', '.join(known)}"
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"the settings are {', '.join(known)}"
    return f"{name} is not a setting; {hint}"
