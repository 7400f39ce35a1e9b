"""Trains skills with default settings, then measures the result on 1,000 fresh goals.

python benchmarks/skills.py SKILL...
"""

import json
import sys
import tempfile

from commands import COMMAND, measure

if __name__ == "__main__":
    for skill in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as run:
            for words in (["train", skill, "--out", run], ["eval", run, "--episodes", "1000"]):
                print(json.dumps({"skill": skill, **measure([COMMAND, *words, "--json"])}))
