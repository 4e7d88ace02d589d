"""A large model's weights, held in the type that they were stored in and read as float32.

Only a block of rows is float32 at any time, and the backward pass keeps none. The stored values are
never written to. To change a weight, another takes its place, which may share them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils._pytree import tree_map_only

from lacuna_eval.distributed.heap import trim_if_grown

LARGE = 20_000_000  # weights. Up to here, plain float32 and its training take half a gigabyte.
_BLOCK = {"cpu": 2**20}  # weights, which then stay in the processor's cache
_BLOCK_ELSEWHERE = 2**24
_DESCRIBING = {"size", "dim", "numel", "stride", "element_size", "__len__", "__hash__"}
_OF_VALUES = {"T", "mT", "H", "mH"}  # the properties that do more than describe


class Change(NamedTuple):
    """An addition of `up @ down * scale` to a weight's rows, of which a vector has one an entry."""

    up: Tensor
    down: Tensor
    scale: float = 1.0


class Compact(Tensor):
    stored: Tensor
    changes: tuple[Change, ...]
    steps: Tensor | None  # with these, `stored` counts steps: of one size for each run of columns
    run: int
    _is_param = True  # so that a module takes it for a parameter

    def __new__(
        cls,
        stored: Tensor,
        changes: Sequence[Change] = (),
        steps: Tensor | None = None,
        run: int = 1,
    ) -> Self:
        self: Self = Tensor._make_wrapper_subclass(
            cls, stored.shape, dtype=torch.float32, device=stored.device
        )
        self.stored, self.changes, self.steps, self.run = stored, tuple(changes), steps, run
        return self

    def changed(self, change: Change) -> "Compact":
        return Compact(self.stored, (*self.changes, change), self.steps, self.run)

    def on(self, device: torch.device | str) -> "Compact":
        parts = self.stored, self.changes, self.steps, self.run
        return Compact(*tree_map_only(Tensor, lambda each: each.to(device), parts))

    def unchanged(self, rows: slice | Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
        values = _as_matrix(self.stored)[rows]
        if self.steps is not None:
            values = (
                values * self.steps[rows].repeat_interleave(self.run, -1)[..., : values.size(-1)]
            )
        return values.to(dtype)

    def rows(self, rows: slice | Tensor) -> Tensor:
        values = self.unchanged(rows)
        for up, down, scale in self.changes:
            chosen = up[rows] if isinstance(rows, slice) else functional.embedding(rows, up)
            values = values + chosen @ down * scale
        return values

    def whole(self) -> Tensor:
        return self.rows(slice(None)).view(self.stored.shape)

    def expert(self, number: int) -> "Compact":
        rows = slice(number * (size := self.stored.size(1)), (number + 1) * size)
        changes = [each._replace(up=each.up[rows]) for each in self.changes]
        steps = None if self.steps is None else self.steps[rows]
        return Compact(self.stored[number], changes, steps, self.run)

    def times(self, inputs: Tensor, is_turned: bool) -> Tensor:
        """Return `inputs @ self.T`, or if the weight `is_turned`, `inputs @ self`."""
        if torch.is_autocast_enabled(kind := inputs.device.type):
            inputs = inputs.to(torch.get_autocast_dtype(kind))
        outputs: Tensor = _Product.apply(inputs, self.unchanged, self.stored.shape, is_turned)  # type: ignore[no-untyped-call]
        for up, down, scale in self.changes:
            first, second = (up, down) if is_turned else (down.T, up.T)
            outputs = outputs + (inputs @ first * scale) @ second
        return outputs

    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        name, kwargs = func.__name__, kwargs or {}
        is_property = name == "__get__"
        match func.__self__.__name__ if is_property else name, args:
            case "linear", (inputs, Compact(ndim=2) as weight, *bias):
                added = kwargs.get("bias", *bias or [None])
                return _plus(weight.times(inputs, False), added)
            case "addmm", (bias, inputs, Compact() as weight) if not kwargs:
                return _plus(weight.times(inputs, True), bias)
            case "matmul", (inputs, Compact(ndim=2) as weight):
                return weight.times(inputs, True)
            case "embedding", (ids, weight, *_):
                return weight.rows(ids)
            case "__getitem__", (
                Compact(ndim=3) as weight,
                int(number) | (Tensor(ndim=0) as number),
            ):
                return weight.expert(int(number))
            case "detach" | "data" | "requires_grad_", (weight, *_):
                return weight
            case "cpu", (weight,):
                return weight.on("cpu")
            case what, _ if (is_property and what not in _OF_VALUES) or _describes(name):
                with torch._C.DisableTorchFunctionSubclass():
                    return func(*args, **kwargs)
            case _, (Compact() as weight, *rest) if _writes(name):  # as RWKV does to rescale itself
                func(own := weight.whole().clone(), *rest, **kwargs)
                weight.stored, weight.changes, weight.steps = own, (), None
                return weight
        args, kwargs = tree_map_only(Compact, Compact.whole, (args, kwargs))
        return func(*args, **kwargs)

    @classmethod
    def __torch_dispatch__(cls, func: Any, *_: Any, **__: Any) -> NoReturn:  # type: ignore[override]
        raise TypeError(f"{func} got a compact weight, which has no plain values.")


def _describes(name: str) -> bool:
    return name in _DESCRIBING or name.startswith("is_")


def _writes(name: str) -> bool:
    return name in ("__set__", "__setitem__") or (name.endswith("_") and not name.endswith("__"))


def _plus(outputs: Tensor, bias: Tensor | None) -> Tensor:
    return outputs if bias is None else outputs + bias


def _as_matrix(weight: Tensor) -> Tensor:
    return weight.flatten(0, -2) if weight.ndim > 1 else weight.reshape(-1, 1)


def _row_ranges(rows: int, columns: int, device: torch.device) -> list[slice]:
    size = max(1, _BLOCK.get(device.type, _BLOCK_ELSEWHERE) // max(1, columns))
    return [slice(start, start + size) for start in range(0, rows, size)]


class _Product(torch.autograd.Function):
    """A product with a matrix that is read a block at a time, on the way back as well."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, read: Any, shape: torch.Size, is_turned: bool) -> Tensor:
        ctx.of_gradient = read, shape, not is_turned
        if inputs.is_cpu:
            trim_if_grown()
        flat = inputs.reshape(-1, inputs.size(-1))
        ranges = _row_ranges(shape[0], shape[1], flat.device)
        if len(ranges) == 1:
            matrix = read(ranges[0], flat.dtype)
            outputs: Tensor = flat @ (matrix if is_turned else matrix.T)
        elif is_turned:
            outputs = flat.new_zeros(len(flat), shape[1], dtype=torch.float32)
            for rows in ranges:
                outputs += flat[:, rows] @ read(rows, flat.dtype)
        else:
            outputs = flat.new_empty(len(flat), shape[0])
            for rows in ranges:
                outputs[:, rows] = flat @ read(rows, flat.dtype).T
        return outputs.to(flat.dtype).view(*inputs.shape[:-1], outputs.size(1)).detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return _Product.apply(gradient, *ctx.of_gradient), None, None, None  # type: ignore[no-untyped-call]


def compacted(weight: Tensor) -> Compact:
    return weight if isinstance(weight, Compact) else Compact(weight.detach())


def blocks(weight: Tensor) -> Iterator[Tensor]:
    """Yield the rows of any weight in float32, a block at a time."""
    compact = compacted(weight)
    rows, columns = _as_matrix(compact.stored).shape
    return map(compact.rows, _row_ranges(rows, columns, weight.device))


def is_large(model: nn.Module) -> bool:
    return sum(each.numel() for each in model.parameters()) > LARGE


def is_compact(model: nn.Module) -> bool:
    return isinstance(next(model.parameters()), Compact)


def rebind(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Put these tensors in the places of the named weights. Tied weights stay tied."""
    new = {id(old): weights[name] for name, old in model.named_parameters() if name in weights}
    for module in model.modules():
        held = module._parameters
        held |= {key: new[id(old)] for key, old in held.items() if id(old) in new}  # type: ignore[misc]


def convert(model: nn.Module, make: Callable[[Any], Tensor]) -> None:
    rebind(model, {name: make(weight) for name, weight in model.named_parameters()})


def make_compact(model: nn.Module) -> None:
    convert(model, compacted)


def widen(model: nn.Module) -> None:
    """Give a compact model plain float32 weights, which can be written to."""
    if is_compact(model):
        convert(model, lambda weight: nn.Parameter(weight.whole().clone()))


def move(model: nn.Module, device: torch.device) -> None:
    convert(model, lambda weight: weight.on(device))
    for module in model.modules():
        for name, buffer in module.named_buffers(recurse=False):
            setattr(module, name, buffer.to(device))


@contextmanager
def rebinding(model: nn.Module) -> Iterator[None]:
    """Put the present weights back in their places when the block ends."""
    before = dict(model.named_parameters())
    try:
        yield
    finally:
        rebind(model, before)
