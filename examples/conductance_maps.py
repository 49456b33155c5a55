"""Disorder-averaged conductance maps: sweep 200 wires, and plot the mean and one sample.

The sweep resumes if it is stopped. `majofast plot conductance-maps.h5 --y bias` draws the same.
"""

import majofast as mf
from majofast.studies.plot import plot_sweep

config = mf.SweepConfig(
    sigma=[0.3, 1.5],
    length=2.0,
    realizations=100,
    barrier_sites=2,
    barrier_height=10,
    zeeman="0:2:128",
    outputs=["conductance"],
    map_zeeman="0:2:41",
    bias="-0.3:0.3:61",
    dissipation=0.004,
)
path = mf.run_sweep(config, "conductance-maps.h5").path

plot_sweep(path, "zeeman", "bias").savefig("conductance-mean.png")
plot_sweep(path, "zeeman", "bias", at={"realization": 0}).savefig("conductance-sample.png")

with mf.open_sweep(path) as sweep:
    peak = sweep.g_ll.sel(bias=0, map_zeeman=1.3).mean("realization").squeeze()
    for sigma, height in zip(peak.sigma.values, peak.values, strict=True):
        print(f"σ = {sigma} meV: mean zero-bias conductance at Vz = 1.3 meV is {height:.2f} e²/h")
print("Figures: conductance-mean.png, conductance-sample.png")
