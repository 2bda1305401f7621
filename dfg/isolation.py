"""Calls into native code that may abort or hang, made in a child process."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import cast


class ChildDiedError(Exception):
    """The child crashed or ran out of time; the message says which."""


def _serve(pipe: Connection, log: Path, work: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()
    with log.open("wb") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    try:
        pipe.send((work(), None))
    except Exception as error:
        pipe.send((None, error))


def isolated[Result](work: Callable[[], Result], seconds: float) -> Result:
    """The result of `work`, or the exception that it raised."""
    context = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as folder, receiver:
        log = Path(folder, "log")
        child = context.Process(target=_serve, args=(sender, log, work))
        # Ctrl-C waits until the child ignores it, and until we are ready to end the child.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            child.start()
            sender.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            if not receiver.poll(seconds):
                raise ChildDiedError(f"it did not end within {seconds:g} s")
            result, error = receiver.recv()
        except EOFError:
            child.join()
            said = log.read_text(errors="replace").strip().splitlines()
            cause = signal.strsignal(-child.exitcode) if child.exitcode and child.exitcode < 0 else "it exited"
            raise ChildDiedError(said[0][:200] if said else cause) from None
        finally:
            if child.pid:
                child.kill()
                child.join()
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    if error:
        raise error
    return cast(Result, result)
