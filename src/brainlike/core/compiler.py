"""Changes to numba's pipeline that shorten compiling and leave the machine code as fast.

They are subclasses that only our own kernels use. Were numba to stop calling one of these methods, it
would do the skipped work again, with the same results.
"""

import gc
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable


class Pipeline(Compiler):
    """Collects garbage after compiling: meanwhile, its many objects would set off sweeps of all memory."""

    def compile_extra(self, func: Any) -> Any:
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(func)
        finally:
            if collecting:
                gc.enable()

    # CPython maps and unmaps memory whenever a call crosses the end of a 16 kB block of frames, and the
    # compiler's hot loops can sit right there. One huge frame starts a block with room for all above it.
    compile_extra.__code__ = compile_extra.__code__.replace(co_stacksize=2**16)


class _Unfinished(JITCodeLibrary):
    """LLVM code to be linked into a caller's, which optimises it and makes the machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InnerPipeline(Pipeline):
    def define_pipelines(self) -> Any:
        self.state.flags.no_compile = True
        self.state.library = _Unfinished(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


def compile_with_callers(function: Callable[..., Any], options: dict[str, Any]) -> None:
    """Let kernels call a function, which gets no machine code of its own.

    numba would optimise and assemble it once alone, and again in every function above it.
    """

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags = cpu_target.options.parse_as_flags(Flags(), options | {"nopython": True})
        contexts = cpu_target.typing_context, cpu_target.target_context
        return compile_extra(*contexts, function, arguments, None, flags, {}, pipeline_class=_InnerPipeline)

    def signature(*arguments: Any) -> Any:
        return compiled(tuple(map(types.unliteral, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    signature.pysig = inspect.signature(function)  # type: ignore[attr-defined]
    type_callable(function)(lambda context: signature)
    lower_builtin(function, types.VarArg(types.Any))(call)
