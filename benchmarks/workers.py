"""Samples a second with one worker and with two, and the time to the first PPO update.

    python benchmarks/workers.py SKILL... [--seed 0] [--cold]

An earlier run on that seed, if any, has cached the references. `--cold` starts with no cache.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

from skills import trained

SAMPLES_EACH = 40_000

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("skills", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cold", action="store_true")
    given = parser.parse_args()
    for skill in given.skills:
        for workers in (2,) if given.cold else (1, 2):
            with tempfile.TemporaryDirectory() as scratch:
                if given.cold:
                    os.environ["HOME"] = os.environ["XDG_CACHE_HOME"] = scratch
                options = "--samples", str(SAMPLES_EACH * workers), f"--set=train.workers={workers}"
                found = trained(skill, Path(scratch, "run"), given.seed, *options)
            print(json.dumps({"skill": skill, "workers": workers, **found}), flush=True)
