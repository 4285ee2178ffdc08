"""Classes whose fields lie in one NumPy record, so that compiled code can call their methods and stay cached.

    class Filter(Struct):
        gain: float
        history: np.ndarray = array(float, 8)

        @compiled
        def update(self, value: float) -> None: ...

Fields start at zero. A Struct that is assigned to a field is copied into it. Methods without `@compiled` are for
Python alone. Those with it cannot allocate arrays.
"""

from inspect import get_annotations
from itertools import accumulate
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numba import from_dtype, njit, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate
from numba.extending import infer_getattr, is_jitted, lower_builtin

if TYPE_CHECKING:
    _Record = object
else:
    _Record = np.void


class Struct(_Record):
    layout: ClassVar[np.dtype]

    def __init_subclass__(cls) -> None:
        kinds = get_annotations(cls, eval_str=True)
        formats = [np.dtype(vars(cls).get(name, _dtype(kind))) for name, kind in kinds.items()]
        # NumPy forgets the alignment of a dtype that has a class, so each field is put on a word of its own.
        *offsets, size = accumulate((-(-each.itemsize // 8) * 8 for each in formats), initial=0)
        fields: Any = {"names": list(kinds), "formats": formats, "offsets": offsets, "itemsize": size}
        cls.layout = np.dtype((cls, np.dtype(fields, align=True)))
        for name, kind in kinds.items():
            setattr(cls, name, _field(name, kind))
        record = from_dtype(cls.layout)
        members = {name: record.typeof(name) for name in kinds}
        members |= {name: _bound(record, name, value) for name, value in vars(cls).items() if is_jitted(value)}

        @infer_getattr
        class Members(AttributeTemplate):
            key = record

            def generic_resolve(self, _: Any, name: str) -> Any:
                return members.get(name)

    def __new__(cls, *_: Any, **__: Any) -> Self:
        return np.zeros(1, cls.layout)[0]


def array(kind: type, *shape: int) -> Any:
    """Declares a field that holds this many numbers or Structs."""
    return _dtype(kind), shape


def _dtype(kind: Any) -> Any:
    return getattr(kind, "layout", kind)


def _field(name: str, kind: Any) -> property:
    def read(record: Any) -> Any:
        return kind(record[name]) if kind in (float, int, bool) else record[name]

    return property(read, lambda record, value: record.__setitem__(name, value))


def _bound(record: Any, name: str, method: Any) -> Any:
    """Tells numba that `record.name(...)` is `method(record, ...)`. Its own jitclass cannot be cached."""
    # A lean copy, which is quicker to compile and to run: it is cached with its caller, and counts no references.
    options = {name: value for name, value in method.targetoptions.items() if name != "nopython"}
    inner = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, **options)(method.py_func)

    class Call(AbstractTemplate):
        key = record, name

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return (
                types.Dispatcher(inner)
                .get_call_type(self.context, (record, *map(types.unliteral, arguments)), keywords)
                .as_method()
            )

    @lower_builtin(Call.key, record, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_function(types.Dispatcher(inner), signature)(builder, arguments)

    return types.BoundFunction(Call, record)
