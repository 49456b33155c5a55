"""Every import path that the user docs show, or that a release's docs showed, keeps working."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Never remove a name. Add those of each release.
RELEASED = {
    "majofast": """
        InputError Leads Nanowire SweepConfig conductance eigenstates end_dot fermion_parity
        gaussian_disorder hamiltonian instruction_set instruction_sets open_sweep parameter_map
        run_sweep shape_pairing smooth_potential spectrum splitting to_gap_protocol to_kwant
        visibility SweepConfig.from_toml""",
    "majofast.chains": "Kitaev SSH",
    "majofast.learn": """
        CurveAutoencoder PhaseModel SweepDataset VisibilityPredictor VisibilityRegressor Wires
        evaluate find_phases""",
    "majofast.learn.scan": "ScanSettings analyze_scan speed_peaks",
    "majofast.measured": "EXAMPLES Layout classify extract_level inspect_maps read_curve read_maps",
    "majofast.report.style": "PHASE_COLORS",
    "majofast.studies.cluster": "cluster_sweep",
    "majofast.studies.run": "run_study",
    "majofast.studies.train": "train_on_sweep",
    "majofast.studies.train_classifier": "train_classifier",
    "majofast.sweep": "SweepFile SweepFile.disorder_ids",
}


def shown():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py")]
    text = "\n".join(page.read_text() for page in pages)
    for module, names in re.findall(r"from (majofast[\w.]*) import (\([^)]*|.*)", text):
        yield from (f"{module}.{name}" for name in re.findall(r"\w+", names.split("#")[0]))
    yield from (f"majofast{rest}" for rest in re.findall(r"(?:\bmf|`majofast)((?:\.\w+)+)", text))


PINNED = {f"{module}.{name}" for module, names in RELEASED.items() for name in names.split()}


@pytest.mark.parametrize("path", sorted(PINNED | set(shown())))
def test_import_path(path):
    assert pkgutil.resolve_name(path) is not None
