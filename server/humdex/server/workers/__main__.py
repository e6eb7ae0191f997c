"""The template process, and the workers that it forks. Standard input is a socket from the front."""

import ctypes
import signal
import sys

_PR_SET_PDEATHSIG = 1  # from linux/prctl.h

# Before the slow imports. The front decides when to stop, though systemd sends SIGTERM to all of a service's processes.
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.signal(signal.SIGINT, signal.SIG_IGN)
# A killed front closes its sockets, but that would go unseen while the index loads or the kernels compile.
ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # as the command line does, to save memory

from humdex.server.workers.forking import run_template  # noqa: E402

run_template()
