"""Lane settings to and from TOML."""

import tomlkit

from core.lane import Lane
from core.settings_text import read_settings

VERSION = 1


def lane_from_bytes(data: bytes, name: str) -> Lane:
    return read_settings(data, name, Lane, VERSION)


def lane_to_bytes(lane: Lane) -> bytes:
    """Each setting stands under its description."""
    document = tomlkit.document()
    document.add(tomlkit.comment("A Wheelset lane. Rows and columns are pixels from the picture's top left corner."))
    document["version"] = VERSION
    for name, values in lane.model_dump(mode="json").items():
        if values is None:
            continue
        table = tomlkit.table()
        for key, value in values.items():
            if description := type(getattr(lane, name)).model_fields[key].description:
                table.add(tomlkit.comment(description))
            if value is None:
                table.add(tomlkit.comment(f"{key} ="))
            else:
                table[key] = value
        document[name] = table
    return tomlkit.dumps(document).encode()


def with_new_geometry(data: bytes, lane: Lane) -> bytes:
    """A valid lane file with the picture and geometry of `lane`, and all else as its writer left it."""
    document = tomlkit.parse(data.decode("utf-8-sig"))
    for name, table in document.items():
        if name.lower() in ("picture", "geometry"):
            spellings = {key.lower(): key for key in table}
            for key, value in getattr(lane, name.lower()).model_dump().items():
                table[spellings.get(key, key)] = value
    return tomlkit.dumps(document).encode()
