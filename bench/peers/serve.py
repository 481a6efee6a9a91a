"""How the Python peers take requests: a function's name and its arguments, answered in JSON."""

import json
import os
import sys
import time


def serve(*functions):
    """Serves the request on the command line, or else one from each line of standard input, with tabs between its words."""
    by_name = {function.__name__: function for function in functions}
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever a library prints is no answer.
    for name, *words in [sys.argv[1:]] if sys.argv[1:] else (line.rstrip("\n").split("\t") for line in sys.stdin):
        answer = by_name[name](*(int(word) if word.isdigit() else word for word in words))
        print(json.dumps(answer), file=answers, flush=True)


def timed(work, wait=lambda: None):
    """The ms that work takes, with the device idle before and after, and its result."""
    wait()
    start = time.perf_counter()
    result = work()
    wait()
    return (time.perf_counter() - start) * 1e3, result
