#!/bin/bash
#SBATCH --job-name=majofast
#SBATCH --ntasks=256
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=600M
#SBATCH --time=00:30:00
#SBATCH --requeue
#SBATCH --output=majofast-%j.log
#SBATCH --open-mode=append

# A hundred times the paper's grid: 15 million wires, 92 GB. At the time limit it saves and stops.
# A requeued or resubmitted job resumes; `sbatch --dependency=singleton` queues one to follow this.

# Load the MPI library that mpi4py is to use, and the environment that holds majofast:
# module load mpich
# source ~/majofast-env/bin/activate

# pmi2 suits MPICH and pmix Open MPI; `srun --mpi=list` shows what the cluster has.
srun --mpi=pmi2 python -m majofast.sweep --realizations 10000 -o "${SCRATCH:-.}/sweep.h5"
