"""A hash of a user's Python function: its code, and all the values and further functions that it reads.

Results cannot tell two functions apart, since those may differ only on networks that have not been trained yet. The
hash leaves out comments, line numbers and the names of local variables. Installed libraries count by their names.
"""

import contextlib
import dis
import functools
import hashlib
import inspect
import pickle
import site
import sys
import sysconfig
import types
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

_PLAIN_VALUES = (type(None), type(...), bool, int, float, complex, str, bytes)
_SWJAX = Path(__file__).parents[2]
_LIBRARIES = (_SWJAX, sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def code_digest(function: Any, ignored: Collection[int] = ()) -> str:
    """A hash that is equal in every process in which this function is defined alike. It omits the `ignored` ids.

    Example:
        >>> def above(limit):
        ...     return lambda weight: weight > limit
        >>> code_digest(above(3)) == code_digest(above(3)) != code_digest(above(4))
        True
    """
    digest = hashlib.sha256()
    for _, description in _walk(function, ignored):
        digest.update(description)
    return digest.hexdigest()[:16]


def collections_read_by(function: Any) -> list[list | dict | set]:
    """The lists, dicts and sets that the hash would cover."""
    return [value for value, _ in _walk(function, ()) if isinstance(value, list | dict | set)]


def _walk(function: Any, ignored: Collection[int]) -> Iterator[tuple[Any, bytes | memoryview]]:
    """Each object that a function is made of, with the bytes that stand for it apart from its own parts."""
    waiting = [function]
    seen: dict[int, tuple[int, Any]] = {}  # Each object is kept, so that no other can get its id.
    while waiting:
        value = waiting.pop()
        if type(value) in _PLAIN_VALUES:
            yield value, f"{value!r};".encode()
        elif isinstance(value, pickle.PickleBuffer):
            yield value, value.raw()
        elif id(value) in seen:
            yield value, f"object {seen[id(value)][0]};".encode()
        elif id(value) not in ignored:
            if not isinstance(value, tuple | frozenset):  # Python may or may not share equal ones.
                seen[id(value)] = len(seen), value
            parts = list(_parts_of(value))
            waiting += parts
            yield value, f"{type(value).__name__} of {len(parts)};".encode()


def _parts_of(value: Any) -> Iterator[Any]:
    """What an object is made of."""
    if type(value) in (tuple, list):
        yield from value
    elif type(value) is dict:
        yield from value.items()
    elif isinstance(value, set | frozenset):
        yield from sorted(value, key=repr)  # Their order differs between processes.
    elif isinstance(value, types.CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, types.FunctionType) and _is_the_users(value):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))
        yield from _values_read_by(value)
    elif isinstance(value, type) and _is_the_users(value):
        yield value.__bases__
        yield from (item for item in vars(value).items() if not item[0].startswith("__") or callable(item[1]))
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, classmethod) or (callable(value) and hasattr(value, "__wrapped__")):  # As under `jax.jit`.
        yield value.__wrapped__
    elif isinstance(value, types.FunctionType):
        yield from (value.__module__, value.__qualname__, *_enclosed_by(value))
    elif isinstance(value, types.ModuleType | type):
        yield value.__name__
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, types.MethodType):
        yield from (value.__func__, value.__self__)
    else:
        yield from _state_of(value)


def _values_read_by(function: types.FunctionType) -> Iterator[Any]:
    """The enclosed and the global variables that a function names, also in the user's other modules."""
    instructions = list(_instructions_in(function.__code__))
    names = [each.argval for each in instructions if each.opcode in dis.hasname]
    global_names = [each.argval for each in instructions if each.opname == "LOAD_GLOBAL"]
    imported = [sys.modules.get(each.argval) for each in instructions if each.opname == "IMPORT_NAME"]
    values = [*_enclosed_by(function), *map(function.__globals__.get, global_names), *imported]
    opened: list[types.ModuleType] = []
    for value in values:  # The list grows as modules are opened.
        if isinstance(value, types.ModuleType) and _is_the_users(value) and value not in opened:
            opened.append(value)
            values += [vars(value)[name] for name in names if name in vars(value)]
        yield value


def _enclosed_by(function: types.FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            values.append(cell.cell_contents)
    return values


def _instructions_in(code: types.CodeType) -> Iterator[dis.Instruction]:
    """Those of the code, and of any function inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions_in(constant)


def _state_of(value: Any) -> Iterator[Any]:
    """What `pickle` would store of any other object, such as an array. One that it cannot store has only its type."""
    try:
        state = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    except Exception:  # Each class refuses in its own way.
        return
    for part in [state] if isinstance(state, str) else state:
        yield list(part) if isinstance(part, Iterator) else part


def _is_the_users(definition: Any) -> bool:
    """Whether a function, class or module comes from a script or a notebook, rather than from an installed library."""
    module = inspect.getmodule(definition)
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return file is not None and not any(Path(file).is_relative_to(str(folder)) for folder in _LIBRARIES)
