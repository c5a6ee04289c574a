"""The sections of a lane file that say what the lane is connected to."""

from core.settings_text import Section


class Site(Section):
    pass
