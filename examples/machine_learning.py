"""Predict the topological visibility with the shipped model, then learn from a new sweep."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from torch.utils.data import DataLoader

import majofast as mf
from majofast.learn import CurveAutoencoder, SweepDataset, VisibilityPredictor, Wires

predictor = VisibilityPredictor.pretrained()
zeeman = np.linspace(0, 2, 512)
wire = mf.Nanowire(length=6.0)
potential = mf.gaussian_disorder(wire, sigma=1.0, seed=7)
splitting = mf.splitting(wire, zeeman, potential)
prediction = predictor.predict(splitting, wire.length, zeeman=zeeman, wire=wire)
error = prediction.visibility - mf.visibility(wire, zeeman, potential)
print(
    f"sigma is 1 meV, predicted {prediction.sigma:.2f}; RMSE of TV {np.mean(error**2) ** 0.5:.3f}"
)

config = mf.SweepConfig(sigma=[0.5, 5], length=[3, 6], zeeman="0:2:64", realizations=50)
mf.run_sweep(config, "small.h5", progress=False)

wires = Wires.from_sweep("small.h5")
pipeline = make_pipeline(CurveAutoencoder(latent_size=5, epochs=10), KMeans(2, random_state=0))
labels = pipeline.fit_predict(wires.curves())
for label in (0, 1):
    members = wires[labels == label]
    print(f"cluster {label}: {len(members)} wires, mean sigma {members.sigma.mean():.2f} meV")

batch = next(iter(DataLoader(SweepDataset("small.h5"), batch_size=32, shuffle=True)))
print("a batch for torch:", {name: tuple(tensor.shape) for name, tensor in batch.items()})
