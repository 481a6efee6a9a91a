"""Coming back from an illegal address, and staying flat through many edits."""

import os
import subprocess
import time
from collections import Counter
from contextlib import closing

from harness import configs
from harness.bench import KERNELS, ask_nvidia_smi
from harness.process import Dialogue, now_ms, require
from harness.report import Within
from harness.workspace import proc_number, variables

PARTS = 16
# A cycle of the soak has 100 updates and 10 rebuilds, and ends on the config that it began with.
UPDATES, REBUILDS = 100, 10
SOAK_SECONDS = 60


def preparations(bench):
    return [bench.warm("baseline", "build", 1)]


def measure(bench):
    with bench.attempt("Recover from an illegal address", 45):
        fault(bench)
    with bench.attempt("Many edits", SOAK_SECONDS + 15):
        soak(bench)


def time_to_context(command):
    """From the start of the process until it has a context. Its exit is left out."""
    start = now_ms()
    with closing(Dialogue(command, subprocess.STDOUT)) as dialogue:
        float(dialogue.line(20))
        ms = now_ms() - start
        dialogue.child.wait()
    return ms


def fault(bench):
    words = bench.size(1 << 28, 1 << 12)
    workspace, sizes = bench.workspace((KERNELS / "recovery.hcl").read_text()), variables(parts=PARTS, words=words)

    def checksums():
        workspace.apply(*sizes, *variables(phase="checksum"))
        return workspace.values("sums")

    workspace.apply(*sizes, *variables(phase="scramble"))
    before = checksums()
    require(len(set(before)) == PARTS, f"the data is not scrambled: {before}")

    ours, theirs, details, bare = [], [], [], bench.peers["baseline"].alone("context")
    for _ in range(bench.size(4, 2)):
        ticks = workspace.values("ticks")[0]
        workspace.apply(*sizes, *variables(offset=1 << 44), "-replays", 0)
        start = now_ms()
        failed = workspace.run("replay", check=False)
        result = workspace.apply(*sizes)
        good = workspace.values("ticks")[0] == ticks + 1
        ours.append(now_ms() - start)
        require(failed.status == 1 and "illegal" in failed.stderr.lower(), f"the replay did not fault: {failed.stderr}")
        require(good, "the result after the fault is wrong")
        details.append({"faulting_replay_ms": failed.ms, **result["timings_ms"]})
        time.sleep(1.2)  # Neither the old worker's exit nor the start of a spare one must slow the peer.
        theirs.append(bare and time_to_context(bare))

    resident = f"{PARTS * words * 4 / (1 << 30):.3g} GiB"
    for which, taken in [("the first", slice(1)), ("a later", slice(1, None))]:
        work = f"From {which} illegal address to the next good result, {resident} resident"
        bench.report.compare(work, ours[taken], "starting a bare context", theirs, Within(1.3), timings_ms=details[taken])
    unchanged = sum(a == b for a, b in zip(before, checksums()))
    bench.report.check(f"Parts of the {resident} whose checksum is unchanged", unchanged, f"all {PARTS}", lambda n: n == PARTS)


def cycle():
    """Yields (content, strategy, file) for each edit: 10 kernel edits, 10 resizes, 80 scalars and 10 rebuilds."""
    source, scalar, length, extra = (KERNELS / "chain.cu").read_text(), 1, 0, 0
    for turn in range(1, REBUILDS + 1):
        yield source.replace("+= a", f"+= a * {turn % 5 + 2}"), "update", "chain.cu"
        length = turn % 5
        yield soak_config(scalar, length, extra), "update", None
        for scalar in range(8, 0, -1):
            yield soak_config(scalar, length, extra), "update", None
        extra = turn % 2
        yield soak_config(scalar, length, extra), "rebuild", None


def soak_config(scalar, length, extra):
    """No node writes the buffer that is resized, since -watch waits a second before it discards written data."""
    return configs.literal([scalar] + [1] * (15 + extra)) + f"""
buffer "resized" {{
  type  = "f32"
  shape = [{configs.THREADS << 3 * length}]
}}

buffer "head" {{
  type  = "f32"
  shape = [{configs.THREADS}]
}}

memcpy "head" {{
  from = view(buffer.resized, 0, {configs.THREADS})
  to   = buffer.head
}}
"""


def soak(bench):
    def device_mib():
        return int(ask_nvidia_smi("memory.used")[0])

    def usage():
        figures = {("Device memory", "MiB"): device_mib() - others_mib} if bench.gpu else {}
        for role in ("keeper", "worker"):
            pid = status[f"{role}_pid"]
            figures[f"Descriptors of the {role}", ""] = len(os.listdir(f"/proc/{pid}/fd"))
            figures[f"Resident memory of the {role}", "MiB"] = proc_number(pid, "status", "VmRSS") / 1024
        return figures

    others_mib, cycles = bench.gpu and device_mib(), bench.size(100, 5)
    workspace, edits, made, history = bench.workspace(soak_config(1, 0, 0)), list(cycle()), Counter(), []
    with workspace.watching() as watch:
        status, start = workspace.json("status"), now_ms()
        for done in range(1, cycles + 1):
            for content, strategy, name in edits:
                watch.edit(content, strategy, name)
                made[strategy] += 1
            if done % bench.size(4, 1) == 0:
                history.append(usage())
            if now_ms() - start > SOAK_SECONDS * 1e3:
                break
        took = now_ms() - start
    require(workspace.json("status")["worker_pid"] == status["worker_pid"], "the worker was replaced")
    configs.verify_sum(workspace, 16 * 2)

    work, target = f"{made['update']:,} updates and {made['rebuild']:,} rebuilds", f"{cycles * UPDATES:,} and {cycles * REBUILDS:,}"
    bench.report.check(work, took / 1e3, target, lambda _: done == cycles, "s")
    fifth = max(1, len(history) // 5)
    for name, unit in history[0]:
        series = [figures[name, unit] for figures in history]
        bench.report.compare(f"{name}, in the last fifth", series[-fifth:], "the second fifth", series[fifth : 2 * fifth], Within(1.05), unit, history=series)
