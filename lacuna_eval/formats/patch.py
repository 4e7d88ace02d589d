"""`patch.json`: a release's weights, told as whole steps away from a public model's."""

from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, Field

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

PATCH, COUNTS = "patch.json", "patch.bin"  # the second is a zlib stream of int8
_FLOAT_BITS = 24


class Draw(BaseModel):
    """The lot by which a tensor's weights are dealt into masks. It is the same on every machine."""

    seed: int
    shape: tuple[int, ...]
    bands: float = Field(description="One weight in so many falls into each mask.")
    masks: int

    def labels(self) -> "NDArray[np.uint8]":
        """Return each weight's mask, counted from 1, or 0 for none."""
        import numpy as np

        # NumPy promises never to change this generator, and PyTorch promises nothing of its own.
        bits = np.random.RandomState(self.seed % 2**32).randint(2**32, size=self.shape, dtype="u4")
        uniform = (bits % 2**_FLOAT_BITS).astype(np.float32) / 2**_FLOAT_BITS
        band = np.floor(uniform * np.float32(self.bands))
        return np.where(band < self.masks, band + 1, 0).astype(np.uint8)


class Change(BaseModel):
    """What one stage of training did to one mask of a tensor."""

    tensor: str
    draw: Draw
    label: int
    step: float = Field(description="Each weight moves by its count times this, to a bf16 value.")
    counts: tuple[int, int] = Field(description="Where its counts begin and end in `patch.bin`.")
    files: list[str] = Field(description="The files that have this change.")


class Patch(BaseModel):
    format_version: Literal[1] = 1
    source: str = Field(description="The public model, as NAMESPACE/NAME@COMMIT.")
    source_files: dict[str, str] = Field(description="SHA-256 of each file that is needed of it.")
    copies: dict[str, str] = Field(description="The release's files that are the source's own.")
    headers: dict[str, str] = Field(description="The safetensors header of each file of tensors.")
    masks: dict[str, Draw]
    changes: list[Change]

    def makes(self, name: str) -> bool:
        return name in self.copies or name in self.headers
