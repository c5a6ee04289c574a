"""The sender on real ptys and loopback sockets."""

import fcntl
import socket
import struct
import sys
import time

import pytest

from core.errors import InputError
from lane_app.link.receiver import PtyController, receive
from lane_app.link.sender import SerialSender
from lane_app.link.sentences import Sentence, encode

TIOCGEXCL = 0x80045440


def record(number):
    return encode("WSVEH", number, "x" * 50)


def numbers(receipts):
    return [int(receipt.fields[0]) for receipt in receipts if isinstance(receipt, Sentence)]


def test_a_burst_reaches_a_slow_reader_whole():
    # Reading takes longer than stall_s in all, so close() must go by progress.
    with PtyController(lambda _: time.sleep(0.0005)) as controller, SerialSender(controller.port, stall_s=1) as sender:
        for number in range(3000):
            sender.send(record(number))
    assert (sender.sent, sender.lost) == (3000, 0)
    assert numbers(controller.received) == list(range(3000))


def test_a_controller_that_never_reads_costs_no_time_and_bounded_memory(pty_pair):
    with SerialSender(pty_pair.port, max_queued=2000, stall_s=0.2) as sender:
        started_s = time.monotonic()
        for number in range(10_000):
            sender.send(record(number))
        assert time.monotonic() - started_s < 2
        assert sender.lost > 5000
        cpu_s = time.process_time()
        time.sleep(0.4)
        assert time.process_time() - cpu_s < 0.15
    assert sender.sent + sender.lost == 10_000
    assert numbers(receive([pty_pair.read()])) == list(range(sender.sent))


def test_a_full_line_drained_late_gives_each_record_once_despite_an_echo(pty_pair):
    with SerialSender(pty_pair.port) as sender:
        for number in range(1500):
            sender.send(record(number))
        pty_pair.write(record(0))
        time.sleep(0.3)
        assert sender.sent < 1500
        assert pty_pair.read_lines(1500) == list(map(record, range(1500)))


def test_records_wait_for_a_replugged_adapter(pty_pair):
    with SerialSender(pty_pair.port) as sender:
        sender.send(record(0))
        assert pty_pair.read_lines(1) == [record(0)]
        pty_pair.unplug()
        sender.send(record(1))
        sender.send(record(2))
        time.sleep(0.4)
        pty_pair.plug_in()
        assert pty_pair.read_lines(2) == [record(1), record(2)]
    assert (sender.sent, sender.lost) == (3, 0)


def test_close_gives_up_on_a_line_that_stays_down(pty_pair):
    with SerialSender(pty_pair.port, stall_s=0.2) as sender:
        pty_pair.unplug()
        sender.send(record(0))
    assert (sender.sent, sender.lost) == (0, 1)


def test_a_dropped_connection_is_made_again():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        with SerialSender(f"socket://127.0.0.1:{server.getsockname()[1]}") as sender:
            for number in range(2):
                with server.accept()[0] as connection:
                    connection.settimeout(10)
                    sender.send(record(number))
                    assert connection.recv(999) == record(number)


def test_a_url_without_a_descriptor():
    with SerialSender("loop://") as sender:
        for number in range(200):
            sender.send(record(number))
    assert (sender.sent, sender.lost) == (200, 0)


def test_a_port_has_one_user_at_a_time(pty_pair):
    def barred():
        return sys.platform == "linux" and struct.unpack("i", fcntl.ioctl(pty_pair.near_fd, TIOCGEXCL, bytes(4)))[0]

    with SerialSender(pty_pair.port):
        assert barred() or sys.platform != "linux"
        with pytest.raises(InputError, match="in use"):
            SerialSender(pty_pair.port)
    assert not barred()
    SerialSender(pty_pair.port).close()


def test_bad_ports(tmp_path):
    (tmp_path / "notes").write_text("keep")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for port, message in {
            str(tmp_path / "gone"): "no such port",
            str(tmp_path / "notes"): "not a serial port",
            str(tmp_path): "a folder",
            "pigeon://1": "no kind of serial port",
            "socket://127.0.0.1": "malformed",
            f"socket://127.0.0.1:{closed.getsockname()[1]}": "refused",
        }.items():
            with pytest.raises(InputError, match=message):
                SerialSender(port)
    with pytest.raises(InputError, match="baud"):
        SerialSender("loop://", baud=0)
