"""With this folder on PYTHONPATH, a service's random choices are the same on every run.

Python imports it at start-up. Every generator made without a seed becomes one seeded generator,
which starts again whenever a test connects to the socket that RESEED_SOCKET names.
"""

import os
import socket
import threading

import numpy as np

_default_rng, _shared = np.random.default_rng, np.random.default_rng(0)
np.random.default_rng = lambda seed=None: _shared if seed is None else _default_rng(seed)


def _reseed_on_each_connection(listener):
    while True:
        with listener.accept()[0]:
            _shared.bit_generator.state = _default_rng(0).bit_generator.state


# The service's own child processes must not inherit the socket's name.
if _path := os.environ.pop("RESEED_SOCKET", None):
    _listener = socket.create_server(_path, family=socket.AF_UNIX)
    threading.Thread(target=_reseed_on_each_connection, args=[_listener], daemon=True).start()
