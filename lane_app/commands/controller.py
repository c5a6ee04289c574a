"""`wheelset controller`: the other end of the serial line."""

import json
from contextlib import ExitStack

import click

from lane_app.link.port import DEFAULT_BAUD, MAX_BAUD, MIN_BAUD, close_port, open_port
from lane_app.link.receiver import Pty, port_chunks, receive
from lane_app.link.records import describe, to_record


@click.command("controller")
@click.argument("port")
@click.option("--baud", type=click.IntRange(MIN_BAUD, MAX_BAUD), default=DEFAULT_BAUD, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Stop after N sound sentences.")
def command(port: str, baud: int, as_json: bool, count: int | None) -> None:
    """Print what arrives on a serial line, as a lane controller.

    PORT is a device such as /dev/ttyUSB0, a pyserial URL such as socket://HOST:PORT, or the word "pty" to make
    a line within this machine and print its name.
    """
    with ExitStack() as cleanup:
        if port == "pty":
            pty = Pty()
            cleanup.callback(pty.close)
            port, chunks = pty.port, pty.chunks()
        else:
            opened = open_port(port, baud)
            cleanup.callback(close_port, opened)
            chunks = port_chunks(opened)
        click.echo(f"listening on {port}", err=True)
        sound = 0
        for receipt in receive(chunks):
            record = to_record(receipt)
            click.echo(json.dumps(record) if as_json else describe(receipt))
            sound += record["event"] != "garbled"
            if sound == count:
                return
