"""Errors on unseen wires against the length of training, up to that of the shipped predictor.

    python benchmarks/learning_curve.py TRAINING.h5 UNSEEN.h5 FOLDER EPOCHS...

Each point is a run of its own, to the end of its schedule. The models and the figure go to FOLDER.
In place of a number of epochs, name a model that is there already.
"""

import sys
from pathlib import Path

from majofast.learn import VisibilityPredictor, Wires, evaluate
from majofast.report.style import BLUE, ORANGE, new_figure


def main(sweep, unseen, folder, *budgets):
    training, validation, _ = Wires.from_sweep(sweep).split()
    models = []
    for epochs in budgets:
        if not (path := Path(folder, epochs)).exists():
            options = {"architecture": "unet-large", "epochs": float(epochs)}
            VisibilityPredictor.train(training, validation, **options).save(path)
        models.append(VisibilityPredictor.load(path))
    models.append(VisibilityPredictor.pretrained())
    errors = [evaluate(model, Wires.from_sweep(unseen)) for model in models]
    shown = [model.training["epochs"] * model.training["wires"] for model in models]
    figure, panels = new_figure(1, 2)
    labels = {"visibility_rmse": "RMSE of TV", "sigma_rmse": "RMSE of σ (meV)"}
    for panel, (key, label) in zip(panels, labels.items(), strict=True):
        for name, highest, color in (("all wires", 6, BLUE), ("σ ≤ 1 meV", 1, ORANGE)):
            values = [error.scores(highest)[key] for error in errors]
            panel.semilogx(shown, values, "o-", color=color, label=name)
            print(label, name, [round(value, 3) for value in values])
        panel.set(xlabel="wires shown in training", ylabel=label, ylim=(0, None))
    panels[0].legend()
    figure.savefig(Path(folder, "nanowire-learning-curve.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
