"""`serve`, scraped on loopback by hand and by the real Prometheus."""

import contextlib
import json
import re
import select
import socket
import subprocess
import urllib.parse

import pytest
from monitor_support import Proc, beside_a_client, eventually, fetch, running, serving, tell, value
from support.harness import BUILD, CLI, ROOT, Sim, run

RENDER = 'engine="render"'


@pytest.mark.parametrize("platform", ["sklgt2", "bmg"])
def test_busy_time_is_the_ledgers_and_the_oa_unit_stays_free(platform, sim):
    start = [*sim.command(platform, "--script", "draw-time 300ms"), *beside_a_client()]
    with serving(start) as server:
        tell(server, "open; context 0")
        eventually(lambda: value(server, "engine_busy_seconds_total", RENDER) == 0)
        tell(server, "draw 3; flush")
        eventually(lambda: value(server, "engine_busy_seconds_total", RENDER) > 0.28)
        busy = value(server, "process_busy_seconds_total", RENDER, 'process="drive"')
    assert busy == pytest.approx(0.3, abs=0.02 if platform == "sklgt2" else 0.1)
    assert server.address.startswith("127.0.0.1:")
    assert len(sim.ledger.events("open")) == 1 and not sim.ledger.events("stream-open")


def test_counts_are_totals_and_ratios_are_gauges(sim):
    with serving([*sim.command("sklgt2"), *beside_a_client()], "-s", "RenderBasic") as server:
        eventually(lambda: value(server, "oa_up"))
        for total in (1000, 2000):
            tell(server, ("open; context 0; " if total == 1000 else "") + "draw 8000; flush")
            eventually(lambda: value(server, "oa_events_total", '"VsThreads"') == total)
        text = fetch(server.address)
        tell(server, "sim inject overflow")
        eventually(lambda: value(server, "flagged_intervals_total", "reports-lost"))
    sums = set(re.findall(r'oa_events_total.*counter="(\w+)"', text))
    gauges = set(re.findall(r'oa_value.*counter="(\w+)"', text))
    assert {"GpuTime", "GtiReadThroughput"} <= sums and {"GpuBusy", "AvgGpuCoreFrequency"} <= gauges
    assert not sums & gauges
    run("promtool", "check", "metrics", input=text)


def test_totals_outlive_their_processes_and_names_are_bounded_text(sim, tmp_path):
    def total():
        return value(server, "engine_busy_seconds_total", RENDER)

    proc = Proc(tmp_path)
    proc.set(1, 1, "engine-render: 0 ns", name=b'a"b\\\x1b\xff} 1')
    with serving(sim.command("sklgt2"), "--proc", proc.path) as server:
        for pid in range(2, 102):
            proc.set(pid, pid, "engine-render: 1000 ns", name=b"job%d" % pid)
        eventually(lambda: total() == pytest.approx(100e-6))
        for pid in range(2, 102):
            (proc.path / f"{pid}/fd/3").unlink()
        proc.set(1, 1, "engine-render: 1000000 ns")
        eventually(lambda: total() == pytest.approx(1100e-6))
        text = fetch(server.address)
    shares = re.findall(r"^perfquery_process_busy.* (\S+)$", text, re.M)
    assert len(shares) == 33 and sum(map(float, shares)) == pytest.approx(1100e-6)
    assert 'process="a\\"b\\\\' in text and "\x1b" not in text
    run("promtool", "check", "metrics", input=text)


def test_a_sleeping_gpu_is_not_opened_and_a_locked_one_says_why(sim):
    start = sim.command("sklgt2,bmg", "--script", "gpu1 suspend 1; gpu0 paranoid 1")
    with serving(start, "-e", "GpuBusy") as server:
        assert value(server, "gpu_asleep", "04:00.0") == 1
        assert value(server, "gpu_actual_frequency_hertz", "04:00.0") is None
        assert value(server, "oa_up", "00:02.0") == 0 and value(server, "oa_value") is None
    assert "perf_stream_paranoid=0" in server.said and not sim.ledger.events("wake")


def test_a_platform_that_shares_its_pci_id_is_named_only_once_it_is_awake(sim):
    with serving([*sim.command("mtlgt3", "--script", "suspend 1"), *beside_a_client()]) as server:
        assert value(server, "gpu_info", 'platform="unknown"')
        tell(server, "open")
        eventually(lambda: value(server, "gpu_info", 'platform="mtlgt3"'))


def connect(server):
    host, port = server.address.split(":")
    return socket.create_connection((host, int(port)), timeout=60)


def test_a_stalled_scraper_holds_up_neither_sampling_nor_others(sim):
    with serving(sim.command("hsw"), "-e", "GpuTime") as server, connect(server) as silent, \
            connect(server) as deaf:
        silent.sendall(b"GET /metr")
        deaf.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n" * 200)
        before = eventually(lambda: value(server, "oa_events_total"))
        eventually(lambda: value(server, "oa_events_total") > before + 200e6)


def test_clients_that_trickle_bytes_make_room_for_a_scrape(sim):
    """They never fall idle for as long as the scrape waits."""
    def is_answered():
        for client in slow:
            with contextlib.suppress(OSError):
                client.send(b"a")
        return select.select([scraper], [], [], 0)[0]

    with serving(sim.command("hsw")) as server, contextlib.ExitStack() as stack:
        slow = [stack.enter_context(connect(server)) for _ in range(600)]
        scraper = stack.enter_context(connect(server))
        scraper.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n")
        eventually(is_answered)
        assert b"perfquery_gpu_info" in scraper.makefile("rb").read()


