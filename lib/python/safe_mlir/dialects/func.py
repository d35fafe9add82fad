"""The operations of the func dialect."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .. import ir
from ._func_ops_gen import *
from ._func_ops_gen import CallOp as _CallOp
from ._func_ops_gen import FuncOp as _FuncOp
from ._func_ops_gen import ReturnOp as _ReturnOp
from ._ods_common import get_default_loc_context, get_op_result_or_op_results, replacing, values_of


@replacing
class FuncOp(_FuncOp):
    """A function. `type` is a FunctionType, or (input types, result types)."""

    def __init__(
        self,
        name: Any,
        type: Any,
        *,
        visibility: Any = None,
        body_builder: Callable[[FuncOp], object] | None = None,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        if isinstance(type, tuple):
            inputs, results = type
            type = ir.FunctionType.get(inputs, results, get_default_loc_context(loc))
        signature = type if isinstance(type, ir.Attribute) else ir.TypeAttr.get(type)
        super().__init__(name, signature, sym_visibility=visibility, loc=loc, ip=ip)
        if body_builder is not None:
            with ir.InsertionPoint(self.add_entry_block()):
                body_builder(self)

    @property
    def name(self) -> Any:
        """The symbol, as a StringAttr. The operation's own name is `operation.name`."""
        return self.sym_name

    @property
    def type(self) -> ir.FunctionType:
        return ir.FunctionType(ir.TypeAttr(self.function_type).value)

    @property
    def visibility(self) -> Any:
        return self.attributes["sym_visibility"]

    @property
    def is_external(self) -> bool:
        return len(self.body.blocks) == 0

    @property
    def entry_block(self) -> ir.Block:
        if self.is_external:
            raise IndexError("External function does not have a body")
        return self.body.blocks[0]

    def add_entry_block(self, arg_locs: Sequence[ir.Location] | None = None) -> ir.Block:
        if not self.is_external:
            raise IndexError("The function already has an entry block!")
        return self.body.blocks.append(*self.type.inputs, arg_locs=arg_locs)

    @property
    def arguments(self) -> ir.BlockArgumentList:
        return self.entry_block.arguments

    def _dictionaries(self, name: str, count: int) -> ir.ArrayAttr:
        if name in self.attributes:
            return ir.ArrayAttr(self.attributes[name])
        return ir.ArrayAttr.get([ir.DictAttr.get({}, self.context)] * count, self.context)

    def _set_dictionaries(self, name: str, value: Any) -> None:
        self.attributes[name] = ir.AttrBuilder.get("DictArrayAttr")(value, self.context)

    @property
    def arg_attrs(self) -> ir.ArrayAttr:
        return self._dictionaries("arg_attrs", len(self.type.inputs))

    @arg_attrs.setter
    def arg_attrs(self, value: Any) -> None:
        self._set_dictionaries("arg_attrs", value)

    @property
    def result_attrs(self) -> ir.ArrayAttr:
        return self._dictionaries("res_attrs", len(self.type.results))

    @result_attrs.setter
    def result_attrs(self, value: Any) -> None:
        self._set_dictionaries("res_attrs", value)

    @classmethod
    def from_py_func(
        cls, *inputs: ir.Type, results: Sequence[ir.Type] | None = None, name: str | None = None
    ) -> Callable[[Callable[..., Any]], Any]:
        """A decorator that builds a function by calling the Python one on its arguments.

        What that returns is returned, and gives the result types. With `results`, it must build
        the return itself. It also gets the FuncOp, if it takes `func_op` or any keyword. The
        decorated name builds a call, and has the FuncOp as `func_op`.
        """

        def build(body: Callable[..., Any]) -> Any:
            op = cls(name or body.__name__, (inputs, results or ()))
            parameters = inspect.signature(body).parameters.values()
            wants_op = any(p.name == "func_op" or p.kind is p.VAR_KEYWORD for p in parameters)
            with ir.InsertionPoint(op.add_entry_block()):
                returned = body(*op.arguments, **({"func_op": op} if wants_op else {}))
                if results is None:
                    values = values_of([returned] if isinstance(returned, ir.Value) else returned)
                    _ReturnOp(values)
                    signature = ir.FunctionType.get(inputs, [value.type for value in values])
                    op.function_type = ir.TypeAttr.get(signature)
                elif returned is not None:
                    raise ValueError("with 'results=', the function must build its own return")

            def call(*arguments: Any) -> Any:
                made = CallOp(op, list(arguments))
                return get_op_result_or_op_results(made) if len(made.results) else None

            call.__name__ = body.__name__
            vars(call)["func_op"] = op
            return call

        return build


func = FuncOp.from_py_func


@replacing
class CallOp(_CallOp):
    """Takes (a FuncOp, arguments), or (result types, the callee's name, arguments)."""

    def __init__(
        self,
        calleeOrResults: Any,
        argumentsOrCallee: Any,
        arguments: Any = None,
        *,
        loc: Any = None,
        ip: Any = None,
    ) -> None:
        if isinstance(calleeOrResults, ir.Operation):
            if arguments is not None or isinstance(argumentsOrCallee, (str, ir.Attribute)):
                raise ValueError("a FuncOp must be followed by the list of arguments alone")
            function = calleeOrResults.opview
            if not isinstance(function, FuncOp):
                raise ValueError(f"cannot call a '{function.operation.name}'")
            results, callee = function.type.results, function.name.value
            arguments = argumentsOrCallee
        elif isinstance(argumentsOrCallee, (str, ir.FlatSymbolRefAttr)):
            results, callee = calleeOrResults, argumentsOrCallee
        else:
            raise ValueError("result types must be followed by a str or a FlatSymbolRefAttr")
        super().__init__(results, callee, values_of(arguments), loc=loc, ip=ip)
