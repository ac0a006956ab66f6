"""Run accentsep beside its peers: `python -m experiments.benchmarks [CASE ...]`.

Each case runs in a process of its own, so that its peak memory is its own.
"""

import platform
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import psutil

from experiments.benchmarks.harness import Row, watch

MODULES = (
    "studies",
    "large",
    "bookkeeping",
    "separability",
    "gaussian",
    "interfaces",
    "audit",
    "stages",
    "encoding",
    "report",
)


def cases() -> dict:
    modules = [import_module(f"{__package__}.{m}") for m in MODULES]
    return {name: case for module in modules for name, case in module.CASES.items()}


def line(row: Row) -> str:
    ratio = row.peer / row.ours
    targets = [
        f"{name} {target:g}x {'met' if ratio >= target else 'MISSED'}"
        for name, target in (("must", row.must), ("goal", row.goal))
        if target
    ]
    times = f"{row.ours:.4g} s against {row.peer:.4g} s ({row.against})"
    return f"{ratio:8.2f}x  {row.work}: {'; '.join(filter(None, [times, *targets, row.remark]))}"


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [text.partition(": ")[2] for text in lines if text.startswith("model name")]
    libraries = ("numpy", "scipy", "scikit-learn", "numba", "optuna", "mlflow")
    return (
        f"{names[0] if names else platform.machine()}, {psutil.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; Python {platform.python_version()}, "
        + ", ".join(f"{name} {version(name)}" for name in libraries)
    )


def main(names: list[str]) -> int:
    known = cases()
    if names[:1] == ["--inside"]:
        for row in known[names[1]]():
            print(line(row), flush=True)
        return 0
    if names == ["list"]:
        print(*known, sep="\n")
        return 0
    if unknown := set(names) - set(known):
        return f"No case {', '.join(unknown)}; the cases are {', '.join(known)}"
    print(machine(), flush=True)
    failures = 0
    for name in names or known:
        print(f"\n{name}", flush=True)
        run = watch([sys.executable, "-m", __package__, "--inside", name])
        failures += run.code != 0
        print(
            f"{'':11}peak memory {run.peak / 1e6:,.0f} MB, {run.seconds:.0f} s in all", flush=True
        )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
