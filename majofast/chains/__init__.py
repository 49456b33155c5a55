"""The Kitaev and SSH chains, and the entanglement of a block of sites with the rest."""

from majofast.chains.models import INPUT_TYPES, MAX_BLOCK, SSH, Chain, Kitaev

__all__ = ["INPUT_TYPES", "MAX_BLOCK", "SSH", "Chain", "Kitaev"]
