"""What Python code registers for dialects: their classes, attribute builders and casters."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ._mlir_libs._mlir import ir as _native

if TYPE_CHECKING:
    from ._mlir_libs._mlir.ir import Context, Operation, OpView, Type, TypeID

_Class = TypeVar("_Class", bound=type)
_Function = TypeVar("_Function", bound=Callable[..., Any])


class DialectDescriptor:
    """A dialect that is loaded in a Context."""

    def __init__(self, context: Context, namespace: str) -> None:
        self._context, self._namespace = context, namespace

    @property
    def namespace(self) -> str:
        return self._namespace

    def __repr__(self) -> str:
        return f"<DialectDescriptor {self._namespace}>"


class Dialect:
    """The base of the class that stands for a dialect."""

    DIALECT_NAMESPACE: ClassVar[str]

    def __init__(self, descriptor: DialectDescriptor) -> None:
        self._descriptor = descriptor

    @property
    def descriptor(self) -> DialectDescriptor:
        return self._descriptor

    def __repr__(self) -> str:
        own = type(self)
        return f"<Dialect {self.descriptor.namespace} (class {own.__module__}.{own.__name__})>"


class Dialects:
    """The dialects of a Context, as items and as attributes. Asking for one loads it."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def __getitem__(self, name: str) -> Dialect:
        if not self._context._load_dialect(name):
            raise IndexError(f"Dialect '{name}' not found")
        if _Tables.imports_on_demand:
            globals_._check_dialect_module_loaded(name)
        return _Tables.dialects.get(name, Dialect)(DialectDescriptor(self._context, name))

    def __getattr__(self, name: str) -> Dialect:
        if name.startswith("_") or not self._context._load_dialect(name):
            raise AttributeError(f"Dialect '{name}' not found")
        return self[name]


def describe_dialect(context: Context, name: str) -> DialectDescriptor:
    if not context._load_dialect(name):
        raise ValueError(f"Dialect '{name}' not found")
    return DialectDescriptor(context, name)


class _Tables:
    dialects: ClassVar[dict[str, type[Dialect]]] = {}
    attribute_builders: ClassVar[dict[str, Callable[..., Any]]] = {}
    # A class such as FuncOp gives `name` another meaning. So a program meets these classes only
    # once it has imported one of their modules; from then on the others are imported as needed.
    imports_on_demand = False


class _Globals:
    """Where the modules of dialects are looked for."""

    def __init__(self) -> None:
        self.dialect_search_modules = [f"{__package__}.dialects"]

    def append_dialect_search_prefix(self, module_name: str) -> None:
        self.dialect_search_modules.append(module_name)
        _import_on_demand()

    def register_traceback_file_exclusion(self, path: str) -> None:
        """Generated modules call this. No location is made from a traceback, so it is idle."""

    def _check_dialect_module_loaded(self, dialect_namespace: str) -> bool:
        """Imports the module of a dialect, and says whether there is one."""
        for prefix in self.dialect_search_modules if dialect_namespace.isidentifier() else ():
            name = f"{prefix}.{dialect_namespace}"
            try:
                importlib.import_module(name)
            except ModuleNotFoundError as error:
                if not f"{name}.".startswith(f"{error.name}."):
                    raise
            else:
                return True
        return False


globals_ = _Globals()


def _import_on_demand() -> None:
    _Tables.imports_on_demand = True
    for name, known in list(_native._view_classes.items()):
        if known is None:
            del _native._view_classes[name]


def find_view_class(name: str) -> type[OpView] | None:
    """Called once for each operation of MLIR's that has no entry among the classes."""
    if _Tables.imports_on_demand:
        globals_._check_dialect_module_loaded(name.partition(".")[0])
    return _native._view_classes.setdefault(name, None)


