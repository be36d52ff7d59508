import codecs

import pytest

from fabricgen.errors import InputError
from fabricgen.formats.text import decode

TEXT = "description: Zürich, 5 € a port\n"


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-32")),
        codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    ],
)
def test_each_encoding_gives_the_same_text(content):
    assert decode(content, "f") == TEXT


@pytest.mark.parametrize("content", [b"", codecs.BOM_UTF8])
def test_an_empty_file_is_empty_text_and_logs_nothing(content, caplog):
    assert decode(content, "f") == ""
    assert not caplog.records


@pytest.mark.parametrize(
    "content",
    [
        b"a\x81",
        bytes(range(256)) * 4,
        "名前: 東京、大阪\n".encode("shift-jis"),
        "gpus: 8\n".encode("utf-16-le"),
    ],
    ids=["in no encoding", "binary", "shift-jis", "utf-16 without a mark"],
)
def test_what_would_need_a_guess_is_refused(content):
    with pytest.raises(InputError, match="not a text file"):
        decode(content, "f")
