"""PDFs with real text in them."""

import io

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf_of(pages, picture=b"", password=None):
    """Each page is a list of lines. `picture` is weight that each page carries and never draws."""
    writer = PdfWriter()
    font = _named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for lines in pages:
        page = writer.add_blank_page(595, 842)
        page[NameObject("/Resources")] = _named(Font=_named(F1=font))
        shown = "".join(f"({line}) Tj T* " for line in lines)
        page.replace_contents(_stream(f"BT /F1 11 Tf 14 TL 50 800 Td {shown}ET".encode()).flate_encode())
        if picture:
            page[NameObject("/Thumb")] = writer._add_object(_stream(picture))
    if password:
        writer.encrypt(password)
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _named(**entries):
    return DictionaryObject({NameObject(f"/{name}"): value for name, value in entries.items()})


def _stream(data):
    stream = DecodedStreamObject()
    stream.set_data(data)
    return stream
