import pytest

from silkline.corpus.folder import make_folder
from silkline.errors import SilklineError
from silkline.util.files import replacing


def test_the_longest_legal_name_is_written(tmp_path):
    path = tmp_path / ("n" * 255)
    with replacing(path) as file:
        file.write(b"whole")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"whole")


def test_a_name_that_is_too_long_gets_a_message(tmp_path):
    path = tmp_path / ("n" * 304)
    with pytest.raises(SilklineError, match="name too long"), replacing(path) as file:
        file.write(b"lost")
    with pytest.raises(SilklineError, match="name too long"):
        make_folder(path)
    assert not list(tmp_path.iterdir())
