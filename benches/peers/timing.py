"""Time the peers for `cargo xtask bench`: a JSON request per line in, a JSON reply per line out.

The process stays alive between requests, so each peer is imported, compiled and warm.
"""

import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Request = dict[str, Any]

# Some peers print, which must not pass for a reply.
REPLIES = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

LONG = 2.0
"""Work that takes more seconds than this is timed once after its first run."""


@dataclass
class Job:
    """The peers of one job, and the Python package's way to do it."""

    peers: dict[str, Callable[[], Any]]
    # What a program must do besides, for the comparison of whole processes.
    files: Callable[[], object] = field(default=lambda: None)
    # What they should all return, if that is known.
    exact: Any = None
    # Run before each timing of `files`.
    prepare: Callable[[], object] = field(default=lambda: None)
    ours: Callable[[], Any] | None = None


def timed(work: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> float:
    prepare()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def distance(found: Any, exact: Any) -> float | None:
    """Relative to `exact`. A result that is a function is called first, untimed."""
    if exact is None or found is None:
        return None
    found = found() if callable(found) else found
    return float(
        np.nan_to_num(np.linalg.norm(np.asarray(found) - exact) / np.linalg.norm(exact), nan=1e99)
    )


def measure(name: str, work: Callable[[], Any], exact: Any) -> dict[str, Any]:
    """The shortest of at least three timings and half a second, after one run to warm up."""
    error, timings = distance(work(), exact), [timed(work)]
    while timings[0] < LONG and (len(timings) < 3 or sum(timings) < 0.5):
        timings.append(timed(work))
    return {"name": name, "seconds": min(timings), "error": error}


def serve(jobs: Mapping[str, Callable[[Request], Job]]) -> None:
    warnings.simplefilter("ignore")
    print("ready", file=REPLIES, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        job = jobs[request["job"]](request)
        # The peers' threads spin for a while after their work, and would take cores from ours.
        time.sleep(0.4 if job.ours else 0)
        reply = {
            "python": job.ours and measure("nlds", job.ours, job.exact),
            "peers": [measure(name, work, job.exact) for name, work in job.peers.items()],
            "file_seconds": min(timed(job.files, job.prepare) for _ in range(5)),
            "our_error": distance(request.get("weights"), job.exact),
        }
        print(json.dumps(reply), file=REPLIES, flush=True)
