"""Any of `core`'s objects to plain lists and back, whatever its fields. Unlike pickle, reading runs no foreign code.

A value that is not None, a number or text becomes a list that starts with a tag. What is met twice becomes a reference.
"""

import sys
from collections import deque
from enum import Enum
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_FIXED = {"tuple": tuple, "frozenset": frozenset}


@cache
def _name_of(kind: type) -> str:
    if not kind.__module__.startswith("core."):
        raise TypeError(f"a trace cannot hold a {kind.__module__}.{kind.__qualname__}")
    return f"{kind.__module__}:{kind.__qualname__}"


@cache
def _slots_of(kind: type) -> tuple[str, ...]:
    return tuple(name for base in kind.__mro__ for name in vars(base).get("__slots__", ()) if name[:2] != "__")


def _class_named(name: str) -> Any:
    module, _, inner = name.partition(":")
    kind = getattr(sys.modules.get(module), inner, None)
    if not isinstance(kind, type) or _name_of(kind) != name:
        raise TypeError(f"there is no class {name}")
    return kind


class Flattener:
    """Keeps the settings that it has met, which never change and are slow to flatten."""

    def __init__(self) -> None:
        self._settings: dict[int, tuple[BaseModel, list]] = {}
        self._met: dict[int, int] = {}

    def flatten(self, value: object) -> Any:
        self._met = {}
        return self._flat(value)

    def _each(self, values: Any) -> list:
        return [value if type(value) in _ATOMS else self._flat(value) for value in values]

    def _flat(self, value: Any) -> Any:
        kind: type = type(value)
        if kind in _ATOMS:
            return value
        if kind is tuple or kind is frozenset:
            return [kind.__name__, self._each(value)]
        if isinstance(value, np.generic):
            return ["scalar", value.dtype.str, value.tobytes()]
        if isinstance(value, tuple):
            return ["named", _name_of(kind), self._each(value)]
        if isinstance(value, Enum):
            return ["enum", _name_of(kind), value.value]
        if kind is slice:
            return ["slice", self._each((value.start, value.stop, value.step))]
        if id(value) in self._met:
            return ["same", self._met[id(value)]]
        self._met[id(value)] = len(self._met)
        if kind is np.ndarray:
            return ["array", value.dtype.str, value.shape, value.tobytes()]
        if kind is list or kind is set:
            return [kind.__name__, self._each(value)]
        if kind is deque:
            return ["deque", value.maxlen, self._each(value)]
        if kind is dict:
            return ["dict", self._each(value), self._each(value.values())]
        if isinstance(value, BaseModel):
            if id(value) not in self._settings:
                self._settings[id(value)] = value, ["settings", _name_of(kind), value.model_dump_json(by_alias=True)]
            return self._settings[id(value)][1]
        name, fields = _name_of(kind), {slot: getattr(value, slot) for slot in _slots_of(kind)}
        fields |= getattr(value, "__dict__", {})
        return ["object", name, list(fields), self._each(fields.values())]


def restored(flat: Any) -> Any:
    """Raises TypeError, ValueError or LookupError on what `flatten` did not make."""
    met: list[Any] = []

    def kept(value: Any) -> Any:
        met.append(value)
        return value

    def each(items: list) -> list:
        return [whole(item) for item in items]

    def whole(item: Any) -> Any:
        match item:
            case ["tuple" | "frozenset" as tag, items]:
                return _FIXED[tag](each(items))
            case ["scalar", dtype, data]:
                return np.frombuffer(data, dtype)[0]
            case ["named", name, items]:
                return _class_named(name)._make(each(items))
            case ["enum", name, value] if issubclass(_class_named(name), Enum):
                return _class_named(name)(value)
            case ["slice", items]:
                return slice(*each(items))
            case ["same", index]:
                return met[index]
            case ["array", dtype, shape, data]:
                return kept(np.frombuffer(data, dtype).reshape(shape).copy())
            case ["list", items]:
                (value := kept([])).extend(each(items))
            case ["set", items]:
                (value := kept(set())).update(each(items))
            case ["deque", most, items]:
                (value := kept(deque(maxlen=most))).extend(each(items))
            case ["dict", keys, items]:
                (value := kept({})).update(zip(each(keys), each(items), strict=True))
            case ["settings", name, text]:
                return kept(_class_named(name).model_validate_json(text))
            case ["object", name, names, items]:
                value = kept(object.__new__(_class_named(name)))
                for field, content in zip(names, each(items), strict=True):
                    object.__setattr__(value, field, content)
            case _ if type(item) in _ATOMS:
                return item
            case _:
                raise ValueError("not a flattened value")
        return value

    return whole(flat)
