"""deploy/nginx.conf in a real nginx, before two real servers."""

import re
import socket
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from humdex.client import Client, SearchError

CALLERS = 8
SITE = Path(__file__).parents[2] / "deploy" / "nginx.conf"


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def started(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.terminate)
    return process


def start_nginx(stack, program, folder, replica_addresses):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    addresses = iter([*replica_addresses, address])
    site = re.sub(r"127\.0\.0\.1:\d+", lambda _: next(addresses), SITE.read_text())
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {scratch}\n{site} }}"
    )
    started(stack, [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    wait_until((folder / "nginx.pid").exists)
    return address


def test_stopping_one_of_two_replicas_under_load_fails_no_search(require, humdex_program, demo_index, hum, tmp_path):
    nginx, clip = require("nginx"), hum("ode-to-joy").read_bytes()
    logs, outcomes, stop = [tmp_path / "first.log", tmp_path / "second.log"], [], threading.Event()

    def answered(log):
        return log.read_text().count('"Search"')

    def call(address):
        with Client(address) as client:
            while not stop.is_set():
                try:
                    outcomes.append(client.search(clip).matches[0].song.path)
                except SearchError as error:
                    outcomes.append(repr(error.__cause__))

    with ExitStack() as stack:
        command = [humdex_program, "serve", demo_index, "--port", "0"]
        replicas = [
            started(stack, command, stdout=subprocess.PIPE, stderr=stack.enter_context(log.open("w")), text=True)
            for log in logs
        ]
        addresses = [next(line.split()[1] for line in each.stdout if line.startswith("gRPC")) for each in replicas]
        address = start_nginx(stack, nginx, tmp_path, addresses)
        pool = stack.enter_context(ThreadPoolExecutor(CALLERS))
        stack.callback(stop.set)
        callers = [pool.submit(call, address) for _ in range(CALLERS)]
        wait_until(lambda: min(map(answered, logs)) >= 2 * CALLERS)
        replicas[0].terminate()
        assert replicas[0].wait(60) == 0
        so_far = len(outcomes)
        wait_until(lambda: len(outcomes) >= so_far + 4 * CALLERS)
    assert [caller.exception() for caller in callers] == [None] * CALLERS
    assert Counter(outcomes) == {"ode-to-joy.mid": len(outcomes)}
