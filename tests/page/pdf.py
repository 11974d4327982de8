"""Reads the text of a PDF as Chromium writes it, which spares the tests a library."""

import re
import zlib


def text_of(pdf):
    """All the text, in the order in which it is drawn, without white space."""
    objects = {int(number): body for number, body in re.findall(rb"(\d+) 0 obj\n(.*?)\nendobj", pdf, re.DOTALL)}

    def stream(body, key):
        target = objects[int(re.search(key + rb" (\d+) 0 R", body)[1])]
        return zlib.decompress(target.split(b" stream\n", 1)[1]).decode("latin-1")

    def letters(font):
        table = stream(objects[font], b"/ToUnicode").split("endcodespacerange")[1]
        found = {}
        for first, last, code in re.findall(r"^<(\w+)> (?:<(\w+)> )?<(\w+)>$", table, re.MULTILINE):
            for offset in range(int(last or first, 16) - int(first, 16) + 1):
                units = (int(code, 16) + offset).to_bytes(len(code) // 2, "big")
                found[f"{int(first, 16) + offset:0{len(first)}X}"] = units.decode("utf-16-be")
        return found

    text = []
    for page in (body for body in objects.values() if b"/Type /Page\n" in body):
        # A font's name holds the number of its object.
        for font, glyphs in re.findall(r"/F(\d+) [\d.]+ Tf|<([0-9A-F]+)> Tj", stream(page, b"/Contents")):
            if font:
                table = letters(int(font))
            else:
                text += [table.get(glyph, "") for glyph in re.findall("." * len(next(iter(table))), glyphs)]
    return "".join("".join(text).split())
