"""Check majofast against theory. docs/validation.md shows the results."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import optimize, signal, special, stats

import majofast as mf

figure, panels = plt.subplots(2, 2, figsize=(9, 6), layout="constrained")


def check(name, theory, found, allowed):
    print(f"{name}: theory {theory:.5g}, majofast {found:.5g}")
    assert abs(found / theory - 1) < allowed


def zero_mode(wire, zeeman):
    """ξ in µm and k in 1/µm."""
    z = np.polynomial.Polynomial([0, 1])
    kinetic, rashba = 38.0998212e-6 / wire.mass, wire.alpha / 10  # meV µm², meV µm
    roots = ((kinetic * z**2 + wire.mu) ** 2 + (rashba * z + wire.delta) ** 2 - zeeman**2).roots()
    root = roots[roots.imag.argmax()]
    return 1 / abs(root.real), root.imag


# The splitting decays and oscillates
#
# In the continuum, a zero mode exp(zx) of a clean wire obeys (ħ²z²/2m + μ)² + (αz + Δ)² = Vz². Its
# complex roots are z = −1/ξ ± ik, so E_s ∝ exp(−L/ξ) |cos(kL + φ)|. The lattice of 10 nm differs
# from the continuum by a few parts in a thousand.
xi, k = zero_mode(mf.Nanowire(4.0), 1.5)
lengths = np.arange(400, 1001) / 100
levels = np.array([mf.splitting(mf.Nanowire(length), 1.5)[0] for length in lengths])
peaks, _ = signal.find_peaks(levels)

check("decay", xi, -1 / stats.linregress(lengths[peaks], np.log(levels[peaks])).slope, 0.01)
check("decay_length", xi, mf.decay_length(mf.Nanowire(4.0), 1.5)[0], 0.01)
check("period", np.pi / k, np.diff(lengths[peaks]).mean(), 0.01)

envelope = levels[peaks[0]] * np.exp(-(lengths - lengths[peaks[0]]) / xi)
panels[0, 0].semilogy(lengths, levels, lw=0.7, label="majofast")
panels[0, 0].semilogy(lengths, envelope, "k--", label="theory")
panels[0, 0].set(xlabel="length (µm)", ylabel="splitting (meV)")
panels[0, 0].legend()


# The peak is 2e²/h, and temperature lowers it
#
# Behind a barrier, a Majorana gives G = 2Γ² / (E² + Γ²) in e²/h, whatever the barrier's height. Its
# thermal average at zero bias depends only on x = Γ / 2πkT: it is 2x ψ′(½ + x), with the trigamma
# function ψ′. Γ is read off the cold peak, so the warm one has no free parameter.
wire, temperatures = mf.Nanowire(15.0), np.geomspace(0.001, 0.06, 8)  # K

for height in (40, 80):
    leads = mf.Leads(barrier_sites=2, barrier_height=height)

    def g(bias, temperature=0.0, leads=leads):
        return mf.conductance(
            wire, 1.3, bias=bias, leads=leads, temperature=temperature
        ).g_ll.item()

    width = optimize.brentq(lambda bias: g(bias) - 1, 1e-6, 0.03)
    x = width / (2 * np.pi * 0.08617333 * temperatures)
    warm = [g(0, temperature) for temperature in temperatures]

    check("cold peak", 2, g(0), 1e-6)
    for theory, found in zip(2 * x * special.polygamma(1, 0.5 + x), warm, strict=True):
        check("warm peak", theory, found, 1e-4)
    panels[0, 1].semilogx(1 / x, warm, "o", label=f"barrier of {height} meV")

x = np.geomspace(0.007, 5)
panels[0, 1].semilogx(1 / x, 2 * x * special.polygamma(1, 0.5 + x), "k--")
panels[0, 1].set(xlabel="2πkT / Γ", ylabel="zero-bias conductance (e²/h)")
panels[0, 1].legend()


# Disorder ends the phase
#
# Far above the critical field only one spin band is left, and the wire is a p-wave superconductor.
# Weak disorder slows its Majorana's decay from 1/ξ to 1/ξ − 1/2ℓ, where ℓ is the mean free path, so
# a long wire turns trivial at ℓ = ξ/2. At this field the lattice lowers the Fermi velocity by 4%,
# so take its band, 2t (1 − cos q) − μ − √(Vz² + 4s² sin² q). With the spins at its two Fermi points
# tilted by ±θ from the field, ξ = ħv_F / (Δ sin θ), and the golden rule gives ℓ = (ħv_F)² / (σ²a
# cos² θ). That is the first order in 1/kℓ, which is 2% at the transition.
def disorder(wire, sigma, count):
    return np.array([mf.gaussian_disorder(wire, sigma, realization=n) for n in range(count)])


def band(q):
    return 2 * t * (1 - np.cos(q)) - wire.mu - np.hypot(zeeman, 2 * s * np.sin(q))


wire, zeeman = mf.Nanowire(200.0, mu=0.0), 4.0
t, s, a = wire.hopping, wire.spin_orbit, wire.spacing / 1000
q = optimize.brentq(band, 0, np.pi)
velocity = a * (band(q + 1e-6) - band(q - 1e-6)) / 2e-6
theta = np.arctan(2 * s * np.sin(q) / zeeman)
xi = velocity / (wire.delta * np.sin(theta))
rate = a * np.cos(theta) ** 2 / (2 * velocity**2)  # 1/2ℓ over σ²
critical = 1 / np.sqrt(rate * xi)

sigmas = np.linspace(1.7, 2.5, 9)
trivial = [np.mean(mf.ring_invariant(wire, zeeman, disorder(wire, s, 100)) > 0) for s in sigmas]
check("critical disorder", critical, np.interp(0.5, trivial, sigmas), 0.05)

panels[1, 0].plot(sigmas, trivial, "o-")
panels[1, 0].axvline(critical, color="k", ls="--")
panels[1, 0].set(xlabel="disorder σ (meV)", ylabel="share of trivial wires")


# The splitting is log-normal
#
# Below that disorder, ln E_s tends to a normal distribution as the wire gets long: see "Probability
# distribution of Majorana end-state energies in disordered wires" (arXiv:1104.1531). Its mean falls
# by 1/ξ − 1/2ℓ per unit of length, and its variance grows by 1/2ℓ. With 2,000 wires at each length,
# the standard errors are 0.5% of the first, 5% of the second, and 0.055 for the skewness.
sigma, logarithms = 1.2, []
for length in (30.0, 130.0):
    wire = mf.Nanowire(length, mu=0.0)
    logarithms.append(np.log(mf.splitting(wire, zeeman, disorder(wire, sigma, 2000))[:, 0]))
short, long = logarithms
scattering = rate * sigma**2

check("mean", 1 / xi - scattering, (short.mean() - long.mean()) / 100, 0.03)
check("variance", scattering, (long.var() - short.var()) / 100, 0.15)
print("skewness", stats.skew(long))
assert abs(stats.skew(long)) < 0.17

_, bins, _ = panels[1, 1].hist(long, 30, density=True)
mean = short.mean() - 100 * (1 / xi - scattering)
panels[1, 1].plot(bins, stats.norm.pdf(bins, mean, np.sqrt(short.var() + 100 * scattering)), "k--")
panels[1, 1].set(xlabel="ln($E_s$ / meV) at 130 µm", ylabel="probability density")
figure.savefig("validation.png")


# Short junctions
#
# One site of height U passes the share D = 1 / (1 + (U / 2t sin k)²). Beenakker's short junction
# then has a level E = Δ √(1 − D sin²(φ/2)), and the current (eΔ²D / 2ħE) sin φ tanh(E / 2kT). For a
# small D, that is Ambegaokar and Baratoff's critical current (eΔD / 2ħ) tanh(Δ / 2kT). Both hold
# for Δ ≪ μ.
wire, kt = mf.Nanowire(120.0, mu=20.0, delta=0.05, alpha=0.0), 0.08617333 * 0.2
speed = np.sqrt(wire.mu * (4 * wire.hopping - wire.mu))  # 2t sin k
at_middle = np.arange(wire.sites) == wire.sites // 2

passed, level = 1 / 1.25, wire.delta * np.sqrt(1 - np.sin(1.0) ** 2 / 1.25)
current = mf.supercurrent(wire, 0, 0.5 * speed * at_middle, phase=2.0, temperature=0.2).item()
theory = 486.827 * wire.delta**2 * passed / (4 * level) * np.sin(2.0) * np.tanh(level / (2 * kt))
check("Beenakker", theory, current, 0.01)

largest = mf.critical_current(wire, 0, 30 * speed * at_middle, temperature=0.2)[0, 0].item()
theory = 486.827 * wire.delta / (4 * 901) * np.tanh(wire.delta / (2 * kt))
check("Ambegaokar and Baratoff", theory, largest, 0.01)


# Majoranas in a junction, in a loop and in the noise
#
# Across a weak link, two Majoranas have the energy ±E cos(φ/2), so the current of one parity has
# the period 4π. In a loop, the capacitance of each parity has the period h/e, and h/2e turns one
# into the other. Behind a barrier a Majorana reflects the share R = G / 2 as holes, so its noise is
# 4R(1 − R), with a maximum of 1.
wire = mf.Nanowire(20.0)
link = 300.0 * (np.arange(wire.sites) == wire.sites // 2)
branch = mf.supercurrent(wire, 1.3, link, phase=np.pi * np.array([0.5, 1, 3]), parity=1).values[0]
check("sin(φ/2)", np.sin(np.pi / 4), branch[0] / branch[1], 0.03)
check("4π", -1, branch[2] / branch[1], 1e-4)

even, odd = mf.quantum_capacitance(wire, 1.3, dot=mf.Dot(0.2), flux=[0.2, 1.2, 2.2]).values[0, 0].T
check("h/e", even[0], even[2], 1e-6)
check("h/2e", odd[0], even[1], 1e-4)
assert abs(even[0] / odd[0] - 1) > 0.5

tunnel = {
    "bias": np.linspace(0, 0.02, 401),
    "leads": mf.Leads(barrier_sites=2, barrier_height=40.0),
}
reflected = mf.conductance(wire, 1.3, **tunnel).g_ll / 2
noise = mf.shot_noise(wire, 1.3, **tunnel)
check("largest noise", 1, noise.max().item(), 1e-3)
assert abs(noise - 4 * reflected * (1 - reflected)).max() < 1e-3