def test_a_slow_client_is_served_while_there_is_room(sim):
    with serving(sim.command("hsw")) as server, connect(server) as slow:
        slow.sendall(b"GET /metr")
        for _ in range(300):
            fetch(server.address)
        slow.sendall(b"ics HTTP/1.1\r\nHost: x\r\n\r\n")
        assert slow.recv(12) == b"HTTP/1.1 200"


@pytest.mark.parametrize("request_text, status", [
    (f"GET /{'a' * 20000} HTTP/1.1", 414), (f"GET /metrics HTTP/1.1\r\nX: {'a' * 20000}", 431),
    ("GET /metrics HTTP/1.1\r\nContent-Length: 1000000000", 413), ("POST /metrics HTTP/1.1", 405),
    ("GET /other HTTP/1.1", 404)], ids=lambda case: str(case)[:24])
def test_oversized_and_wrong_requests_are_refused(request_text, status, sim):
    with serving(sim.command("hsw")) as server, connect(server) as client:
        client.sendall(f"{request_text}\r\nHost: x\r\n\r\n".encode())
        assert client.recv(12) == b"HTTP/1.1 %d" % status
        assert fetch(server.address, Accept="application/openmetrics-text").endswith("\n# EOF\n")


def test_the_format_is_the_one_that_the_scraper_ranks_higher(sim):
    ours = "application/openmetrics-text"
    cases = {f"{ours};version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.4,*/*;q=0.1": True,
             f"text/plain;q=0.2, {ours.upper()}": True, f"{ours};q=0": False, "*/*": False,
             f"{ours}; Q=0.5, text/plain": False, f"{ours};q=0.5, text/*;q=0.6": False,
             f"{ours};q=0.5, text/plain;q=0.1, */*": True, f"{ours}-2": False, ",; ;q=": False}
    with serving(sim.command("hsw")) as server:
        assert {accept: fetch(server.address, Accept=accept).endswith("# EOF\n")
                for accept in cases} == cases
        text, plain = fetch(server.address, Accept=ours), fetch(server.address)
    assert "# TYPE perfquery_gpu info\nperfquery_gpu_info{" in text
    assert "# UNIT perfquery_engine_busy_seconds seconds\n" in text
    assert "# TYPE perfquery_gpu_info gauge\n" in plain and "# UNIT" not in plain


def test_a_broken_library_is_named_as_the_cause(sim, tmp_path):
    (tmp_path / "libmicrohttpd.so.12").touch()
    done = run(*sim.command("hsw"), CLI, "serve", "--listen", "0", status=1,
               env={"LD_LIBRARY_PATH": tmp_path})
    assert "libmicrohttpd" in done.stderr and "memory" not in done.stderr


def test_a_port_in_use_is_named(sim):
    with serving(sim.command("hsw")) as server:
        done = run(CLI, "sim", "--", CLI, "serve", "--listen", server.address, status=1)
    assert "already in use" in done.stderr


@contextlib.contextmanager
def prometheus(folder, targets):
    """Yields a function that runs a query."""
    def query(expression):
        with contextlib.suppress(OSError):
            path = "/api/v1/query?" + urllib.parse.urlencode({"query": expression})
            return json.loads(fetch(address, path))["data"]["result"]

    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
        {"job_name": "gpus", "scrape_interval": "500ms", "scrape_timeout": "500ms",
         "static_configs": [{"targets": targets}]}]}))
    with running("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                 "--web.listen-address=127.0.0.1:0", cwd=folder, stderr=subprocess.PIPE) as process:
        address = next(found[1] for line in process.stderr
                       if (found := re.search(r'"Listening on" address=(\S+)', line)))
        yield query


@pytest.mark.unsanitized
def test_prometheus_scrapes_a_fleet_and_answers_every_query_of_the_dashboard(tmp_path):
    platforms = ["sklgt2", "tglgt2", "bmg"]
    dashboard = json.loads((ROOT / "src/cli/serve/grafana-dashboard.json").read_text())
    with contextlib.ExitStack() as stack:
        servers = []
        for platform in platforms:
            (tmp_path / platform).mkdir()
            start = Sim(tmp_path / platform).command(platform, "--script", "draw-time 100ms")
            servers.append(stack.enter_context(serving([*start, *beside_a_client()],
                                                       "-e", "GpuBusy,GpuTime")))
            tell(servers[-1], "open; context 0; draw 3; flush")
        query = stack.enter_context(prometheus(tmp_path, [server.address for server in servers]))

        eventually(lambda: len(query("perfquery_oa_up == 1") or []) == 3)
        assert {sample["metric"]["platform"] for sample
                in query('perfquery_gpu_info{simulated="true"}')} == set(platforms)
        for target in (target for panel in dashboard["panels"] for target in panel["targets"]):
            expression = (target["expr"].replace("$instance", ".+").replace(" > 0", "")
                          .replace("$__rate_interval", "1m"))
            eventually(lambda: query(expression))
        assert not query("resets(perfquery_oa_events_total[1m]) > 0")


def test_systemd_accepts_the_unit(tmp_path):
    text = (BUILD / "src/cli/serve/perfquery-serve.service").read_text()
    unit = tmp_path / "perfquery-serve.service"
    unit.write_text(re.sub(r"(?<=ExecStart=)\S+", str(CLI), text))
    assert unit.name not in run("systemd-analyze", "verify", "--man=no", unit).stderr
