"""Deploys the stack on MiniStack and the embedded PostgreSQL, and keeps it up until Ctrl-C."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from infra.emulator import client_environment, database_environment, ministack
from silkline.config import load_settings
from silkline.db.embedded import EmbeddedDatabase
from silkline.errors import SilklineError


def main(port: int) -> None:
    settings = load_settings()
    database = EmbeddedDatabase(settings.storage.folder / "local-cloud", settings.database.programs)
    try:
        with tempfile.TemporaryDirectory() as folder, ministack(port, Path(folder)) as endpoint:
            own = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
            environment = own | client_environment(endpoint) | database_environment(database.address())
            if subprocess.run([sys.executable, "-m", "infra", "deploy"], env=environment).returncode:
                sys.exit(1)
            variables = " ".join(f"{name}={value}" for name, value in client_environment(endpoint).items())
            print(
                f"Run that in another terminal, after: export {variables}\nRunning until you press Ctrl-C.", flush=True
            )
            signal.pause()
    finally:
        database.release()


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            main(int(sys.argv[1]))
    except SilklineError as error:
        sys.exit(f"local-cloud: {error}")
