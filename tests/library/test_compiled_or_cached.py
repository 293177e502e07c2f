import os
import subprocess
import sys

FIT = """
import askless, numpy as np
utilities = np.random.default_rng(12).gumbel(np.arange(12) / 4, size=(40, 12))
print(askless.fit(np.argsort(-utilities)[:, :9], "thurstone", unranked="unknown").message)
"""


def test_a_fit_is_the_same_to_the_last_digit_whether_its_kernels_were_cached_or_not(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled, cached = (
        subprocess.check_output([sys.executable, "-c", FIT], env=environment) for _ in range(2)
    )
    assert b"log_likelihood" in compiled
    assert compiled == cached
