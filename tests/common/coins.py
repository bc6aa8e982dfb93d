"""A trial that worker processes can import."""

import time


def toss(setting, rng, _):
    time.sleep(0.004)  # so that a worker is killed with work in hand
    return {"coin": {"heads": rng.random() < setting["chance"], "error": rng.standard_normal()}}
