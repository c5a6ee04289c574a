"""`wheelset calibrate`: what a technician does on site."""

import click

from lane_app.commands import (
    calibrate_adapt,
    calibrate_auto,
    calibrate_check,
    calibrate_record,
    calibrate_rollback,
    calibrate_scale,
    calibrate_serial,
)


@click.group("calibrate")
def command() -> None:
    """Set up a lane."""


command.add_command(calibrate_auto.command)
command.add_command(calibrate_check.command)
command.add_command(calibrate_scale.command)
command.add_command(calibrate_serial.command)
command.add_command(calibrate_record.command)
command.add_command(calibrate_adapt.command)
command.add_command(calibrate_rollback.command)
