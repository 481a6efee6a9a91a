#!/usr/bin/env python3
"""Draws the cost of each way to update against the graph's size: bench/plot.py RESULTS.json > plot.svg"""

import json
import math
import sys

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 680, 380, 80, 550, 50, 325
WAYS = {"nodes": ("node update", "#0072b2"), "graph": ("whole update", "#009e73"), "rebuild": ("rebuild", "#d55e00")}


def log_axis(values, start, end):
    """The powers of ten around the values, and a function from a value to its place."""
    low = math.floor(math.log10(min(values)))
    high = max(math.ceil(math.log10(max(values))), low + 1)
    return [10**power for power in range(low, high + 1)], lambda value: round(start + (end - start) * (math.log10(value) - low) / (high - low), 1)


def text(x, y, words, anchor="middle", color="#222"):
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{color}">{words}</text>'


def draw(points, device):
    sizes, x = log_axis([point["nodes"] for point in points], LEFT, RIGHT)
    times, y = log_axis([point["ms"] for point in points], BOTTOM, TOP)
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" font-size="13">'
    yield f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>'
    yield text(WIDTH / 2, 25, f"Applying one edited scalar ({device})")
    yield text((LEFT + RIGHT) / 2, HEIGHT - 12, "Nodes in the graph")
    for size in sizes:
        yield f'<path d="M{x(size)} {TOP}V{BOTTOM}" stroke="#ddd"/>' + text(x(size), BOTTOM + 20, f"{size:,}")
    for ms in times:
        yield f'<path d="M{LEFT} {y(ms)}H{RIGHT}" stroke="#ddd"/>' + text(LEFT - 8, y(ms) + 4, f"{ms:g} ms", "end")
    for way, (name, color) in WAYS.items():
        places = [(x(point["nodes"]), y(point["ms"])) for point in points if point["strategy"] == way]
        corners = " ".join(f"{across},{down}" for across, down in places)
        yield f'<polyline points="{corners}" fill="none" stroke="{color}" stroke-width="2"/>'
        yield from (f'<circle cx="{across}" cy="{down}" r="3" fill="{color}"/>' for across, down in places)
        yield text(places[-1][0] + 10, places[-1][1] + 4, name, "start", color)
    yield "</svg>"


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with open(sys.argv[1]) as file:
        results = json.load(file)
    if "strategies" not in results["series"]:
        sys.exit(f"{sys.argv[1]} has no results of the edit section")
    print("\n".join(draw(results["series"]["strategies"], results["hardware"]["GPU"])))
