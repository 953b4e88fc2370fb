"""The section of speed.py that measures the cost of decoding registry-framed values, on a model that reads only votes."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

from harness import Json
from timing import PAGE, SpeedHarness, measure_interleaved

ROUND_COUNT = 9
AVRO_FIELDS = [
    {"name": name, "type": kind} for name, kind in (("id", "string"), ("text", "string"), ("user_id", "long"), ("lang", "string"))
]
ENTRIES_BY_PATH = {
    "/schemas/ids/1": {"schema": json.dumps({"type": "record", "name": "Tweet", "fields": AVRO_FIELDS})},
    "/schemas/ids/2": {
        "schemaType": "PROTOBUF",
        "schema": 'syntax = "proto3"; message Tweet { string id = 1; string text = 2; int64 user_id = 3; string lang = 4; }',
    },
}


class RegistryHandler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps(ENTRIES_BY_PATH.get(self.path.partition("?")[0], [])).encode())


@contextmanager
def serve_registry() -> Iterator[str]:
    with HTTPServer(("127.0.0.1", 0), RegistryHandler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def encode_varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + encode_varint(number >> 7)


def encode_json(row: Json) -> bytes:
    return json.dumps(row, ensure_ascii=False).encode()


def encode_avro(row: Json) -> bytes:
    """Integers and lengths are zigzag varints, which double a non-negative number."""
    fields = (encode_varint(2 * v) if isinstance(v, int) else encode_varint(2 * len(v.encode())) + v.encode() for v in row.values())
    return b"\0\0\0\0\1" + b"".join(fields)


def encode_protobuf(row: Json) -> bytes:
    """The zero byte after the schema id selects the first message."""
    data = b"\0\0\0\0\2\0"
    for number, value in enumerate(row.values(), 1):
        if isinstance(value, int):
            data += bytes([number << 3]) + encode_varint(value)
        else:
            data += bytes([number << 3 | 2]) + encode_varint(len(value.encode())) + value.encode()
    return data


def benchmark_formats(harness: SpeedHarness) -> None:
    model_path = harness.fit_sms_model(classes="naive-bayes")
    lines = harness.write_tweets().read_bytes().splitlines()
    tweets = [json.loads(line) | {"user_id": 10**9 + i, "lang": "en"} for i, line in enumerate(lines)]
    output_topic, empty_topic = harness.create_topics(2)

    def measure_rate(input_topic: str, flags: list[str]) -> float:
        command = ["replay", "--model", model_path, "--workers", 1, *flags]
        total, startup = (
            harness.measure_command(*command, *harness.build_topic_flags(t, output_topic)) for t in (input_topic, empty_topic)
        )
        return len(tweets) / (total.cpu_seconds - startup.cpu_seconds)

    with serve_registry() as url:
        formats_by_title = {
            "JSON": (encode_json, []),
            "Avro": (encode_avro, ["--format", "avro", "--schema-registry", url]),
            "Protobuf": (encode_protobuf, ["--format", "protobuf", "--schema-registry", url]),
        }
        topics = harness.create_topics(len(formats_by_title))
        for topic, (encode_row, _) in zip(topics, formats_by_title.values(), strict=True):
            harness.run_kafka_client("produce-hex", harness.write_file(".hex", "\n".join(encode_row(row).hex() for row in tweets)), topic)
        measurements = zip(topics, formats_by_title.values(), strict=True)
        rates = measure_interleaved([partial(measure_rate, topic, flags) for topic, (_, flags) in measurements], ROUND_COUNT)
    rows = [(title, f"{rate:,.0f}", f"{rate / rates[0]:.0%}") for title, rate in zip(formats_by_title, rates, strict=True)]
    harness.publish_table(PAGE, "formats", ["Input", "Tweets per CPU-second", "Relative rate"], rows)
