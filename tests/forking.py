"""Commands in processes of their own, forked from one that has done the imports."""

import multiprocessing
import os
import pkgutil
import signal
from contextlib import redirect_stdout, suppress

import psutil

from accentsep.cli import main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["accentsep.tracking.search", "accentsep.search.starting", "accentsep.report.search"]
)


def start(*arguments, output=os.devnull, kill_at=None):
    """With `kill_at` as (owner, function, n), the process gets SIGKILL on entering the nth call."""
    words = [str(word) for word in arguments]
    process = _FORKS.Process(target=_run, args=(words, dict(os.environ), output, kill_at))
    process.start()
    return process


def exit_code(process):
    process.join(240)
    code = process.exitcode
    process.kill()
    return code


def _run(words, environment, output, kill_at):
    os.environ.clear()
    os.environ.update(environment)
    if kill_at:
        _sabotage(*kill_at)
    with open(output, "w") as file, redirect_stdout(file):  # noqa: PTH123
        code = main(words)
    for worker in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            worker.kill()
    os._exit(code)


def _sabotage(owner, name, nth):
    owner, calls = pkgutil.resolve_name(owner), []
    original = getattr(owner, name)

    def sabotaged(*args, **kwargs):
        calls.append(1)
        if len(calls) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        return original(*args, **kwargs)

    setattr(owner, name, sabotaged)
