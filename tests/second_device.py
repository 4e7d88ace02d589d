"""A simulated accelerator, `sim`, that computes on the CPU and is as strict as CUDA.

It refuses tensors of two devices in one operation, a CPU's generator, and `.numpy()`. It says
nothing about real kernels or memory. Registering it cannot be undone, so it needs its own process.
"""

import json
import sys
from collections import Counter

import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

import working_on_a_device

NAME = "sim"
aten = torch.ops.aten
_CROSSING = {aten.copy_.default, aten._to_copy.default}
_INDEXING = {aten.index.Tensor, aten.index_put_.default, aten.index_put.default}
_INDEXING |= {aten._index_put_impl_.default}
_PRODUCTS = {aten.mm.default, aten.addmm.default, aten.bmm.default}
products = Counter()  # matrix products, by the kind of device that made them


class Held(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        shape = values.shape, values.stride(), values.storage_offset()
        self = cls._make_wrapper_subclass(cls, *shape, dtype=values.dtype, device=f"{NAME}:0")
        self.held = values
        return self

    def __tensor_flatten__(self):  # with this, `Module.to` keeps tied weights
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return Held(parts["held"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return _run(func, args, kwargs or {})

    def tolist(self):
        return self.held.tolist()


def _mapped(change, value):
    if isinstance(value, list | tuple):
        return [_mapped(change, each) for each in value]
    return change(value) if isinstance(value, torch.Tensor) else value


def _run(func, args, kwargs):
    there, here = {}, []

    def unwrap(tensor):
        if isinstance(tensor, Held):
            there[id(tensor.held)] = tensor
            return tensor.held
        here.extend([tensor] if tensor.ndim else [])  # a scalar may stay on the host
        return tensor

    given, args = args, _mapped(unwrap, args)
    kwargs = {key: _mapped(unwrap, value) for key, value in kwargs.items()}
    is_first_there = bool(given) and isinstance(given[0], Held)
    if func in _INDEXING and is_first_there:  # and so may indices
        here = [each for each in here if not any(each is index for index in args[1])]
    if there and here and func not in _CROSSING:
        raise RuntimeError(f"{func} got tensors on two devices, {NAME} and cpu.")
    target = kwargs.get("device")
    is_there = target.type == NAME if target else bool(there)
    if func in _PRODUCTS:
        products[NAME if is_there else "cpu"] += 1
    if not is_there or (func is aten.copy_.default and not is_first_there):
        return func(*args, **kwargs)
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"{func} on {NAME} got a generator of the cpu.")
    found = func(*args, **kwargs | ({"device": torch.device("cpu")} if target else {}))

    def wrap(tensor):
        is_written = func._schema.is_mutable and id(tensor) in there
        return there[id(tensor)] if is_written else Held(tensor)

    if torch.Tag.inplace_view in func.tags:  # the wrapper has to change its shape too
        return return_and_correct_aliasing(func, given, kwargs, wrap(found))
    return tuple(_mapped(wrap, found)) if isinstance(found, tuple) else _mapped(wrap, found)


class _Mode(TorchDispatchMode):
    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        return _run(func, args, kwargs or {})


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16, torch.float16]


def _empty(size, stride=None, dtype=None, **_):
    if stride:
        return Held(torch.empty_strided(size, stride, dtype=dtype))
    return Held(torch.empty(size, dtype=dtype))


def _copy(source, target, non_blocking=False):
    target.held.copy_(source)
    return target


if __name__ == "__main__":  # python second_device.py WORK ARGUMENTS...
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
    library = torch.library.Library("aten", "IMPL", "PrivateUse1")
    for name in ("empty_strided", "empty.memory_format"):
        library.impl(name, _empty)
    library.impl("_copy_from", _copy)
    with _Mode(), torch.autograd.set_multithreading_enabled(False):
        getattr(working_on_a_device, sys.argv[1])(NAME, *sys.argv[2:])
    print(json.dumps(products))
