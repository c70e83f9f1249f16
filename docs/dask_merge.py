"""Fits each partition of a table with `uq fit --like`, and reduces with `uq merge`.

    pip install "dask[distributed]"
    python dask_merge.py LIKE.uq OUT.uq PART.csv...

Every worker needs `uq` on its PATH and must be able to read the partitions. Only models travel.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import dask.bag
from dask.distributed import Client, LocalCluster


def uq(words, models):
    """Runs `uq WORDS MODEL... --out OUT` on models given as bytes, and returns OUT's bytes."""
    with tempfile.TemporaryDirectory() as folder:
        out, paths = Path(folder, "out.uq"), [Path(folder, f"{i}.uq") for i in range(len(models))]
        for path, model in zip(paths, models):
            path.write_bytes(model)
        subprocess.run(["uq", *words, *paths, "--out", out], check=True)
        return out.read_bytes()


def fit_all(like, parts):
    fitted = dask.bag.from_sequence(parts, npartitions=len(parts)).map(
        lambda part: uq(["fit", part, "--threads", "1", "--like"], [like])
    )
    return fitted.fold(lambda a, b: uq(["merge"], [a, b])).compute()


if __name__ == "__main__":
    like, out, *parts = map(Path, sys.argv[1:])
    # For a real cluster, give Client its scheduler's address instead.
    local = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with LocalCluster(**local) as cluster, Client(cluster):
        out.write_bytes(fit_all(like.read_bytes(), [part.resolve() for part in parts]))
