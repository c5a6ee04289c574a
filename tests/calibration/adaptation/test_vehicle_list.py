import pytest

from calibration.adaptation.vehicle_list import listed_axles
from core.errors import InputError

AXLES = [2, 5, 3, 2, 2, 6, 2, 9, 2, 4]
CLEAN = "vehicle,axles,note\n" + "".join(f"{at},{axles},blue\n" for at, axles in enumerate(AXLES, 1))


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace(";blue", ",0;blue, long").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", " , ").upper().encode(),
        CLEAN.replace("axles", "Number of axles").replace("\n", "\n,,\n\n").encode(),
        f"Axles\nLane 3, 14 May 2026,\n\n{CLEAN}".encode(),
        f"sep=;\n{CLEAN.replace(',', ';')}".encode(),
        CLEAN.replace("blue", '"grün, 2\nlang"').encode("cp1252"),
        "\n".join(["axles", *map(str, AXLES)]).encode(),
    ],
)
def test_a_list_as_people_save_it_reads_the_same(data):
    assert listed_axles(data, "v.csv") == AXLES


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("axles", "wheels").encode(), 'head a column "axles"'),
        (CLEAN.replace("note", "AXLES").encode(), "two columns"),
        (CLEAN.replace("2,5,", "2,five,").encode(), "line 3: axles is 'five'"),
        (CLEAN.replace("2,5,", "2,5.5,").encode(), "line 3: axles is '5.5'"),
        (CLEAN.replace("2,5,", "2,,").encode(), "line 3: no axle count"),
        (CLEAN.replace("2,5,", "2,4,5,").encode(), "line 3: more cells than headings"),
        (f"{CLEAN}Total,37,\n".encode(), "line 12: axles is '37'.*delete the row"),
        (b"axles\n2\n3\n", "lists 2 vehicles; a trial takes 10"),
    ],
)
def test_a_list_that_cannot_be_read_gets_its_cause(data, message):
    with pytest.raises(InputError, match=f"^v.csv.*{message}"):
        listed_axles(data, "v.csv")
