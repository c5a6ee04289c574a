"""Hides a camera password that was typed where none belongs, before the text is shown or kept."""

import re

# Without the scheme, which may be missing or mistyped. A colon before a slash or a port starts no password.
_IN_LOGIN = re.compile(r"(?<=\w:)(?!/|\d+/|\{password\}@)\S{1,256}(?=@)")
_AS_VALUE = re.compile(
    r"""(?<![a-z])((?:password|passwd|pwd|pass|loginpas) *= *)(?!\{password\})("[^"\n]*"|'[^'\n]*'|[^\s&;"']+)""", re.I
)


def masked(text: str) -> str:
    return _AS_VALUE.sub(r"\1***", _IN_LOGIN.sub("***", text))
