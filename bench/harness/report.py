"""The table and the JSON file. Both grow as results come, so a run that is cut short loses nothing."""

import json
import statistics
import sys
import threading
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass


def median(samples):
    """The median of a list, a lone figure itself, or None where a peer gave no answer."""
    if not isinstance(samples, list):
        return samples
    return statistics.median(samples) if samples and None not in samples else None


def shown(value, unit):
    if value is None:
        return ""
    if unit == "ms" and abs(value) < 1:
        value, unit = value * 1e3, "µs"
    return (f"{value:,.0f} {unit}" if abs(value) >= 1000 else f"{value:.4g} {unit}").strip()


@dataclass
class Within:
    """gplan's figure is at most so many times the peer's."""

    times: float

    def judge(self, ours, theirs):
        return f"{ours / theirs:.3f}x", ours / theirs <= self.times

    def __str__(self):
        return f"at most {self.times:g}x"


@dataclass
class Faster:
    """The peer takes at least so many times as long as gplan."""

    times: float

    def judge(self, ours, theirs):
        return f"{theirs / ours:.2f}x faster", theirs / ours >= self.times

    def __str__(self):
        return f"at least {self.times:g}x faster"


class Report:
    def __init__(self, hardware, path):
        self.path, self.lock = path, threading.Lock()
        self.data = {"hardware": hardware, "wall_s": {}, "lines": [], "series": {}}
        self.current, self.headed = None, False
        print("\n".join(f"- {name}: {value}" for name, value in hardware.items()), flush=True)

    @contextmanager
    def section(self, name):
        self.current, self.headed, start = name, False, time.monotonic()
        print(f"\n## {name}\n", flush=True)
        yield
        self.data["wall_s"][name] = round(time.monotonic() - start, 1)
        print("\n" * self.headed + f"Wall time: {self.data['wall_s'][name]} s.", flush=True)
        self.save()

    def compare(self, work, ours, peer, theirs, target=None, unit="ms", **details):
        """A line that sets gplan's samples beside a peer's."""
        ratio, result = "", "skipped"
        if median(theirs) is not None:
            ratio, met = (target or Within(0)).judge(median(ours), median(theirs))
            result = verdict(met) if target else ""
        cells = [shown(median(ours), unit), f"{shown(median(theirs), unit)} ({peer})".strip(), ratio, str(target or "")]
        self.add(work, cells, result, unit=unit, gplan=ours, peer=theirs, **details)

    def check(self, work, figure, target, met, unit="", beside="", **details):
        """A line that holds a figure to a fixed bound. met is only called if there is a figure."""
        result = "skipped" if figure is None else verdict(met(figure))
        self.add(work, [shown(figure, unit), beside, "", target], result, unit=unit, gplan=figure, **details)

    def trouble(self, work, result, cause, trace):
        self.add(work, ["", " ".join(cause.replace("|", "/").split())[:200], "", ""], result, error=trace)
        if result == "failed":
            print(trace, file=sys.stderr, flush=True)

    def series(self, name, points):
        self.data["series"][name] = points
        self.save()

    def add(self, work, cells, result, **raw):
        with self.lock:
            if not self.headed:
                print("| Work | gplan | Peer | Ratio | Target | Result |\n|---|---|---|---|---|---|")
                self.headed = True
            print("| " + " | ".join([work, *cells, result]) + " |", flush=True)
            self.data["lines"].append({"section": self.current, "work": work, "target": cells[-1], "result": result, **raw})
            self.save()

    def save(self):
        if self.path:
            self.path.write_text(json.dumps(self.data) + "\n")

    def summarize(self):
        """Prints the totals, and returns the exit status: 1 if something could not be measured."""
        counts = Counter(line["result"] for line in self.data["lines"])
        totals = ", ".join(f"{counts[result]} {result}" for result in ("met", "missed", "skipped", "failed"))
        print(f"\n{totals}, in {sum(self.data['wall_s'].values()):.0f} s.", flush=True)
        return int(counts["failed"] > 0)


def verdict(met):
    return "met" if met else "missed"
