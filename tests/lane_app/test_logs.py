import subprocess
import sys

import structlog

from lane_app.logs import MAX_REPEATS, RepeatLimit


def test_repeats_are_limited_and_counted_but_vehicles_are_not():
    now_s, passed = [0.0], []
    limit = RepeatLimit(lambda: now_s[0])
    log = structlog.wrap_logger(structlog.ReturnLogger(), [limit, lambda _, __, entry: passed.append(entry) or ""])
    for _ in range(100):
        log.warning("alarm raised", alarm="too_dark")
        log.info("vehicle")
    log.warning("alarm raised", alarm="link_down")
    now_s[0] = 61
    log.warning("alarm raised", alarm="too_dark")
    assert (len(passed), passed[-1]["left_out"]) == (100 + MAX_REPEATS + 2, 100 - MAX_REPEATS)


def test_a_log_that_nobody_reads_holds_nothing_up():
    program = """
import structlog
from lane_app import logs
with logs.unattended(1, True):
    for _ in range(5000):
        structlog.get_logger().info("vehicle", padding="x" * 200)
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
