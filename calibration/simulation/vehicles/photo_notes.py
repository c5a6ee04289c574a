"""What the wheel boxes of the public truck photos do not tell. Model-labelled, from a look at all 498 of them."""

# Photos that no lane would show, or whose boxes are not the axles of one vehicle.
LEFT_OUT = {
    "trucks-park/20170418084956-140.jpg": "A pedestrian hides the last wheel, and would ride along with it",
    "trucks-park/20170418091544-140.jpg": "A pedestrian stands against the tail, and would ride along with it",
    "trucks-park/20170418101612-80.jpg": "A pedestrian stands against the tail, and would ride along with it",
    "trucks-backlit/20170418083536-550-51.jpg": "The front wheel has no box",
    "trucks-backlit/20170418083536-550-60.jpg": "The front wheel has no box",
    "trucks-backlit/20170418084910-550-65.jpg": "A vehicle in the next lane has a box",
    "trucks-backlit/20170418091632-550-23.jpg": "A vehicle in the next lane has boxes",
    "trucks-backlit/20170418091632-550-71.jpg": "A vehicle in the next lane has a box",
    "trucks-backlit/20170418095726-550-97.jpg": "A vehicle in the next lane has boxes",
}
# The photo's columns, (from, to), in which there is only a drawbar.
DRAWBARS_PX = {
    "trucks-backlit/20170418091632-550-10.jpg": (440, 570),
    "trucks-wide/GOPR6698-72.jpg": (426, 467),
    "trucks-wide/GOPR6698-74.jpg": (483, 545),
    "trucks-wide/GOPR6698-90.jpg": (344, 404),
}
