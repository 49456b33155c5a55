"""The one way in which the models for curves and for maps are saved, found and loaded."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from majofast.errors import InputError
from majofast.learn.model_file import load_model, save_model, stage_folder
from majofast.support.files import PathLike

if TYPE_CHECKING:
    from torch import Tensor

Tensors = dict[str, "Tensor"]


class StoredModel(ABC):
    """A model in KIND.safetensors and KIND.json. Its `origin` records the training."""

    KIND: ClassVar[str]
    SHIPPED: ClassVar[Path]
    # Raised when the contents change. Those of an earlier one are migrated as they are loaded.
    ARCHITECTURE: ClassVar[int] = 2
    origin: Mapping[str, Any]

    @classmethod
    @cache
    def pretrained(cls) -> Self:
        """The model that ships with the package."""
        return cls.load(cls.SHIPPED)

    @classmethod
    def is_in(cls, folder: PathLike) -> bool:
        """Whether `load` would find a model, whole or damaged."""
        return any(stage_folder(folder, cls.KIND).glob(f"{cls.KIND}.*"))

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Load a saved model, or the one in the output folder of `majofast run`."""
        tensors, description = load_model(stage_folder(folder, cls.KIND), cls.KIND)
        if description["architecture"] > cls.ARCHITECTURE:
            raise InputError(f"{folder} holds a newer kind of {cls.KIND}: upgrade majofast.")
        if description["architecture"] < cls.ARCHITECTURE:
            tensors = cls._migrated(tensors, description)
        return cls._from_contents(tensors, description)

    def save(self, folder: PathLike) -> None:
        """Write the two files into `folder`."""
        tensors, description = self._contents()
        shared = {"architecture": self.ARCHITECTURE, "origin": self.origin}
        save_model(folder, self.KIND, tensors, shared | description)

    @classmethod
    @abstractmethod
    def _migrated(cls, tensors: Tensors, description: dict[str, Any]) -> Tensors:
        """The tensors of architecture 1 in today's form. It changes the `description` to match."""

    @classmethod
    @abstractmethod
    def _from_contents(cls, tensors: Tensors, description: dict[str, Any]) -> Self: ...

    @abstractmethod
    def _contents(self) -> tuple[Tensors, dict[str, Any]]: ...
