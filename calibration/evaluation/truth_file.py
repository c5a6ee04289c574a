"""Reads the truth file of a clip."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from calibration.evaluation.vehicles import Truth
from core.errors import InputError
from core.events import Direction
from core.settings_text import spelled

MAX_BYTES = 32 * 2**20


class _Vehicle(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    start_s: float
    end_s: float
    axles: int = Field(ge=0)
    direction: Annotated[Direction | None, BeforeValidator(spelled)] = None
    vehicle_class: str | None = Field(default=None, alias="class")
    kind: str | None = None
    flags: list[str] = []
    allowed_flags: list[str] = []


class _File(BaseModel):
    vehicles: list[_Vehicle]


def truths_from_bytes(data: bytes, name: str) -> list[Truth]:
    try:
        vehicles = _File.model_validate_json(data.decode("utf-8-sig")).vehicles
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: not UTF-8 text; save it as UTF-8") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = " ".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        raise InputError(f"{name}: {place + ': ' if place else ''}{fault['msg']}") from error
    return [vehicle.model_dump(by_alias=True, exclude_none=True) for vehicle in vehicles]
