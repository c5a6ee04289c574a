"""The service behind the detector, fed with made-up vehicles. As a program, it lives and is killed many times.

python -m tests.vehicle_feed STATE PORT PROTOCOL KILLS
"""

import os
import random
import signal
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from core.site import Link, Site
from lane_app import logs
from lane_app.record import Message, Record, now_utc_ms
from lane_app.service.dispatch import Dispatch
from lane_app.service.state import Tenancy
from tests.waiting import until

FAST = {"baud": 4_000_000, "ack_timeout_s": 0.02}


def vehicle(number, utc_ms=None, **changes):
    axles, end_ms = 2 + number % 5, now_utc_ms() if utc_ms is None else utc_ms
    details = {"raised_positions": [], "axle_times_s": [round(0.31 * axle + 0.2, 3) for axle in range(axles)]}
    flags = ("weak_axle",) if number % 20 == 19 else ()
    record = Record("3", 0, 0, end_ms - 2000, end_ms, str(axles), axles, 0, "left_to_right", True, flags, details)
    return Message(replace(record, **changes))


def reversal(entry):
    return Message(replace(entry.message.record, cancelled_utc_ms=now_utc_ms()), is_reversal=True), entry


def _live(state, site, rng):
    with closing(Tenancy(state)):
        dispatch = Dispatch(state, "3", site)
        dispatch.start()
        for number in count() if rng else ():
            entry = dispatch.store.add(vehicle(number))
            time.sleep(rng.expovariate(100))
            if rng.random() < 0.1:
                dispatch.store.add(*reversal(entry))
        last = dispatch.store.add(vehicle(0))
        until(lambda: last.numbered and dispatch.store.is_idle and not dispatch.outbox.waiting, limit_s=240)
        dispatch.stop()


def main(state, port, protocol, kills):
    logs.configure()
    site, rng = Site(link=Link(port=port, protocol=protocol, **FAST)), random.Random(1)
    for life in range(int(kills)):
        if not (child := os.fork()):
            try:
                _live(Path(state), site, random.Random(life))
            finally:
                os._exit(1)
        time.sleep(rng.uniform(0, 0.15))
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    _live(Path(state), site, None)


if __name__ == "__main__":
    main(*sys.argv[1:])
