"""The examples in docs/serial.md, by the word after their opening fence."""

import re
from pathlib import Path

MANUAL = (Path(__file__).parent.parent / "docs" / "serial.md").read_text(encoding="utf-8")


def examples(language):
    return "".join(re.findall(f"```{language}\n(.*?)```", MANUAL, re.DOTALL))


def wire_examples(language):
    return examples(language).replace("\n", "\r\n").encode()
