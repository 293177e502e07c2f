"""A throw-away service for your own tests. It needs the service installed, not only the client."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def local_service(*flags: str) -> Iterator[str]:
    """Runs an empty service on a free loopback port, and yields its address.

    `flags` go to `askless serve`. ASKLESS_ variables are ignored, so it never meets real data.
    """
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ASKLESS_")}
    with tempfile.TemporaryDirectory(prefix="askless-") as folder:
        store = (
            ()
            if any(flag.startswith(("--redis-url", "--data-dir")) for flag in flags)
            else ("--data-dir", folder)
        )
        command = [sys.executable, "-m", "askless_service", "serve", "--port", "0", *store]
        # However this process ends, the pipe closes, and the service stops.
        command += ["--until-stdin-closes", *flags]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
        ) as server:
            try:
                assert server.stdout
                if not (line := server.stdout.readline()):
                    raise RuntimeError("The askless service did not start. Its error is above.")
                yield line.split()[-1]
            finally:
                server.terminate()
                server.wait()
