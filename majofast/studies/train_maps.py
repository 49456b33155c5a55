"""From a device's settings, through its world of sweeps, to a model for conductance maps."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from majofast.errors import InputError
from majofast.inference.maps.fitting import fit_map_classifier
from majofast.inference.maps.model import MapClassifier
from majofast.inference.maps.simulated import World
from majofast.inference.maps.world import world_of
from majofast.learn.training import TrainingSchedule
from majofast.report.map_verdict import map_training_report
from majofast.studies.folder import ResultFolder, result_folder
from majofast.studies.map_devices import load_devices, simulate_devices
from majofast.support.checks import instance
from majofast.support.files import PathLike, user_path
from majofast.support.plain import jsonable
from majofast.sweep import SweepConfig
from majofast.sweep.plan import check_new
from majofast.sweep.status import shown_settings
from majofast.sweep.world import join

DEFAULT_EPOCHS = 4
FEWEST_DEVICES, MOST_DEVICES = 100, 250_000
KIND = MapClassifier.KIND
DEVICES = "map-devices"


def train_map_classifier(
    device: SweepConfig | Mapping[str, SweepConfig],
    folder: PathLike,
    *,
    epochs: float | None = None,
    core_minutes: float | None = None,
    from_scratch: bool = False,
    threads: int | None = None,
    overwrite: bool = False,
    overwrite_sweep: bool = False,
) -> dict[str, Any]:
    """Do what `majofast run --only maps` does, and return the model's summary.

    It simulates the device with random profiles, and goes on training the shipped model on them
    and on those that fool it. Call it again to resume. Under MPI all ranks share the simulations,
    and rank 0 learns.

    Parameters
    ----------
    device
        The ranges of the device's settings, or several such by name. The first one's seed also
        seeds the training.
    epochs, core_minutes
        The training's budget.
    from_scratch
        Start from random weights, which needs tens of thousands of devices.
    overwrite, overwrite_sweep
        Replace a model, or the simulated devices too, if they were made with other settings.
    """
    named = device if isinstance(device, Mapping) else {"device": device}
    folder, overwrite = user_path(folder, "folder"), overwrite or overwrite_sweep
    epochs = DEFAULT_EPOCHS if epochs is None and core_minutes is None else epochs
    TrainingSchedule(epochs, core_minutes)  # A bad budget should fail before the simulations.
    configs = [instance("device", config, SweepConfig) for config in named.values()]
    world = World([part for config in configs for part in world_of(config)])
    _check(world)
    budget: dict[str, Any] = {"epochs": epochs, "core_minutes": core_minutes}
    settings = {"analysis": KIND, **budget, "from_scratch": from_scratch}
    first, *others = configs
    settings |= {"sweep": first.to_dict(), "others": list(map(shown_settings, others))}
    with join() as job, ExitStack() as stack:
        claimed: list[ResultFolder] = []

        def claim() -> bool:
            place = result_folder(folder / KIND, settings, overwrite=overwrite, model=KIND)
            claimed.append(stack.enter_context(place))
            return claimed[0].finished

        def learn() -> dict[str, Any]:
            if not claimed[0].finished:
                out = claimed[0]
                model = fit_map_classifier(
                    world,
                    load_devices(world, folder / DEVICES),
                    **budget,
                    start=None if from_scratch else MapClassifier.pretrained(),
                    seed=first.seed,
                    threads=threads,
                    checkpoint=out.checkpoint,
                    origin={"devices": {k: shown_settings(v) for k, v in named.items()}},
                )
                summary = jsonable(model.origin)
                out.finish(map_training_report(summary), summary, model=model)
            return claimed[0].summary()

        if not job.from_root(claim):
            simulate_devices(world, folder / DEVICES, job, threads, overwrite_sweep)
        return job.from_root(learn)


def _check(world: World) -> None:
    if not FEWEST_DEVICES <= (wires := sum(grid.rows for grid in world.grids)) <= MOST_DEVICES:
        raise InputError(
            f"a model for maps trains on {FEWEST_DEVICES} to {MOST_DEVICES:,} devices, and these "
            f"settings give {wires:,}. Change realizations; 10,000 make a good model."
        )
    for part, grid in zip(world.parts, world.grids, strict=True):
        try:
            check_new(grid.config)
        except InputError as error:
            raise InputError(f"in the simulations of {part.name} wires, ", error) from None
