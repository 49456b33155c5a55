# An environment whose h5py has the mpio driver, so that every rank of a sweep writes:
#   micromamba create -f environment.yml && micromamba activate majofast && pip install .
# conda and mamba take the same file. docs/clusters.md covers a cluster's own MPI.
name: majofast
channels:
  - conda-forge
dependencies:
  - python=3.11
  - mpich
  - mpi4py>=4.1
  - h5py=*=mpi_mpich_*
  - pip
