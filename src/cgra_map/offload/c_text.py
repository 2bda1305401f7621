"""Values as C source, so that users' text stays text."""

import os
import re
import textwrap

_PLAIN = re.compile(rb"[ -~](?<![\"\\?])")  # a question mark could begin a trigraph


def string(text: str) -> str:
    characters = (chr(byte) if _PLAIN.match(bytes([byte])) else _escape(byte) for byte in os.fsencode(text))
    return f'"{"".join(characters)}"'


def _escape(byte: int) -> str:
    return '\\"' if byte == ord('"') else f"\\{byte:03o}"


def identifier(text: str) -> str:
    return re.sub(r"\W|^(?=\d)|^$", "_", text, flags=re.A)


def byte_list(content: bytes) -> str:
    return "{" + "\n    ".join(textwrap.wrap(", ".join(map(str, content or b"\0")), 110)) + "}"
