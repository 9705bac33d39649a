"""The process in which Lava runs: `python -m ...child FOLDER`. Its other half is supervisor.py.

It writes one JSON message a line to standard output, and ends itself and all that it started when standard input
closes, which happens however the parent ends.
"""

import contextlib
import gc
import json
import multiprocessing
import os
import pickle
import resource
import shutil
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import Any

from neurofc.export import lava_compat

STEPS_A_MESSAGE = 64
CHANNEL_DEPTH = 4  # Lava's default is 64; an event port sends three messages a step, and every step ends at a barrier


class Child:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._messages = os.dup(1)
        os.dup2(2, 1)  # Lava prints

    def tell(self, **message: Any) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._messages, json.dumps(message).encode() + b"\n")

    def tell_error(self, where: str, error: BaseException) -> None:
        trace = getattr(error, "trace", None) or "".join(traceback.format_exception(error))
        # Short enough to be written whole, even while other processes report too.
        self.tell(error=f"{where}: {type(error).__name__}: {error}"[:500], trace=trace[-2500:])

    def end_with_the_parent(self) -> None:
        try:
            while os.read(0, 1):
                pass
            shutil.rmtree(self._folder, ignore_errors=True)
            while actors := multiprocessing.active_children():  # which also reaps those that have ended
                for actor in actors:
                    actor.kill()
                time.sleep(0.002)
        finally:
            os.killpg(0, signal.SIGKILL)

    def report_errors_in_actors(self) -> None:
        """Lava swallows an exception in a ProcessModel, and then hangs."""
        from lava.magma.runtime import runtime

        start_actor = runtime.target_fn

        def reporting(builder: Any, **options: Any) -> None:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                start_actor(builder=builder, **options)
            except BaseException as error:
                model = getattr(builder, "proc_model", type(builder)).__name__
                name = getattr(builder, "proc_params", {}).get("name")
                self.tell_error(f"{name} ({model})" if name else model, error)
                raise

        runtime.target_fn = reporting

    def run(self) -> None:
        gc.disable()  # until the fork: what is imported and built lasts, and a collection would copy its pages
        lava_compat.enable()
        lava_compat.use_anonymous_memory()
        self.report_errors_in_actors()
        from lava.magma.core.run_conditions import RunSteps
        from lava.magma.core.run_configs import Loihi2SimCfg

        build, arguments = pickle.loads((self._folder / "job.pickle").read_bytes())
        process, steps = build(*arguments)
        executable = process.compile(Loihi2SimCfg(select_tag="fixed_pt"), {"pypy_channel_size": CHANNEL_DEPTH})
        died = "one of its processes died; the system may have run out of memory"
        signal.signal(signal.SIGCHLD, lambda *_: self.tell(error=died))
        gc.freeze()
        gc.enable()
        process.create_runtime(executable=executable)
        for done in range(0, steps, STEPS_A_MESSAGE):
            self.tell(done=done / steps)
            process.run(RunSteps(min(STEPS_A_MESSAGE, steps - done)))
        self.tell(done=1)


def main() -> None:
    child = Child(Path(sys.argv[1]))
    warden = threading.Thread(target=child.end_with_the_parent)
    warden.start()
    with contextlib.suppress(ValueError):  # Lava takes about ten descriptors for each Process
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096 if hard < 0 else min(hard, 4096)), hard))
    try:
        child.run()
    except BaseException as error:
        child.tell_error("while building or running", error)
    warden.join()


if __name__ == "__main__":
    main()
