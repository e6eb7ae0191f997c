import json
import logging

from humdex.server.json_log import log_to_stderr


def test_a_recurring_fault_is_counted_and_hides_no_other(monkeypatch, capsys, request):
    monkeypatch.setattr(logging.root, "handlers", [])
    log = logging.getLogger("humdex")
    request.addfinalizer(lambda level=log.level: log.setLevel(level))
    log_to_stderr("info")
    seconds = 0

    def set_clock(record):
        record.created = seconds
        return True

    def fail(step):
        try:
            step()
        except ArithmeticError:
            log.exception("failed")

    def recurring():
        return 1 / 0

    monkeypatch.setattr(log, "filters", [set_clock])
    for _ in range(100):
        fail(recurring)
        log.info("request")
    fail(lambda: 2 / 0)
    seconds = 61
    fail(recurring)

    lines = [json.loads(line) for line in capsys.readouterr().err.splitlines()]
    assert [line.get("repeats_left_out") for line in lines if line["event"] == "failed"] == [None] * 6 + [95]
    assert sum(line["event"] == "request" for line in lines) == 100
