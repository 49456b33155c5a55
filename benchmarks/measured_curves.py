"""The figures on curves in docs/measured-accuracy.md: the shipped classifier on unseen wires.

Run as `python benchmarks/measured_curves.py [FOLDER]`. The sweeps are kept in FOLDER.
"""

import sys
from pathlib import Path

import numpy as np

from majofast import Leads, visibility
from majofast.inference.answer import CONFIDENT
from majofast.inference.classifier import PRETRAINED, Classifier
from majofast.inference.examples import bulk_labelled
from majofast.inference.instrument import blur, misjudge_g_factor
from majofast.inference.scores import calibration_error, classify_rows, reliability, score, share
from majofast.inference.verdict import classify
from majofast.inference.zero_modes import widest
from majofast.learn import Wires
from majofast.report.verdict import reliability_figure
from majofast.sweep import SweepConfig, SweepFile, run_sweep

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "results/measured")
NOISE, FLOOR = 0.002, 0.005
MODEL = Classifier.pretrained()
PAPER = {"sigma": {"uniform": [0.1, 6]}, "length": {"uniform": [0.6, 15]}}
DOT, SMOOTH = ("dot_length", "dot_depth"), ("smooth_height", "smooth_width")
UNUSED = {"dot": SMOOTH, "smooth": DOT, "plain": (*DOT, *SMOOTH, "feature_end")}


class Trial:
    """A sweep of the training ranges, or of the paper's, as measured and classified."""

    def __init__(self, name, seed, wires, *, paper=False, noise=NOISE, floor=FLOOR, **changes):
        changes = {"seed": seed, "realizations": wires, "zeeman": "0:2:64"} | changes
        if paper:
            config = SweepConfig(**PAPER | changes)
        else:
            config = SweepConfig.from_toml(PRETRAINED / "training.toml", **changes)
        run_sweep(config, FOLDER / f"{name}.h5", progress=False)
        self.sweep = SweepFile(FOLDER / f"{name}.h5")
        self.wires = bulk_labelled(Wires.from_sweep(self.sweep.path))
        self.truth = self.wires.read("visibility") < 0
        self.unresolved = self.wires.read("splitting") < FLOOR
        random = np.random.default_rng(seed)
        self.zeeman = misjudge_g_factor(np.tile(self.wires.zeeman, (wires, 1)), random)
        self.energy = blur(self.wires.read("splitting"), noise, floor, random)
        self.answers = classify_rows(MODEL, self.zeeman, self.energy, self.wires.length)
        self.verdicts = np.array([answer.verdict for answer in self.answers])
        self.p = np.full(self.truth.shape, np.nan)
        for row, answer in zip(self.p, self.answers, strict=True):
            if answer.p_topological is not None:
                row[: len(answer.zeeman)] = answer.p_topological
        self.answered = np.isfinite(self.p)
        critical = [clean_critical_field(self.sweep, row) for row in range(wires)]
        self.above = self.wires.zeeman > np.array(critical)[:, None]

    def report(self, title, rows=None):
        rows = np.arange(len(self.p)) if rows is None else np.flatnonzero(rows)
        found = score([self.answers[i] for i in rows], self.truth[rows], self.wires.sigma[rows])
        above = (self.above & self.answered)[rows]
        p, truth, rule = self.p[rows], self.truth[rows], self.unresolved[rows]
        print(
            f"| {title} | {len(rows)} | {found['refused']:.1%} | {found['calibration_error']:.3f} "
            f"| {calibration_error(p[above], truth[above]):.3f} | {found['sigma_coverage']:.1%} "
            f"| {found['sigma_rmse']:.2f} | {found['precision']:.1%} "
            f"| {share(p[truth] > CONFIDENT):.1%} | {share(truth[rule]):.1%} "
            f"| {share(rule[truth]):.1%} |",
            flush=True,
        )
        return found


def clean_critical_field(sweep, row):
    """Where Vz² = μ² + Δ(Vz)² for the bulk of a row."""
    mu, delta = sweep.values("mu", row), sweep.values("delta", row)
    closing = np.inf if sweep.config.closing_field is None else sweep.values("closing_field", row)
    return np.hypot(mu, delta) / np.hypot(1, delta / closing)


def accuracy(main):
    print(
        "| Wires | Count | Refused | Calibration | above Vc | Coverage | σ RMSE | Precision ",
        end="",
    )
    print("| Found | Rule: precision | Rule: found |")
    curves = {"all fields": main.report("All")}
    kind = main.sweep.values("kind", main.sweep.finished)
    for name in ("plain", "dot", "smooth"):
        main.report(name, kind == name)
    length, sigma = main.wires.length, main.wires.sigma
    main.report("σ ≤ 1", sigma <= 1)
    main.report("σ > 3", sigma > 3)
    main.report("L ≤ 3", length <= 3)
    main.report("L > 3", length > 3)
    Trial("paper", 7003, 1500, paper=True).report("The paper's wires")
    Trial("sharp", 7004, 1000, noise=0, floor=0).report("No noise or floor")
    Trial("coarse", 7005, 1000, noise=0.005, floor=0.02, zeeman="0:1.5:32").report("Coarse")

    print(
        "\n| Verdict | Share | Has a topological field | Widest zero mode is mostly topological |"
    )
    for verdict in ("zero-mode", "crossover", "trivial"):
        rows = np.flatnonzero(main.verdicts == verdict)
        right = []
        for row in rows if verdict == "zero-mode" else []:
            low, high = widest(main.answers[row].zero_modes)
            inside = (main.zeeman[row] >= low) & (main.zeeman[row] <= high)
            right.append(main.truth[row, inside].mean() > 0.5)
        print(
            f"| {verdict} | {len(rows) / len(main.p):.1%} "
            f"| {share(main.truth[rows].any(axis=1)):.1%} | {share(right):.1%} |"
        )
    above = main.above & main.answered
    curves["above the clean critical field"] = {
        "reliability": reliability(main.p[above], main.truth[above])
    }
    reliability_figure(curves).savefig(FOLDER / "measured-reliability.png", dpi=90)


