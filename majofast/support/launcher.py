"""What an MPI launcher has told this process through the environment. Loads no MPI library."""

import os
from typing import NamedTuple

# The first match wins: inside a SLURM job, mpirun's own variables describe the ranks.
_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)


class Launch(NamedTuple):
    """This process's place in a launch, and the variable that showed it. `size` may be unknown."""

    rank: int
    size: int | None
    variable: str


def launch() -> Launch | None:
    """Return how this process was launched, or None if it is alone."""
    for rank, size in _VARIABLES:
        if os.environ.get(rank, "").isdigit() and os.environ.get(size, "").isdigit():
            found = Launch(int(os.environ[rank]), int(os.environ[size]), size)
            return None if found.size == 1 else found
    for rank in ("PMIX_RANK", "PMI_ID", "PALS_RANKID"):
        if os.environ.get(rank, "").isdigit():
            return Launch(int(os.environ[rank]), None, rank)
    return None
