"""Zeek's logs: tab-separated text, whose columns are named in a comment."""

import re
from collections.abc import Iterator
from typing import IO

from gradwire_core.data.formats.layout import Layout, as_text
from gradwire_core.data.formats.source import Opener
from gradwire_core.data.formats.text import TextSource
from gradwire_core.errors import InputError

# IoT-23 appends its two labels with three spaces, where Zeek would put a tab.
_IOT_23_GAP = b"   "


class ZeekSource(TextSource):
    def __init__(self, name: str, opener: Opener, head: bytes) -> None:
        fields = re.search(rb"^#fields\t([^\r\n]+)", head, re.MULTILINE)
        if not fields:
            raise InputError("this Zeek log has no #fields line with tabs between the names")
        self._fields = fields[1]
        header = as_text(self._with_tabs(self._fields)).split("\t")
        super().__init__(name, opener, Layout("\t", ".", header, fields.end(), has_quotes=False))

    def _blocks(self, stream: IO[bytes]) -> Iterator[bytes]:
        for block in super()._blocks(stream):
            if block.startswith(b"#") or b"\n#" in block:
                if set(re.findall(rb"(?m)^#fields\t([^\r\n]+)", block)) - {self._fields}:
                    raise InputError("it joins Zeek logs of different fields: keep to one kind")
                block = re.sub(rb"(?m)^#.*", b"", block)
            yield self._with_tabs(block)

    def _with_tabs(self, text: bytes) -> bytes:
        return text.replace(_IOT_23_GAP, b"\t") if _IOT_23_GAP in self._fields else text
