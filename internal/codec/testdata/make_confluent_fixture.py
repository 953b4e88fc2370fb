"""Writes confluent.json and ticket.binpb: values from Confluent's Python serializers, and the schemas that they registered.

It requires `pip install 'confluent-kafka[avro,json,protobuf]' grpcio-tools`. The registry is a mock on the loopback interface.
"""

import base64
import importlib
import json
import subprocess
import sys
import tempfile
import threading
import uuid
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import confluent_kafka
from confluent_kafka import schema_registry
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf.json_format import ParseDict

DIRECTORY = Path(__file__).parent
NOTES: list[dict[str, Any]] = [{"text": "refund, please"}]
TICKETS: list[dict[str, Any]] = [
    {
        "ticket_id": 2**53 + 1,
        "text": 'The "café" site is down <now>\n🙁',
        "channel": "CHAT",
        "tags": ["web", "eu"],
        "customer": {"display_name": "Customer 1"},
        "created_at": "2027-01-02T09:30:00.25Z",
    },
    {
        "ticket_id": 0,
        "text": "refund",
        "channel": "EMAIL",
        "tags": [],
        "customer": {"display_name": ""},
        "created_at": "1970-01-01T00:00:00Z",
    },
]
AVRO_CUSTOMER = {"type": "record", "name": "Customer", "fields": [{"name": "display_name", "type": "string"}]}
AVRO_TICKET = {
    "type": "record",
    "name": "Ticket",
    "fields": [
        {"name": "ticket_id", "type": "long"},
        {"name": "text", "type": ["null", "string"]},
        {"name": "channel", "type": {"type": "enum", "name": "Channel", "symbols": ["EMAIL", "CHAT"]}},
        {"name": "tags", "type": {"type": "array", "items": "string"}},
        {"name": "customer", "type": AVRO_CUSTOMER},
        {"name": "created_at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
JSON_TICKET = {"title": "Ticket", "type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}

responses_by_path: dict[str, dict[str, Any]] = {}


class RegistryHandler(BaseHTTPRequestHandler):
    """Stores one version of each subject, and answers registrations and lookups alike."""

    def do_POST(self) -> None:
        subject = unquote(urlsplit(self.path).path.split("/")[2])
        entry = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        version_path = f"/subjects/{subject}/versions/1"
        if version_path not in responses_by_path:
            schema_id = 1 + len(responses_by_path)
            guid = str(uuid.uuid5(uuid.NAMESPACE_URL, subject))
            entry |= {"subject": subject, "version": 1, "id": schema_id, "guid": guid}
            responses_by_path.update(dict.fromkeys([version_path, f"/schemas/ids/{schema_id}", f"/schemas/guids/{guid}"], entry))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(responses_by_path[version_path]).encode())


def compile_protos(output_directory: str) -> Any:  # noqa: ANN401
    flags = [f"--python_out={output_directory}", "--descriptor_set_out=ticket.binpb", "--include_imports"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", "-I.", *flags, "ticket.proto", "common.proto"], cwd=DIRECTORY, check=True)
    sys.path.append(output_directory)
    return importlib.import_module("ticket_pb2")


def format_json(row: dict[str, Any]) -> str:
    return json.dumps(row, ensure_ascii=False, separators=(",", ":"))


def encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def main() -> None:
    with tempfile.TemporaryDirectory() as output_directory:
        module = compile_protos(output_directory)
    server = HTTPServer(("127.0.0.1", 0), RegistryHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = schema_registry.SchemaRegistryClient({"url": f"http://127.0.0.1:{server.server_port}"})

    values = []
    for framing in (schema_registry.prefix_schema_id_serializer, schema_registry.header_schema_id_serializer):
        settings = {"schema.id.serializer": framing, "subject.name.strategy": schema_registry.topic_subject_name_strategy}
        cases: list[tuple[str, Any, Any, dict[str, Any]]] = []
        for row in TICKETS:
            avro_row = row | {"created_at": datetime.fromisoformat(row["created_at"])}
            cases.append(("avro", AvroSerializer(client, json.dumps(AVRO_TICKET), conf=settings), avro_row, row))
            cases.append(("json", JSONSerializer(json.dumps(JSON_TICKET), client, conf=settings), row, row))
        for message_class, rows in ((module.Note, NOTES), (module.Events.Ticket, TICKETS)):
            cases += [
                ("protobuf", ProtobufSerializer(message_class, client, settings), ParseDict(row, message_class()), row) for row in rows
            ]
        for format_name, serializer, message, row in cases:
            context = SerializationContext(format_name, MessageField.VALUE, [])
            value: dict[str, Any] = {"format": format_name, "value": encode_base64(serializer(message, context))}
            value["headers"] = [{"Key": key, "Value": encode_base64(data)} for key, data in context.headers]
            values.append(value | {"json": format_json(row)})

    plain_values = [
        {"value": encode_base64(ParseDict(row, module.Events.Ticket()).SerializeToString()), "json": format_json(row)} for row in TICKETS
    ]
    fixture = {
        "confluent_kafka": confluent_kafka.__version__,
        "registry": responses_by_path,
        "values": values,
        "plain_values": plain_values,
    }
    (DIRECTORY / "confluent.json").write_text(json.dumps(fixture, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