def member_of_view(operation: Operation, name: str) -> Any:
    """An attribute that Operation lacks, from the class that the operation's dialect gives it."""
    if not name.startswith("_"):
        globals_._check_dialect_module_loaded(operation.name.partition(".")[0])
        view = operation.opview
        if type(view) is not _native.OpView:
            return getattr(view, name)
    raise AttributeError(f"'Operation' object has no attribute '{name}'")


def _enter(table: dict[Any, Any], key: object, value: object, replace: bool, what: str) -> None:
    if not replace and table.get(key) is not None:
        raise RuntimeError(f"{what} is already registered: {table[key]!r}")
    table[key] = value


def register_dialect(dialect_class: _Class) -> _Class:
    """Makes a subclass of Dialect the class of its DIALECT_NAMESPACE."""
    if not issubclass(dialect_class, Dialect):
        raise TypeError(f"expected a subclass of Dialect, not {dialect_class.__name__}")
    name = dialect_class.DIALECT_NAMESPACE
    _enter(_Tables.dialects, name, dialect_class, False, f"Dialect namespace '{name}'")
    # Programs import pdl for its types alone, and must go on seeing plain operations.
    if name != "pdl":
        _import_on_demand()
    return dialect_class


def register_operation(dialect_class: type, *, replace: bool = False) -> Callable[[_Class], _Class]:
    """A decorator that makes a subclass of OpView the class of its OPERATION_NAME."""

    def register(view: _Class) -> _Class:
        name = getattr(view, "OPERATION_NAME", None)
        if not issubclass(view, _native.OpView) or not isinstance(name, str):
            raise TypeError("expected a subclass of OpView that has an OPERATION_NAME")
        _enter(_native._view_classes, name, view, replace, f"Operation '{name}'")
        setattr(dialect_class, view.__name__, view)
        return view

    return register


def _caster_decorator(
    table: dict[int, Callable[..., Any]], typeid: TypeID, replace: bool, what: str
) -> Callable[[_Function], _Function]:
    if not isinstance(typeid, _native.TypeID):
        raise TypeError(f"expected a TypeID, not {type(typeid).__name__}")

    def register(caster: _Function) -> _Function:
        if not callable(caster):
            raise TypeError(f"a caster must be callable, which {type(caster).__name__} is not")
        _enter(table, hash(typeid), caster, replace, what)
        return caster

    return register


def register_type_caster(
    typeid: TypeID, *, replace: bool = False
) -> Callable[[_Function], _Function]:
    """A decorator: each type or attribute of this kind is passed through the function."""
    return _caster_decorator(_native._type_casters, typeid, replace, "Type caster")


def register_value_caster(
    typeid: TypeID, *, replace: bool = False
) -> Callable[[_Function], _Function]:
    """A decorator: each value whose type is of this kind is passed through the function."""
    return _caster_decorator(_native._value_casters, typeid, replace, "Value caster")


class AttrBuilder:
    """The functions that make attributes of Python values, by the name of a TableGen class."""

    # Generated builders call both for each attribute.
    contains = _Tables.attribute_builders.__contains__
    get = _Tables.attribute_builders.__getitem__

    @staticmethod
    def insert(
        attribute_kind: str, attr_builder: Callable[..., Any], replace: bool = False
    ) -> None:
        what = f"Attribute builder for '{attribute_kind}'"
        _enter(_Tables.attribute_builders, attribute_kind, attr_builder, replace, what)


def register_attribute_builder(
    kind: str, replace: bool = False
) -> Callable[[_Function], _Function]:
    """A decorator for a function of (value, context)."""

    def register(builder: _Function) -> _Function:
        # A generated module repeats the enums of every dialect that its own includes.
        is_generated = getattr(builder, "__module__", "").endswith("_enum_gen")
        if not (is_generated and AttrBuilder.contains(kind)):
            AttrBuilder.insert(kind, builder, replace)
        return builder

    return register


class ValueList(list[Any]):
    """A slice of operands, results or arguments."""

    @property
    def types(self) -> list[Type]:
        return [value.type for value in self]
