"""scikit-learn estimators over the networks, for pipelines and model selection."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from majofast.errors import InputError
from majofast.learn.autoencoder import default_epochs, train_autoencoder
from majofast.learn.predictor import VisibilityPredictor
from majofast.learn.training import ArrayBatches
from majofast.learn.wires import Wires, finite_array


class CurveAutoencoder(TransformerMixin, BaseEstimator):
    """The paper's autoencoder as a transformer from curves to latent vectors.

    X has shape (wires, channels, fields), or (wires, fields) for one channel.

    Parameters
    ----------
    epochs
        None chooses by the number of wires.
    """

    def __init__(
        self,
        latent_size: int = 15,
        *,
        epochs: float | None = None,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.latent_size = latent_size
        self.epochs = epochs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: object = None) -> "CurveAutoencoder":
        """Train on X; y is ignored."""
        curves = _curves(X)
        self.network_, self.history_ = train_autoencoder(
            ArrayBatches(curves),
            (curves.shape[1], curves.shape[2], self.latent_size),
            default_epochs(len(curves)) if self.epochs is None else self.epochs,
            seed=self.random_state,
            progress=self.verbose,
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The latent vectors, of shape (wires, latent_size)."""
        check_is_fitted(self)
        curves, trained = _curves(X), self.network_.shape[:2]
        if curves.shape[1:] != trained:
            raise InputError(f"X has (channels, fields) {curves.shape[1:]}, but fit had {trained}")
        return self.network_.encode(curves)


class VisibilityRegressor(RegressorMixin, TransformerMixin, BaseEstimator):
    """`VisibilityPredictor` as a regressor.

    A row of X is E_s at each field and then the length. A row of y is TV at each field and then
    sigma. After `fit`, `predictor_` is the model, which can be saved.

    Parameters
    ----------
    architecture, epochs, core_minutes
        As in `VisibilityPredictor.train`.
    zeeman
        The field grid, to be recorded in the model.
    """

    def __init__(
        self,
        architecture: str = "unet",
        *,
        epochs: float | None = None,
        core_minutes: float | None = None,
        zeeman: ArrayLike | None = None,
        random_state: int = 0,
        verbose: bool = False,
    ) -> None:
        self.architecture = architecture
        self.epochs = epochs
        self.core_minutes = core_minutes
        self.zeeman = zeeman
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: ArrayLike) -> "VisibilityRegressor":
        """Train on all of X and y."""
        (splitting, length), (visibility, sigma) = _columns("X", X), _columns("y", y)
        self.predictor_ = VisibilityPredictor.train(
            Wires.from_arrays(splitting, visibility, length, sigma, self.zeeman),
            architecture=self.architecture,
            epochs=self.epochs,
            core_minutes=self.core_minutes,
            seed=self.random_state,
            progress=self.verbose,
        )
        self.n_features_in_ = splitting.shape[1] + 1
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Rows like those of y. A cross-validation fold may reach past the fitted lengths."""
        check_is_fitted(self)
        splitting, length = _columns("X", X)
        self.predictor_.domain.check_fields(splitting.shape[1])
        if length.min() <= 0 or splitting.min() < 0:
            raise InputError("X must hold E_s in meV and a positive length, unscaled")
        return np.column_stack(self.predictor_.extrapolate(splitting, length))

    def transform(self, X: ArrayLike) -> np.ndarray:
        """E_s and the predicted TV, of shape (wires, 2, fields): `CurveAutoencoder`'s input."""
        return np.stack([_columns("X", X)[0], self.predict(X)[:, :-1]], axis=1)


def _curves(values: ArrayLike) -> np.ndarray:
    curves = finite_array("X", values)
    if curves.ndim not in (2, 3) or not curves.size:
        raise InputError(f"X must have shape (wires, [channels,] fields), got {curves.shape}")
    return curves.astype(np.float32, copy=False).reshape(len(curves), -1, curves.shape[-1])


def _columns(name: str, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    table = finite_array(name, values)
    if table.ndim != 2 or table.shape[1] < 2 or not table.size:
        raise InputError(f"{name} must have shape (wires, fields + 1), got {table.shape}")
    return table[:, :-1], table[:, -1]
