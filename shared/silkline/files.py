import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from silkline.errors import SilklineError


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A file to write, which takes the place of `path` only once it is whole."""
    is_special = path.exists() and not path.is_file()  # a pipe or a device
    draft = path if is_special else path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            if not is_special:
                file.flush()
                os.fsync(file.fileno())
                draft.replace(path)
    except OSError as error:
        raise SilklineError(f"cannot write {path} ({error.strerror or error}): choose another place") from error
    finally:
        if not is_special:
            with suppress(OSError):
                draft.unlink()
