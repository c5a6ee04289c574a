"""Labels as any format gives them, checked against their pictures and turned into photos."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from calibration.datasets.classes import Role, assign_roles
from calibration.datasets.photo import Photo
from calibration.datasets.pictures import Header, read_header
from calibration.datasets.stretch import unstretched
from calibration.datasets.summary import summary
from core.errors import InputError

EDGE_TOLERANCE_PX = 2.0
MAX_WHEELS_A_PICTURE = 1000


@dataclass(frozen=True)
class Box:
    class_name: str
    # Left, top, width, height.
    rectangle: tuple[float, float, float, float]
    # The mark that makes it neither wheel nor background, such as "difficult".
    doubt: str | None = None
    # Drawn on the upright picture, and then scaled to the stated size.
    scaled: bool = False


@dataclass(frozen=True)
class LabelledPicture:
    picture: Path
    label_file: Path
    boxes: list[Box]
    # The (width, height) that the labels were made on, where the file says.
    stated_size: tuple[float, float] | None = None
    # The boxes are shares of the picture's size, not pixels.
    relative: bool = False
    run: str | None = None
    # The boxes were drawn on the upright picture, even if the stated size is the stored one.
    upright: bool = False


@dataclass
class Labels:
    pictures: list[LabelledPicture] = field(default_factory=list)
    # Classes that the files list, whether or not a box has them.
    declared_classes: set[str] = field(default_factory=set)

    @property
    def used_classes(self) -> set[str]:
        return {box.class_name for labelled in self.pictures for box in labelled.boxes}


def to_photos(labels: Labels, source: Path, set_name: str, resized: bool = False) -> tuple[list[Photo], str]:
    """The photos and a summary. `source` is the folder or file to name in a message about the whole set."""
    roles = assign_roles(labels.used_classes, labels.declared_classes, source)
    label_files: dict[Path, Path] = {}
    for labelled in labels.pictures:
        if labelled.picture in label_files:
            raise InputError(
                f"{labelled.picture}: labelled twice, in {label_files[labelled.picture]} and in "
                f"{labelled.label_file}; remove one entry, or add the picture that it meant"
            )
        label_files[labelled.picture] = labelled.label_file
    pictures = sorted(labels.pictures, key=lambda labelled: labelled.picture)
    headers = [read_header(labelled.picture) for labelled in pictures]
    # One tool wrote the whole file, so one picture speaks for all.
    upright = {
        each.label_file for each, header in zip(pictures, headers, strict=True) if _fits_only_upright(each, header)
    }
    photos = [
        _to_photo(replace(each, upright=each.upright or each.label_file in upright), header, roles, set_name)
        for each, header in zip(pictures, headers, strict=True)
    ]
    photos = unstretched(photos, [header.upright_size for header in headers], resized)
    reasons = (_why_left_out(box, roles[box.class_name]) for labelled in pictures for box in labelled.boxes)
    return photos, summary(photos, Counter(filter(None, reasons)))


def _why_left_out(box: Box, role: Role) -> str | None:
    if role is Role.WHEEL:
        return box.doubt and f"marked {box.doubt} (ignored)"
    return f"of class {box.class_name[:40]!r} ({'ignored' if role is Role.IGNORED else 'background'})"


def _fits_only_upright(labelled: LabelledPicture, header: Header) -> bool:
    if not labelled.stated_size == header.stored_size != header.upright_size:
        return False
    rectangles = _rectangles(labelled.boxes)
    return not _outside(rectangles, header.upright_size).any() and bool(_outside(rectangles, header.stored_size).any())


def _rectangles(boxes: Collection[Box]) -> np.ndarray:
    return np.array([box.rectangle for box in boxes], float).reshape(-1, 4)


def _outside(rectangles: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The edge may cut a wheel, but half of its width and of its height must be in view."""
    corners, extents = rectangles[..., :2], rectangles[..., 2:]
    in_view = np.minimum(corners + extents, size) - np.maximum(corners, 0)
    return np.asarray((in_view < extents / 2 - EDGE_TOLERANCE_PX).any(axis=-1))


def _to_photo(labelled: LabelledPicture, header: Header, roles: dict[str, Role], set_name: str) -> Photo:
    boxes = [box for box in labelled.boxes if roles[box.class_name] is not Role.OTHER]
    if len(boxes) > MAX_WHEELS_A_PICTURE:
        raise InputError(f"{labelled.label_file}: {labelled.picture.name} has over {MAX_WHEELS_A_PICTURE:,} wheels")
    rectangles = _upright_rectangles(boxes, labelled, header)
    for rectangle in rectangles:
        _check_rectangle(rectangle, labelled, header.upright_size)
    counted = np.array([roles[box.class_name] is Role.WHEEL and not box.doubt for box in boxes], bool)
    names = [box.class_name for box, counts in zip(boxes, counted, strict=True) if counts]
    _check_one_box_a_wheel(rectangles[counted], names, labelled)
    return Photo(labelled.picture, set_name, rectangles[counted], rectangles[~counted], labelled.run)


def _upright_rectangles(boxes: Collection[Box], labelled: LabelledPicture, header: Header) -> np.ndarray:
    rectangles = _rectangles(boxes)
    if labelled.relative:
        return rectangles * np.tile(header.upright_size, 2)
    if labelled.stated_size is None or labelled.stated_size == header.upright_size:
        return rectangles
    if labelled.stated_size == header.stored_size and labelled.upright:
        rectangles[[box.scaled for box in boxes]] *= np.tile(np.divide(header.upright_size, header.stored_size), 2)
        return rectangles
    if labelled.stated_size == header.stored_size:  # The tool did not obey the EXIF rotation.
        return header.turn_upright(rectangles)
    (stated_width, stated_height), (width, height) = labelled.stated_size, header.upright_size
    raise InputError(
        f"{labelled.label_file}: labels a picture of {stated_width:g}×{stated_height:g}, "
        f"but {labelled.picture} is {width}×{height}; use the pictures that were labelled"
    )


def _check_rectangle(rectangle: np.ndarray, labelled: LabelledPicture, size: tuple[int, int]) -> None:
    if not np.isfinite(rectangle).all():
        fault = "has a value that is not a finite number; remove it"
    elif (rectangle[2:] <= 0).any():
        fault = "has no area; remove it"
    elif _outside(rectangle, size):
        advice = "YOLO coordinates run from 0 to 1" if labelled.relative else "correct or remove it"
        fault = f"lies outside that {size[0]}×{size[1]} picture; {advice}"
    else:
        return
    left, top, width, height = rectangle
    raise InputError(
        f"{labelled.label_file}: the box of {width:g}×{height:g} px at ({left:g}, {top:g}) "
        f"on {labelled.picture.name} {fault}"
    )


def _check_one_box_a_wheel(rectangles: np.ndarray, names: list[str], labelled: LabelledPicture) -> None:
    """Some sets box the rim as "wheel" inside a "tyre", and taking both would teach two sizes for one wheel."""
    if len(set(names)) < 2:
        return
    centres = rectangles[:, :2] + rectangles[:, 2:] / 2
    for centre, height, name in zip(centres, rectangles[:, 3], names, strict=True):
        for other in np.flatnonzero(np.hypot(*(centres - centre).T) < height / 4):
            if names[other] != name:
                raise InputError(
                    f"{labelled.label_file}: the classes {name!r} and {names[other]!r} mark the same wheel on "
                    f"{labelled.picture.name}; keep the one that takes in the whole tyre and rename the other 'rim'"
                )
