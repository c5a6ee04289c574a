from collections import deque

import numpy as np
import pytest
from core.trace.plain import Flattener, restored
from core.trace.trace import Tracer, read_trace

from core.counting.sighting import Outlook
from core.errors import InputError
from core.events import Flag
from core.pipeline import Pipeline
from core.trace import trace as trace_module
from lane_app.settings import load_model
from tests.lanes import SIDE_LANE


@pytest.mark.parametrize(
    ("max_bytes", "cut"), [(trace_module.MAX_BYTES, False), (20_000, False), (trace_module.MAX_BYTES, True)]
)
def test_every_event_replays_exactly_from_its_trace(two_vehicles, monkeypatch, max_bytes, cut):
    monkeypatch.setattr(trace_module, "MAX_BYTES", max_bytes)
    monkeypatch.setattr(trace_module, "RENEWED_AFTER_FRAMES", 5)
    pipeline, traces = Pipeline(SIDE_LANE, load_model()), {}
    tracer = Tracer(pipeline.counter)
    for frame in two_vehicles.frames[: two_vehicles.mid_truck if cut else None]:
        events = pipeline.step(frame)
        tracer.add(pipeline.sighting, bool(events))
        traces |= {event: tracer.trace(event) for event in events}
    traces |= {event: tracer.trace(event, finished=True) for event in pipeline.finish()}
    monkeypatch.undo()
    assert len(traces) == 2
    for event, trace in traces.items():
        data = trace.to_bytes("0.1.0", {"seq": event.seq})
        read, written_by, summary = read_trace(data, "x")
        assert (read.replay(), written_by, summary) == ((event, [event]), "0.1.0", {"seq": event.seq})
        assert sum(map(len, trace.sightings)) < max_bytes + 20_000
    with pytest.raises(InputError, match="damaged"):
        read_trace(data[:-200], "x")


def test_values_keep_their_types_and_what_is_shared_stays_shared():
    shared = [Outlook(1.5)]
    value = [
        shared,
        {"a": shared, (1, 2): {Flag.BOUNDARY}},
        deque([np.float32(0.1)], 3),
        SIDE_LANE.geometry,
        slice(1, None),
        np.eye(2, dtype="i2"),
    ]
    copy = restored(Flattener().flatten(value))
    assert (repr(copy), copy[0] is copy[1]["a"]) == (repr(value), True)


@pytest.mark.parametrize(
    "flat",
    [
        ["object", "subprocess:Popen", [], []],
        ["enum", "core.pipeline:Pipeline", 1],
        ["named", "core.trace.plain:deque", []],
        ["array", "O", [1], bytes(8)],
        {},
    ],
)
def test_reading_makes_nothing_but_cores_own_objects(flat):
    with pytest.raises((TypeError, ValueError)):
        restored(flat)
