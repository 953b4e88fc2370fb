"""The section of speed.py that measures the same models through the label command, the Go API and the HTTP API."""

import http.client
import itertools
import os
import socket
import subprocess
import time
from pathlib import Path

from harness import build_go_program
from timing import PAGE, SpeedHarness, count_lines, get_child_cpu_seconds


def read_process_cpu_seconds(pid: int) -> float:
    user_ticks, system_ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def measure_http_rate(harness: SpeedHarness, model_path: Path, input_path: Path, batch_size: int) -> float:
    """Returns records per CPU-second of the server process, with batch_size records per request."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    lines = input_path.read_bytes().splitlines()
    command = harness.build_command("serve", "--model", model_path, "--listen", f"127.0.0.1:{port}", "--workers", 1, "--log-level", "error")
    with subprocess.Popen(command) as server:
        try:
            client = http.client.HTTPConnection("127.0.0.1", port)
            while client.sock is None and server.poll() is None:
                try:
                    client.connect()
                except ConnectionRefusedError:
                    time.sleep(0.05)
            cpu_start = read_process_cpu_seconds(server.pid)
            for batch in itertools.batched(lines, batch_size, strict=False):
                client.request("POST", "/v1/label", batch[0] if batch_size == 1 else b"[%s]" % b",".join(batch))
                response = client.getresponse()
                body = response.read()
                if response.status != 200 or not body:
                    raise RuntimeError(f"POST /v1/label returned status {response.status} and {len(body)} bytes, expected 200 and a body")
            return len(lines) / (read_process_cpu_seconds(server.pid) - cpu_start)
        finally:
            server.terminate()


def measure_go_api_rate(program_path: Path, model_path: Path, input_path: Path) -> float:
    def measure_cpu_seconds(records: bytes) -> float:
        cpu_start = get_child_cpu_seconds()
        subprocess.run([program_path, model_path], input=records, check=True)
        return get_child_cpu_seconds() - cpu_start

    return count_lines(input_path) / (measure_cpu_seconds(input_path.read_bytes()) - measure_cpu_seconds(b""))


def benchmark_interfaces(harness: SpeedHarness) -> None:
    program_path = harness.allocate_path()
    build_go_program("./bench/api", program_path)
    rows = []
    for title, (model_path, tweet_count) in harness.fit_representative_models().items():
        input_path = harness.write_tweets(5 * tweet_count)
        rates = [
            harness.measure_cpu_rate(model_path, input_path),
            measure_go_api_rate(program_path, model_path, input_path),
            *(measure_http_rate(harness, model_path, input_path, batch_size) for batch_size in (100, 1)),
        ]
        rows.append((title, *(f"{rate:,.0f}" for rate in rates)))
    header = ["Tweets per CPU-second", "`label`", "Go API", "`serve`, 100 per request", "`serve`, 1 per request"]
    harness.publish_table(PAGE, "interfaces", header, rows)
