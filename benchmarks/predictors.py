"""Test errors of saved predictors on a sweep that they never saw, beside the neighbour baseline.

python benchmarks/predictors.py TRAINING.h5 UNSEEN.h5 MODEL_DIR... [--clusters DIR]
"""

import argparse

import numpy as np

from majofast.learn import PhaseModel, VisibilityPredictor, Wires, evaluate, evaluate_neighbors
from majofast.learn.phases import chain_confusion


def row(name: str, minutes: str, errors, weak_only: bool) -> str:
    cells = [name, minutes]
    for scores in (None if weak_only else errors.scores(), errors.scores(sigma_max=1)):
        for key in ("visibility", "sigma"):
            cells.append(
                f"{scores[key + '_rmse']:.3f} ({scores[key + '_r2']:.3f})" if scores else ""
            )
    return f"| {' | '.join(cells)} |"


def standard_errors(errors) -> str:
    """Of the RMSEs, from the scatter between wires."""
    weak = errors.wires.sigma <= 1
    squares = [errors.visibility_error, (errors.predicted_sigma - errors.wires.sigma) ** 2]
    squares += [square[weak] for square in squares]
    return ", ".join(f"{s.std() / (2 * np.sqrt(s.sum())):.4f}" for s in squares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training")
    parser.add_argument("unseen")
    parser.add_argument("models", nargs="+")
    parser.add_argument("--clusters", help="output of `majofast cluster`, to test the chain")
    arguments = parser.parse_args()
    training, unseen = Wires.from_sweep(arguments.training), Wires.from_sweep(arguments.unseen)
    if training.settings["seed"] == unseen.settings["seed"]:
        parser.error("the two sweeps must have different seeds")

    print(f"{len(unseen)} wires, TV variance {unseen.read('visibility').var():.3f}")
    print("| model | core-minutes, epochs | TV | sigma | TV, weak | sigma, weak |")
    for folder in arguments.models:
        predictor = VisibilityPredictor.load(folder)
        wires = unseen.within(*predictor.domain.sigma)
        effort = "{:.1f}, {:.2g}".format(
            predictor.training["core_seconds"] / 60, predictor.training["epochs"]
        )
        errors = evaluate(predictor, wires)
        print(row(folder, effort, errors, wires.sigma.max() <= 1))
        print(f"  standard errors: {standard_errors(errors)}")
        if arguments.clusters:
            model = PhaseModel.load(arguments.clusters)
            for k, counts in chain_confusion(predictor, model, wires).items():
                rows = zip(model.names[k], np.diag(counts), counts.sum(axis=1), strict=True)
                by_name = ", ".join(f"{name} {same / n:.1%}" for name, same, n in rows if n)
                print(f"  chain, k = {k}: {np.trace(counts) / counts.sum():.1%} ({by_name})")
    print(row("10 nearest", "", evaluate_neighbors(training.split().training, unseen), False))


if __name__ == "__main__":
    main()
