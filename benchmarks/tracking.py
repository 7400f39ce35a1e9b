"""Time, completion and body error of `track`, on the motions of *From Text to Torque*.

    python benchmarks/tracking.py [PROMPT_OR_FILE...] [--seeds 3] [--sim genesis]

Each policy is then evaluated in MuJoCo.
"""

import argparse
import json
import tempfile

import skillkit as sk

PROMPTS = (
    "a person walks forward",
    "a person waves with their right hand",
    "a person taps themselves on the head",
    "a person squats down and stands up",
    "a person jumps",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("motions", nargs="*", default=PROMPTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--sim", default="genesis")
    parser.add_argument("--minutes", type=float, default=6)
    given = parser.parse_args()
    for seed in range(given.seeds):
        for motion in given.motions:
            with tempfile.TemporaryDirectory() as run:
                trained = sk.track(motion, run, seed=seed, sim=given.sim, minutes=given.minutes)
                played = sk.evaluate(run, episodes=40, sim="mujoco")
            row = {"motion": motion, "seed": seed, "notes": trained["motions"][0]["notes"]}
            row |= {key: trained[key] for key in ("seconds", "samples")}
            row |= {key: played[key] for key in ("success_rate", "failures", "error_body_pos")}
            print(json.dumps(row), flush=True)
