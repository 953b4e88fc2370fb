"""Exports small encoders with random weights to the working directory, with their outputs under ONNX Runtime.

It requires torch, transformers, onnx, onnxscript and onnxruntime.
"""

import json
import os
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import torch
import transformers

TOKEN_IDS = [2, *((7 * i) % 29 + 3 for i in range(18))]
SIZES = {"vocab_size": 32, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 40}

# File name: model type, configuration, and the opset of the TorchScript exporter or None for the dynamo exporter.
GRAPHS: dict[str, tuple[str, dict[str, Any], int | None]] = {
    "bert-eager": ("bert", {"attn_implementation": "eager"}, 14),
    "bert-sdpa": ("bert", {"attn_implementation": "sdpa"}, 17),
    "bert-dynamo": ("bert", {"attn_implementation": "sdpa"}, None),
    "distilbert": ("distilbert", {"hidden_dim": 24}, 17),
    "roberta": ("xlm-roberta", {}, 17),
    "mpnet": ("mpnet", {}, 14),
    "unsupported-relu": ("bert", {"hidden_act": "relu", "num_hidden_layers": 1}, 17),
    "unsupported-tanh": ("bert", {"hidden_act": "tanh", "num_hidden_layers": 1}, 17),
    "unsupported-causal": ("bert", {"is_decoder": True, "attn_implementation": "eager", "num_hidden_layers": 1}, 17),
    "unsupported-rotary": ("roformer", {"num_hidden_layers": 1}, 17),
}


class HiddenStateModel(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def export_model(model: torch.nn.Module, path: str, opset: int | None) -> None:
    names = ["input_ids", "attention_mask"]
    ids = torch.tensor([TOKEN_IDS, TOKEN_IDS])
    mask = torch.ones_like(ids)
    mask[1, -3:] = 0  # without padding, tracing omits the mask
    axes = {name: {0: "batch", 1: "length"} for name in names}
    options = {"dynamo": False, "opset_version": opset, "dynamic_axes": axes} if opset else {"dynamic_shapes": axes, "external_data": False}
    torch.onnx.export(HiddenStateModel(model).eval(), (ids, mask), path, input_names=names, output_names=["last_hidden_state"], **options)


def remove_names(path: str) -> None:
    """Numbers the tensors, and removes the node names and the stack traces, which contain local paths."""
    model = onnx.load(path)
    graph = model.graph
    names = {name: name for name in ["", *(entry.name for entry in [*graph.input, *graph.output])]}

    def get_short_name(name: str) -> str:
        return names.setdefault(name, str(len(names)))

    graph.ClearField("value_info")
    for entry in [graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        entry.ClearField("metadata_props")
        entry.ClearField("doc_string")
    for tensor in graph.initializer:
        tensor.name = get_short_name(tensor.name)
    for node in graph.node:
        node.ClearField("name")
        node.input[:] = [get_short_name(name) for name in node.input]
        node.output[:] = [get_short_name(name) for name in node.output]
    onnx.save(model, path)


def main() -> None:
    outputs = {}
    for name, (model_type, settings, opset) in GRAPHS.items():
        torch.manual_seed(0)
        model = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(model_type, **SIZES | {"intermediate_size": 24} | settings)
        )
        for parameter_name, parameter in model.named_parameters():
            is_gain = "norm.weight" in parameter_name.lower()
            torch.nn.init.normal_(parameter, mean=float(is_gain), std=2 if "relative" in parameter_name else 0.2)
        export_model(model, f"{name}.onnx", opset)
        remove_names(f"{name}.onnx")
        if not name.startswith("unsupported"):
            ids = np.array([TOKEN_IDS])
            states = onnxruntime.InferenceSession(f"{name}.onnx").run(None, {"input_ids": ids, "attention_mask": np.ones_like(ids)})[0]
            outputs[name] = [round(float(value), 3) for value in states.flatten()]
    Path("outputs.json").write_text(json.dumps({"IDs": TOKEN_IDS, "States": outputs}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
