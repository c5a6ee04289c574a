"""Exports in the shapes that labelling tools give them, each holding the same wheel."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from structlog.testing import capture_logs

from calibration.datasets import folders
from calibration.datasets.classes import Role, role_of
from calibration.datasets.photo import read_grey
from core.errors import InputError

WHEEL = [20, 40, 40, 20]
YOLO = "0 0.2 0.5 0.2 0.2\n"
PICTURE = None


def coco(name="a.jpg", boxes=((1, WHEEL, 0),), classes=("wheel",), size=(200, 100), **image):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": name, "width": size[0], "height": size[1], **image}],
            "annotations": [{"image_id": 7, "category_id": c, "bbox": b, "iscrowd": crowd} for c, b, crowd in boxes],
            "categories": [{"id": number, "name": name} for number, name in enumerate(classes, 1)],
        }
    )


def voc(name="a.jpg", size=(200, 100), difficult=0):
    return (
        f"<annotation><filename>{name}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
        f"<object><name>Tyre</name><difficult>{difficult}</difficult>"
        "<bndbox><xmin>20</xmin><ymin>40.0</ymin><xmax> 60 </xmax><ymax>60</ymax></bndbox></object></annotation>"
    )


def write(folder: Path, files: dict) -> Path:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is PICTURE:
            Image.new("L", (200, 100)).save(path)
        else:
            path.write_bytes(text.encode())
    return folder


EXPORTS = {
    "cvat coco": {
        "annotations/instances_train.json": coco(),
        "annotations/instances_val.json": coco(),
        "images/train/a.jpg": PICTURE,
        "images/val/a.jpg": PICTURE,
    },
    "roboflow coco": {
        "README.roboflow.txt": "2 images",
        **{f"{split}/_annotations.coco.json": coco(classes=("0", "spare")) for split in ("train", "valid")},
        **{f"{split}/a.jpg": PICTURE for split in ("train", "valid")},
    },
    "label studio coco": {"result.json": "\ufeff" + coco("..\\media\\1\\a%20b.jpg"), "images/a b.JPG": PICTURE},
    "coco with masks": {"annotations.json": coco(), "a.jpg": PICTURE, "masks/a.png": PICTURE, "._a.jpg": "x"},
    "roboflow yolo": {
        "data.yaml": "train: ../train/images\nnames: ['truck', 'wheel']\n",
        **{f"{split}/labels/a.txt": "0 .5 .5 1 1\n1 0.2 0.5 0.2 0.2" for split in ("train", "test")},
        **{f"{split}/images/a.jpg": PICTURE for split in ("train", "test")},
    },
    "ultralytics polygons": {
        "lane.yaml": "names:\n  0: wheel\n",
        **{f"labels/{split}/a.txt": "0 0.1 0.5 0.2 0.4 0.3 0.5 0.2 0.6" for split in ("train", "val")},
        **{f"images/{split}/a.png": PICTURE for split in ("train", "val")},
    },
    "ultralytics keypoints": {
        "data.yaml": "kpt_shape: [1, 2]\nnames: [wheel]",
        "labels/a.txt": "0 0.2 0.5 0.2 0.2 0.9 0.9",
        "images/a.jpg": PICTURE,
    },
    "cvat yolo": {
        "obj.names": "wheel\n",
        "train.txt": "data/obj_train_data/a.PNG\n",
        "obj_train_data/a.txt": YOLO,
        "obj_train_data/a.PNG": PICTURE,
    },
    "label studio yolo": {"classes.txt": "Wheel", "notes.json": "{}", "labels/a.txt": YOLO, "images/a.jpg": PICTURE},
    "labelimg yolo": {"classes.txt": "\ufeffaxle\r\ndog\r\n", "a.1.TXT": f"\ufeff{YOLO}\r\n", "a.1.JPEG": PICTURE},
    "yolo without names": {"a.txt": YOLO, "a.jpg": PICTURE},
    "cvat voc": {
        "labelmap.txt": "# label:color_rgb:parts:actions\n",
        "ImageSets/Main/default.txt": "a\n",
        "Annotations/a.xml": voc(),
        "JPEGImages/a.jpg": PICTURE,
        "SegmentationClass/a.png": PICTURE,
    },
    "labelimg voc, renamed": {"xml/b.xml": voc("C:\\old\\a.jpg", size=(0, 0)), "photos/b.jpg": PICTURE},
    "voc by file name": {"1.xml": voc("C:\\photos\\a.jpg"), "a.jpg": PICTURE},
}


@pytest.mark.parametrize("export", EXPORTS)
def test_reads_export(tmp_path, export):
    with capture_logs() as logs:
        photos = folders.load_photos([write(tmp_path / "lane", EXPORTS[export])])
    assert len(photos) == (2 if any("train" in name and name.endswith("g") for name in EXPORTS[export]) else 1)
    for photo in photos:
        assert photo.set_name == "lane"
        np.testing.assert_allclose(photo.wheels, [WHEEL])
    assert [(entry["log_level"], f"read {len(photos)} wheel" in entry["event"]) for entry in logs] == [("info", True)]


def test_folder_of_sets_in_every_format(tmp_path):
    for name, files in EXPORTS.items():
        write(tmp_path / name, files)
    write(tmp_path, {"README.txt": "Our sets", "docs/notes.txt": "none"})
    photos = folders.load_photos([tmp_path])
    assert {photo.set_name for photo in photos} == set(EXPORTS)
    assert len(folders.load_photos([tmp_path, tmp_path / "cvat voc"])) == len(photos)


def test_one_split_finds_the_class_names_above_it(tmp_path):
    (photo,) = folders.load_photos([write(tmp_path, EXPORTS["roboflow yolo"]) / "train"])
    np.testing.assert_allclose(photo.wheels, [WHEEL])


def test_crowds_spares_and_difficult_boxes_are_ignored_and_cut_wheels_kept(tmp_path):
    boxes = [(1, [-15, 40, 40, 20], 0), (1, WHEEL, 1), (2, [100, 0, 9, 9], 0), (3, [0, 0, 999, 99], 0)]
    labels = coco(boxes=boxes, classes=("wheel", "spare_tire", "truck"), run=12)
    write(tmp_path, {"c/a.jpg": PICTURE, "c/a.json": labels, "v/a.jpg": PICTURE, "v/a.xml": voc(difficult=1)})
    first, second = folders.load_photos([tmp_path])
    assert (first.wheels.tolist(), len(first.ignored), first.run) == ([[-15, 40, 40, 20]], 2, "12")
    assert (second.wheels.shape, second.ignored.tolist()) == ((0, 4), [WHEEL])


def test_only_an_empty_label_file_makes_a_negative(tmp_path):
    write(tmp_path, {"a.jpg": PICTURE, "a.txt": YOLO, "b.jpg": PICTURE, "b.txt": "", "c.jpg": PICTURE})
    with capture_logs() as logs:
        photos = folders.load_photos([tmp_path])
    assert [(photo.path.name, len(photo.wheels)) for photo in photos] == [("a.jpg", 1), ("b.jpg", 0)]
    assert [(entry["count"], entry["first"]) for entry in logs[:-1]] == [(1, "c.jpg")]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("tool_turns", [True, False])
def test_boxes_land_on_the_wheel_of_a_turned_photo(tmp_path, suffix, orientation, tool_turns):
    pixels = np.zeros((100, 200), np.uint8)
    pixels[10:30, 20:60] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(tmp_path / f"a.{suffix}", exif=exif)
    upright = read_grey(tmp_path / f"a.{suffix}")
    rows, columns = np.nonzero(upright > 128)
    box = [int(columns.min()), int(rows.min()), 20, 40]
    labels = coco(boxes=[(1, box, 0)], size=(100, 200)) if tool_turns else coco(boxes=[(1, [20, 10, 40, 20], 0)])
    (photo,) = folders.load_photos([write(tmp_path, {"a.json": labels})])
    assert photo.wheels.tolist() == [box]


def portrait_phone_photos(folder, annotations, **document):
    """Stored as 200×100, shown as 100×200. Each annotation is on a photo of its own."""
    exif = Image.Exif()
    exif[0x0112] = 6
    images = [{"width": 200, "height": 100, "id": n, "file_name": f"images/{n}.jpg"} for n in range(len(annotations))]
    common = {"category_id": 0, "segmentation": [], "ignore": 0, "iscrowd": 0}
    boxes = [common | {"image_id": number} | each for number, each in enumerate(annotations)]
    labels = {"images": images, "categories": [{"id": 0, "name": "wheel"}], "annotations": boxes}
    write(folder, {"result.json": json.dumps(labels | document)})
    for number in range(len(annotations)):
        Image.new("L", (200, 100)).save(folder / f"{number}.jpg", exif=exif)
    return [photo.wheels.tolist() for photo in folders.load_photos([folder])]


def test_label_studio_draws_upright_whatever_size_it_states(tmp_path):
    # Its rectangles are in upright pixels, and its polygons in shares of the stored size.
    polygon = {"bbox": [20, 10, 60, 15], "segmentation": [[20, 10, 80, 10, 80, 25, 20, 25]]}
    found = portrait_phone_photos(tmp_path, [{"bbox": [10, 20, 30, 30]}, polygon], info={"contributor": "Label Studio"})
    assert found == [[[10, 20, 30, 30]]] * 2


def test_a_box_that_fits_only_upright_speaks_for_its_whole_file(tmp_path):
    boxes = [[10, 20, 30, 30], [10, 150, 30, 30]]
    assert portrait_phone_photos(tmp_path, [{"bbox": box} for box in boxes]) == [[box] for box in boxes]


MASK = {"iscrowd": 1, "segmentation": {"counts": [2040, 20, 17940], "size": [100, 200]}}


@pytest.mark.parametrize(
    ("shape", "is_wheel"),
    [
        (MASK | {"attributes": {"occluded": False}}, True),
        (MASK | {"attributes": {"occluded": False, "ignore": True}}, False),
        (MASK | {"bbox": [20, 40, 20, 20], "area": 314}, True),
        (MASK | {"bbox": [20, 40, 20, 20], "area": 90}, False),
        (MASK | {"area": 628}, False),
    ],
)
def test_the_mask_of_one_wheel_is_a_wheel_and_a_crowd_is_not(tmp_path, shape, is_wheel):
    labels = json.loads(coco())
    labels["annotations"][0] |= shape
    (photo,) = folders.load_photos([write(tmp_path, {"a.jpg": PICTURE, "a.json": json.dumps(labels)})])
    assert (len(photo.wheels), len(photo.ignored)) == (is_wheel, not is_wheel)


def test_the_command_says_what_it_read_and_left_out(tmp_path, wheelset):
    boxes = [(1, WHEEL, 0), (1, WHEEL, 1), (1, WHEEL, 1), (2, WHEEL, 0), *[(3, WHEEL, 0)] * 3]
    labels = coco(boxes=boxes, classes=("frontwheel", "spare wheel", "Rad"))
    write(tmp_path / "lane", {"a.jpg": PICTURE, "a.json": labels})
    done = wheelset("--log-json", "train", "lane", "--out", "a.model", cwd=tmp_path)
    assert json.loads(done.stderr.splitlines()[0])["event"] == (
        "lane: read 1 wheel in 1 photo; left out 6 boxes: 3 of class 'Rad' (background), "
        "2 marked iscrowd (ignored), 1 of class 'spare wheel' (ignored)"
    )


TWO_BOXES = [(1, WHEEL, 0), (2, [25, 42, 30, 16], 0)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "--negatives"),
        ({"a.json": coco("b.jpg")}, "'b.jpg' is missing"),
        ({"a.txt": YOLO, "b.txt": YOLO}, r"'b\.\*' is missing"),
        ({"a.json": coco(size=(400, 200))}, "400×200, but .* is 200×100"),
        ({"a.json": coco(boxes=[(1, [190, 40, 40, 20], 0)])}, "outside that 200×100 picture"),
        ({"a.json": coco(boxes=[(1, [20, 40, 0, 20], 0)])}, "no area"),
        ({"a.json": coco(boxes=[(1, [20, 40], 0)])}, r"annotations\.0\.bbox"),
        ({"a.json": coco(boxes=[(5, WHEEL, 0)])}, "category_id '5'"),
        ({"a.json": coco()[:-9]}, "not valid JSON"),
        ({"a.json": coco(), "b.json": coco()}, "labelled twice"),
        ({"a.json": coco(), "a.jpg": "text"}, "not a picture"),
        ({"a.json": coco(boxes=TWO_BOXES, classes=("rad", "lkw"))}, "'lkw', 'rad'"),
        ({"a.json": coco(boxes=TWO_BOXES, classes=("wheel", "3 axles"))}, "whether '3 axles'"),
        ({"a.json": coco(boxes=TWO_BOXES, classes=("tyre", "wheel"))}, "mark the same wheel"),
        ({"a.json": coco(classes=("car", "wheel"))}, "'car'"),
        ({"a.txt": "0 40 50 40 20"}, "from 0 to 1"),
        ({"a.txt": "0 nan 0.5 0.2 0.2"}, "not a finite number"),
        ({"a.txt": YOLO + "0 0,2 0,5 0,2 0,2"}, "line 2"),
        ({"a.txt": YOLO + "1 .5 .5 1 1"}, "classes.txt"),
        ({"a.txt": "1 .5 .5 1 1", "classes.txt": "wheel"}, "class 1 is not in"),
        ({"a.txt": YOLO, "classes.txt": "wheel", "data.yaml": "names: [car]"}, "different classes"),
        ({"a.txt": YOLO, "data.yaml": "names: [car"}, "not valid YAML"),
        ({"a.txt": YOLO, "a.png": PICTURE}, "could mean"),
        ({"a.xml": voc()[:-5]}, "not valid XML"),
        ({"a.xml": voc().replace("40.0", "40,0")}, "<ymin>"),
        ({"a.xml": "<annotation><segmented>1</segmented></annotation>"}, "masks, .* export the set as COCO"),
        ({"a.xml": ""}, "not valid XML"),
        ({"a.xml": "<annotation>" + "<a/>" * 300_000}, "at most 1 MB"),
        ({"a.txt": YOLO * 1001}, "over 1,000 wheels"),
        ({"a.txt": YOLO, "data.yaml": "- a\n" * 300_000}, "at most 1 MB"),
        ({"a.json": "[" + "[]," * 5_000_000}, "at most 10,000,000 keys and values"),
        ({"a.json": coco().replace("200", "9" * 5000)}, "5000 digits$"),
    ],
)
def test_refuses_in_one_line(tmp_path, files, message):
    with pytest.raises(InputError, match=message) as refusal:
        folders.load_photos([write(tmp_path, {"a.jpg": PICTURE} | files)])
    assert "\n" not in str(refusal.value)


def test_a_picture_with_damaged_tags_is_read_as_it_is_stored(tmp_path):
    Image.new("L", (200, 100)).save(tmp_path / "a.jpg", exif=b"Exif\0\0damaged!")
    assert read_grey(tmp_path / "a.jpg").shape == (100, 200)


def test_unlabelled_folder_among_sets_is_refused(tmp_path):
    write(tmp_path, {"one/a.jpg": PICTURE, "one/a.txt": YOLO, "roads/b.jpg": PICTURE})
    with pytest.raises(InputError, match=r"roads: .*--negatives"):
        folders.load_photos([tmp_path])
    (photo,) = folders.load_wheel_free([tmp_path / "roads"])
    assert (photo.set_name, len(photo.wheels)) == ("roads", 0)
    with pytest.raises(InputError, match="mark wheels"):
        folders.load_wheel_free([tmp_path])


def test_labels_apart_from_their_pictures(tmp_path):
    write(tmp_path, {"labels.json": coco(), "bikes/a.jpg": PICTURE, "bikes/b.jpg": PICTURE})
    (photo,) = folders.load_coco(tmp_path / "labels.json", tmp_path / "bikes")
    assert (photo.set_name, photo.wheels.tolist()) == ("bikes", [WHEEL])


def test_picture_paths(tmp_path):
    write(tmp_path, {"x/b.PNG": PICTURE, "x/a.jpg": PICTURE, "x/a.txt": "", "c.jpg": PICTURE, "none/a.txt": ""})
    (tmp_path / "x/loop").symlink_to(tmp_path / "x")
    found = folders.picture_paths([tmp_path / "x", tmp_path / "c.jpg"])
    assert [path.name for path in found] == ["a.jpg", "b.PNG", "c.jpg"]
    for name, message in [("none", "no pictures"), ("gone", "No such file")]:
        with pytest.raises(InputError, match=message):
            folders.picture_paths([tmp_path / name])


@pytest.mark.parametrize(
    ("role", "names"),
    [
        (Role.WHEEL, ["Wheels", "TIRE", "front_wheel", "rearWheel", "truck-axle", "axle2", "raised axle"]),
        (Role.WHEEL, ["frontwheel", "REARWHEELS", "trucktyre", "wheelfront", "frontlefttire", "liftaxle2"]),
        (Role.IGNORED, ["sparewheel", "spare", "Spare tyre"]),
        (Role.OTHER, ["steeringwheel", "wheelarch", "threewheeler", "cartruck", "steel", "fire", "tiretracks"]),
        (Role.UNCLEAR, ["bigwheel", "whell", "axel", "nowheel", "2axle"]),
        (Role.OTHER, ["truck", "wheelchair", "two-wheeler", "steering wheel", "wheel rim", "entire"]),
        (Role.UNCLEAR, ["2-axle truck", "no wheel", "ferris wheel"]),
    ],
)
def test_class_names(role, names):
    assert [role_of(name) for name in names] == [role] * len(names)


def test_real_sets(shared_data):
    photos = folders.load_photos([shared_data / "stills"])
    assert len({photo.set_name for photo in photos}) == 7
    assert (len(photos), sum(len(photo.wheels) for photo in photos)) == (1079, 2327)
    assert not any(photo.size for photo in photos)
    assert all(photo.run for photo in photos if photo.set_name.startswith("trucks"))
