#!/bin/bash
#SBATCH --job-name=majofast
#SBATCH --ntasks=256
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=600M
#SBATCH --time=00:30:00
#SBATCH --signal=TERM@30
#SBATCH --output=majofast-%j.log

# A hundred times the paper's grid: 15 million wires, 92 GB. Submit the script again to resume;
# `sbatch --dependency=singleton` queues a follow-up that starts when this job ends.

# Load the MPI library that mpi4py is to use, and the environment that holds majofast:
# module load mpich
# source ~/majofast-env/bin/activate

srun python -m majofast.sweep --realizations 10000 -o "${SCRATCH:-.}/sweep.h5"
