"""Sends structlog's output to standard error, for people or as JSON."""

import logging
import sys

import structlog
from structlog.typing import Processor

_LEVELS = (logging.WARNING, logging.INFO, logging.DEBUG)


def configure(verbosity: int = 0, as_json: bool = False) -> None:
    """Warnings always show; a verbosity of 1 adds each step, and 2 the details."""
    processors: list[Processor] = [structlog.processors.add_log_level]
    if as_json:
        processors += [
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(default=str),
        ]
    else:
        processors.append(
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), sort_keys=False, exception_formatter=structlog.dev.plain_traceback
            )
        )
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(_LEVELS[min(verbosity, len(_LEVELS) - 1)]),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
