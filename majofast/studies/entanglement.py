"""The entanglement study: from a chain's scan to a report."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from majofast.chains import INPUT_TYPES, SSH, Chain, Kitaev
from majofast.errors import InputError
from majofast.learn.scan import ScanResult, ScanSettings, analyze_scan, speed_peaks
from majofast.learn.scan.samples import MIN_POINTS
from majofast.report.entanglement import ChainView, entanglement_report
from majofast.studies.folder import result_folder
from majofast.support.checks import one_of, whole_number
from majofast.support.files import PathLike

MAX_POINTS = 200_001
MAX_SITES = 100
# Entries of the encoder's input, which is held whole: 0.4 GB.
MAX_ENTRIES = 10**8
# The paper refines type III with a block of this many sites.
REFINED_SITES = 100
# The speed peak's position does not depend on the block, so a small one serves all.
SPEED_SITES = 10
# Exact data have no bumps from noise, so a slight peak counts: one close to an end of the scan.
SPEED_PROMINENCE = 0.02
SPECTRUM_POINTS = 501


@dataclass(frozen=True)
class PaperScan:
    """A chain as the paper scans it."""

    title: str
    parameter: str
    scan: tuple[float, float, int]
    window: float


MODELS = {
    "kitaev": PaperScan("Kitaev chain", "μ/2t", (-5.0, 5.0, 20_001), 0.05),
    "ssh": PaperScan("SSH chain", "v/w", (0.0, 10.0, 10_001), 0.1),
}


@dataclass(frozen=True)
class ChainScan:
    """A scan of one chain, and what the networks see of it.

    Parameters
    ----------
    model : {"kitaev", "ssh"}
    input : {"I", "II", "III"}
        See `Chain.network_input`.
    range : (start, stop, count), optional
        In μ/2t or v/w. By default, the paper's.
    delta : float, optional
        Δ/t of the Kitaev chain; 1 by default.
    sites, cnn_sites : int
        The block for the encoder, and for the CNN: by default the same, or 100 for type III.
    """

    model: str
    input: str = "I"
    range: tuple[float, float, int] | None = None
    delta: float | None = None
    sites: int = 10
    cnn_sites: int | None = None

    def __post_init__(self) -> None:
        one_of("model", self.model, list(MODELS))
        one_of("input", self.input, INPUT_TYPES)
        if self.model == "ssh" and self.delta is not None:
            raise InputError("The SSH chain has no pairing; leave out delta.")
        start, stop, count = self.range or MODELS[self.model].scan
        if not (np.isfinite([start, stop]).all() and start != stop):
            raise InputError(f"range runs from {start} to {stop}; give two different numbers.")
        whole_number("the count of range", count, MIN_POINTS, MAX_POINTS)
        for name, sites in {"sites": self.sites, "cnn_sites": self.classifier_sites}.items():
            whole_number(name, sites, 2, MAX_SITES)
            self.chain(start).majorana_correlations(sites)
        most = MAX_ENTRIES // (2 * self.sites) ** (1 if self.input == "II" else 2)
        if count > most:
            raise InputError(
                f"With sites={self.sites} the encoder holds at most {most:,} points, not "
                f"{count:,}. Shorten the range's count, or give the large block to cnn_sites."
            )

    @property
    def parameter(self) -> np.ndarray:
        """The values of μ/2t or v/w, ascending."""
        start, stop, count = self.range or MODELS[self.model].scan
        return np.linspace(min(start, stop), max(start, stop), count)

    @property
    def classifier_sites(self) -> int:
        """The block that the CNN sees."""
        if self.cnn_sites is not None:
            return self.cnn_sites
        return REFINED_SITES if self.input == "III" else self.sites

    def chain(self, parameter: ArrayLike) -> Chain:
        """The chain at these values of μ/2t or v/w."""
        if self.model == "ssh":
            return SSH(v=parameter)
        return Kitaev(mu=2 * np.asarray(parameter), delta=1.0 if self.delta is None else self.delta)

    def analyze(self, *, progress: bool = False, **options: Any) -> ScanResult:
        """Run `analyze_scan` on this scan, with the fields of `ScanSettings` as `options`."""
        parameter, model = self.parameter, MODELS[self.model]
        settings = _settings(options)
        chain = self.chain(parameter)
        # Type II folds the scan back on itself, and type III's averaging adds false peaks.
        speed = speed_peaks(
            chain.network_input("I", SPEED_SITES),
            parameter,
            prominence=settings.prominence,
            smoothing=settings.smoothing,
        )
        # The paper's window, shrunk with the scan so that it stays inside one phase.
        zoom = min(1.0, np.ptp(parameter) / (model.scan[1] - model.scan[0]))
        return analyze_scan(
            chain.network_input(self.input, self.sites, dtype=np.float32),
            parameter,
            sampler=lambda points: self.chain(points).network_input(
                self.input, self.classifier_sites, dtype=np.float32
            ),
            window=model.window * zoom,
            speed=speed,
            progress=progress,
            **options,
        )


def _settings(options: dict[str, Any]) -> ScanSettings:
    return replace(ScanSettings(prominence=SPEED_PROMINENCE), **options)


def entanglement_study(
    scan: ChainScan,
    folder: PathLike,
    *,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> dict[str, Any]:
    """Analyse `scan`, write its report into `folder`, and return the summary.

    `options` are the fields of `ScanSettings`. A folder that holds this very analysis is read
    back; one that holds another is refused, unless `overwrite`.
    """
    parameter, model = scan.parameter, MODELS[scan.model]
    settings = {
        "analysis": "entanglement",
        **asdict(scan),
        "range": [parameter[0], parameter[-1], len(parameter)],
        "cnn_sites": scan.classifier_sites,
        **asdict(_settings(options)),
    }
    with result_folder(folder, settings, overwrite=overwrite) as out:
        if out.finished:
            return out.summary()
        result = scan.analyze(progress=progress, **options)
        points = np.linspace(parameter[0], parameter[-1], SPECTRUM_POINTS)
        chain = scan.chain(points)
        view = ChainView(
            title=model.title,
            label=model.parameter,
            exact=[value for value in (-1.0, 1.0) if parameter[0] < value < parameter[-1]],
            parameter=points,
            spectrum=chain.entanglement_spectrum(scan.sites),
            entropy=chain.entanglement_entropy(scan.sites),
            seed_inputs=scan.chain(result.seeds).network_input(scan.input, scan.sites),
        )
        summary = {"parameter": model.parameter, **result.summary(), "exact": view.exact}
        arrays = {
            "parameter": result.parameter,
            "speed_parameter": result.speed.parameter,
            "speed": result.speed.speed,
            "latent_view": result.latent_view,
            "labels": result.labels,
            "probabilities": result.probabilities,
            "spectrum_parameter": view.parameter,
            "spectrum": view.spectrum,
            "entropy": view.entropy,
        }
        report = entanglement_report(result, view, settings)
        out.finish(report, summary | {"settings": settings}, arrays)
        return out.summary()
