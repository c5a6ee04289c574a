"""Reads TOML that people write into checked settings, or says in one line what to change."""

import difflib
import tomllib
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from core.errors import InputError

MAX_BYTES = 64 * 1024
Settings = TypeVar("Settings", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


def spelled(value: object) -> object:
    return value.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else value


def _lowered(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_lowered(item, name) for item in value]
    if not isinstance(value, dict):
        return value
    keys = [key.lower() for key in value]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"{name}: {twice[0]} stands twice, in different letter case")
    return {key: _lowered(item, name) for key, item in zip(keys, value.values(), strict=True)}


def _keys_at(model: Any, place: tuple[int | str, ...]) -> list[str]:
    for key in place:
        if isinstance(key, str):
            annotation = model.model_fields[key].annotation
            model = next(each for each in (annotation, *get_args(annotation)) if hasattr(each, "model_fields"))
    return [field.alias or key for key, field in model.model_fields.items()]


def _explain(model: type[BaseModel], error: ValidationError) -> str:
    # A misspelt key is also a missing one; its spelling is the cause.
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        allowed = _keys_at(model, fault["loc"][:-1])
        close = difflib.get_close_matches(str(fault["loc"][-1]), allowed, 1)
        return f"unknown key {key}{f' (did you mean {close[0]}?)' if close else ''}; allowed: {', '.join(allowed)}"
    if fault["type"] == "missing":
        return f"{key} is missing"
    if fault["type"] == "value_error":
        return f"{key}: {fault['ctx']['error']}".removeprefix(": ")
    if fault["type"] == "model_type":
        if len(fault["loc"]) > 1:
            return f"{key} must be a table, such as {{ min = 1, max = 2 }} for a range"
        return f"{key} must be a section, written as [{key}]"
    return f"{key} is {str(fault['input'])[:40]!r}; it {fault['msg'].removeprefix('Input ').removeprefix('String ')}"


def read_settings(data: bytes, name: str, model: type[Settings], version: int) -> Settings:
    """Keys may be in any letter case. The file's own `version` must be the one given."""
    try:
        table = _lowered(tomllib.loads(data.decode("utf-8-sig")), name)
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name}: not valid TOML: {error}") from error
    if (found := table.pop("version", None)) is None:
        raise InputError(f"{name}: version is missing; begin the file with the line: version = {version}")
    if str(found) != str(version):
        raise InputError(f"{name}: version is {found!r}; this Wheelset reads version {version}")
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise InputError(f"{name}: {_explain(model, error)}") from error
