"""Two extensions of numba that shorten the first pause, for kernels made of many functions.

Left alone, numba makes machine code of each function, and again inside each of its callers, and
spells out every field of every array in a tuple at each call.
"""

from collections.abc import Callable
from typing import Any, TypeVar, get_args, get_type_hints
from weakref import WeakKeyDictionary

from numba import types
from numba.core import cgutils, compiler
from numba.core.cpu_options import FastMathOptions
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    NativeValue,
    as_numba_type,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Class = TypeVar("Class", bound=type)
Function = TypeVar("Function", bound=Callable[..., Any])


def part(function: Function, fastmath: bool | set[str] = True) -> Function:
    """A function for kernels to call, which is compiled once, inside each kernel that does.

    It returns the type that its annotation names, and cannot allocate arrays.
    """
    returns = _type_of(get_type_hints(function)["return"])
    flags: Any = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model, flags.fastmath = "numpy", FastMathOptions(fastmath)
    included: WeakKeyDictionary[Any, dict[Any, Any]] = WeakKeyDictionary()

    class Call(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: Any) -> Any:
            return returns(*map(types.unliteral, arguments))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        library, kinds = context.active_code_library, signature.args
        made = included.setdefault(library, {})
        if kinds not in made:
            made[kinds] = compiler.compile_extra(
                context.typing_context, context, function, kinds, returns, flags, {}, library
            ).fndesc
            # Once every call of it is inlined, the function itself may go.
            library.get_function(made[kinds].mangled_name).linkage = "linkonce_odr"
        return context.call_internal(builder, made[kinds], signature, arguments)

    infer_global(function, types.Function(Call))
    return function


def _type_of(hint: Any) -> Any:
    entries = [as_numba_type(each) for each in get_args(hint)]
    return types.Tuple(entries) if entries else as_numba_type(hint)


def by_reference(named_tuple: Class) -> Class:
    """Kernels may read this class's fields and pass it on, but not return or unpack it."""
    by_value = typeof_impl.dispatch(tuple)
    typeof_impl.register(named_tuple, lambda value, context: _Reference(by_value(value, context)))
    return named_tuple


class _Reference(types.Type):
    def __init__(self, whole: Any) -> None:
        self.whole = whole
        super().__init__(f"Reference({whole})")

    @property
    def mangling_args(self) -> Any:
        return "Reference", (self.whole,)


@register_model(_Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, models: Any, kind: _Reference) -> None:
        super().__init__(models, kind, models[kind.whole].get_value_type().as_pointer())


@unbox(_Reference)
def _on_stack(kind: _Reference, value: Any, call: Any) -> Any:
    """The tuple lives in the frame of the call from Python, which outlasts every kernel's."""
    whole = call.unbox(kind.whole, value)
    return NativeValue(cgutils.alloca_once_value(call.builder, whole.value), whole.is_error)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, kind: _Reference, name: str) -> Any:  # type: ignore[override]
        return kind.whole[kind.whole.fields.index(name)]


@lower_getattr_generic(_Reference)
def _field(context: Any, builder: Any, kind: _Reference, pointer: Any, name: str) -> Any:
    field = builder.load(cgutils.gep_inbounds(builder, pointer, 0, kind.whole.fields.index(name)))
    # It is written before the kernel, which numba never inlines there, so loops need not reread it.
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field