def trivial_zero_modes():
    print(
        "\n| Wires | Trivial zero-mode fields | p > 0.9 | p > 0.5 "
        "| Wires cut | zero-mode | crossover |"
    )
    for seed, (kind, unused) in enumerate(UNUSED.items(), 7010):
        for name, sigma in (("any", [0, 6]), ("weak", [0, 1])):
            changes = {"kind": kind, "sigma": {"uniform": sigma}, **dict.fromkeys(unused)}
            trial = Trial(f"{kind}-{name}", seed, 1500, **changes)
            mimic = trial.unresolved & ~trial.truth
            # Stop each sweep before its wire turns topological, and keep those that by then
            # have shown a zero mode at four fields: what would tempt an experimentalist.
            verdicts = []
            for row, truth in enumerate(trial.truth):
                end = np.argmax(np.r_[truth, True])
                if end >= 20 and mimic[row, :end].sum() >= 4:
                    curve = trial.zeeman[row, :end], trial.energy[row, :end]
                    verdicts.append(classify(curve, trial.wires.length[row]).verdict)
            p, verdicts = trial.p[mimic & trial.answered], np.array(verdicts)
            print(
                f"| {kind}, σ ≤ {sigma[1]} | {len(p)} | {share(p > CONFIDENT):.1%} "
                f"| {share(p > 0.5):.1%} | {len(verdicts)} "
                f"| {share(verdicts == 'zero-mode'):.1%} "
                f"| {share(verdicts == 'crossover'):.1%} |",
                flush=True,
            )


def lead_dependence(main):
    others = {
        "leads at 25 meV": Leads(mu=25),
        "and 15 meV barrier, 1 site": Leads(mu=25, barrier_sites=1, barrier_height=15),
        "and 20 meV barrier, 3 sites": Leads(mu=25, barrier_sites=3, barrier_height=20),
    }
    print(f"\n| Length | Wires | {' | '.join(others)} |")
    plain = main.sweep.values("kind", main.sweep.finished) == "plain"
    for low, high in ((0.6, 1.5), (1.5, 3), (3, 6), (6, 15)):
        rows = np.flatnonzero(plain & (main.wires.length >= low) & (main.wires.length < high))[:300]
        flips = []
        for row in rows:
            wire, _, potential = main.sweep.device(row)
            fields = main.wires.zeeman[main.above[row]]
            signs = [
                visibility(wire, fields, potential, leads=leads) < 0
                for leads in (Leads(), *others.values())
            ]
            flips.append(np.array(signs[1:]) != signs[0])
        shares = " | ".join(f"{value:.1%}" for value in np.hstack(flips).mean(axis=1))
        print(f"| {low} to {high} | {len(rows)} | {shares} |", flush=True)


def outside(main, count=400):
    random = np.random.default_rng(7020)
    zeeman, true, length = (
        main.zeeman[:count],
        main.wires.read("splitting")[:count],
        main.wires.length,
    )

    def between(low, high):
        return random.uniform(low, high, (count, 1))

    height = between(0.12, 0.35)
    curves = {
        "Energy ×1000": (zeeman, 1000 * true),
        "Energy ÷1000": (zeeman, true / 1000),
        "Field ×10": (10 * zeeman, true),
        "Field ÷10": (zeeman / 10, true),
        "g-factor ×2": (2 * zeeman, true),
        "g-factor ÷2": (zeeman / 2, true),
        "g-factor ÷4": (zeeman / 4, true),
        "White noise": (zeeman, height * random.random(true.shape)),
        "Flat line": (zeeman, between(0, 0.35) + 0 * true),
        "Reversed": (zeeman, true[:, ::-1]),
        "Random walk": (zeeman, np.abs(height + np.cumsum(random.normal(0, 0.015, true.shape), 1))),
        "Cosine": (zeeman, height * np.abs(np.cos(between(2, 15) * zeeman))),
        "Step to zero": (zeeman, height * (zeeman < between(0.3, 1.5))),
        "Sawtooth": (zeeman, height * (1 - zeeman * between(1, 4) % 1)),
    }
    verdicts = {}
    for name, (fields, levels) in curves.items():
        scale = 1 / 1000 if name == "Energy ÷1000" else 1
        levels = blur(levels, NOISE * scale, FLOOR * scale, random)
        verdicts[name] = [a.verdict for a in classify_rows(MODEL, fields, levels, length[:count])]
    for seed, gap in enumerate(([0.5, 1.0], [0.03, 0.07]), 7021):
        trial = Trial(f"gap-{gap[0]}", seed, count, delta={"uniform": gap})
        verdicts[f"Wires with Δ from {gap[0]} to {gap[1]} meV"] = trial.verdicts
    print("\n| Curves | Refused | Called zero-mode |")
    for name, found in verdicts.items():
        found = np.array(found)
        print(
            f"| {name} | {share(found == 'outside-model'):.1%} "
            f"| {share(found == 'zero-mode'):.1%} |"
        )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    unseen = Trial("unseen", 7002, 5000)
    accuracy(unseen)
    trivial_zero_modes()
    lead_dependence(unseen)
    outside(unseen)
