"""Train the predictor that ships with the package.

Run as `python remake/predictor.py [FOLDER]`. It sweeps, trains in FOLDER and then
replaces the model in the package. Run it again to resume.

With `.` as the folder, these commands then make the figures of docs/nanowire-paper.md:

    majofast run -o paper --preset paper
    majofast sweep -o unseen.h5 --seed 1 --realizations 5
    python benchmarks/predictors.py training.h5 unseen.h5 model --clusters paper/cluster
    majofast sweep -o half.h5 --realizations 200
    majofast train half.h5 -o curve/half --architecture unet-large --epochs 7
    python benchmarks/learning_curve.py training.h5 unseen.h5 curve 0.05 0.25 half
"""

import sys
from pathlib import Path

from majofast.learn.predictor import PRETRAINED, VisibilityPredictor
from majofast.studies.train import train_on_sweep
from majofast.sweep import SweepConfig, run_sweep

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "results/predictor")
folder.mkdir(parents=True, exist_ok=True)
sweep, model = folder / "training.h5", folder / "model"
run_sweep(SweepConfig(preset="paper", realizations=400), sweep)
print(train_on_sweep(sweep, model, architecture="unet-large", epochs=7)["test"])
VisibilityPredictor.load(model).save(PRETRAINED)
