"""Small Lava programs that go wrong in each of the ways that hang stock Lava."""

import os
import signal
import time

from neurofc.export import lava_compat


def misbehave(how):
    lava_compat.enable()
    from misbehaving.process import Link

    first, middle, last = Link("first", None), Link("middle", how), Link("last", None)
    first.a_out.connect(middle.a_in)
    middle.a_out.connect(last.a_in)
    if how == "build":
        raise KeyError("no such layer")
    return last, 10


def act(how):
    if how == "raise":
        raise ZeroDivisionError("the cause")
    if how == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "hang":
        time.sleep(600)
    if how == "kill the child":
        os.kill(os.getppid(), signal.SIGKILL)
