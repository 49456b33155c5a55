"""Train the model for maps that ships with the package.

Run as `python remake/map_model.py [FOLDER]`, and again to resume. It simulates and trains in
FOLDER, from random weights, and then replaces the model in the package.
"""

import sys
from pathlib import Path

from majofast.inference.maps.model import PRETRAINED, MapClassifier
from majofast.inference.maps.shipped import devices
from majofast.studies.train_maps import train_map_classifier

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "results/maps")
train_map_classifier(devices(seed=1), folder, epochs=20, from_scratch=True)
MapClassifier.load(folder).save(PRETRAINED)
