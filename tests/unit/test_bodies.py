import pytest

from silkline.errors import UsageError
from silkline.web.bodies import read_json
from silkline.web.export_routes import NewDownload
from silkline.web.forms import read_form

MULTIPART = "multipart/form-data; boundary=b"
PART = b'--b\r\nContent-Disposition: form-data; name="q"%s\r\n\r\n%s\r\n'
END = b"--b--\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_body_gives_only_the_fields_that_it_has(encoding):
    body = '{"url": "é", "delay": 1, "depth": null, "include": ["a"]}'.encode(encoding)
    assert read_json(body, NewDownload) == {"url": "é", "delay": 1, "depth": None, "include": ["a"]}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("depth", ["true", "1.0", '"1"', "2147483648"]),
        ("delay", ["NaN", "1e999", "9" * 400, "false"]),
        ("include", ['"a"', "[1]", r'["\u0000"]', r'["\ud800"]', "{}"]),
        ("scope", ['"all"', r'"\ud800"', "[]"]),
        ("sitemaps", ["1", "null"]),
    ],
)
def test_a_wrong_field_is_named(name, values):
    for value in values:
        with pytest.raises(UsageError, match=f"^{name} cannot be"):
            read_json(f'{{"url": "a", "{name}": {value}}}'.encode(), NewDownload)


def test_deep_nesting_and_too_many_parts_are_refused():
    with pytest.raises(UsageError, match="must be a JSON object"):
        read_json(b"[" * 100_000, NewDownload)
    with pytest.raises(UsageError, match="too many parts"):
        read_form(PART % (b"", b"a") * 1001 + END, MULTIPART)


@pytest.mark.parametrize(
    "body",
    [
        PART % (b"", b"wolf") + END,
        PART % (b"", b"wolf"),
        (PART % (b"", b"wolf") + END).replace(b"\r", b""),
        PART % (b"\r\nContent-Transfer-Encoding: base64", b"d29sZg==") + END,
        b"--b\r\nX: y\r\n\r\nother\r\n" + PART % (b"", b"wolf") + END,
    ],
)
def test_a_sloppy_form_is_read(body):
    assert read_form(body, MULTIPART).fields["q"] == "wolf"


@pytest.mark.parametrize(
    ("option", "name"),
    [('filename="é.txt"'.encode(), "é.txt"), (b"filename*=UTF-8''%C3%A9.txt", "é.txt"), (b'filename="\xe9"', "\ufffd")],
)
def test_a_file_keeps_its_name_and_bytes(option, name):
    assert read_form(PART % (b"; " + option, b"\xff\n\r\n") + END, MULTIPART).files == {name: b"\xff\n\r\n"}
