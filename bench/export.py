"""Prepares a model for ONNX Runtime and OpenVINO as their makers advise: export.py MODEL."""

import os
import sys
from pathlib import Path

os.environ["CI"] = os.environ["NNCF_CI"] = "true"  # Turns off OpenVINO's usage statistics.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import nncf
import openvino
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from rivals import exported, load_tokenizer, padded
from transformers import AutoModel

import public_data as data


def export_graph(model: Path, path: Path) -> None:
    encoder = AutoModel.from_pretrained(model, add_pooling_layer=False).eval()
    example = {k: torch.tensor(v) for k, v in padded([[0, 5, 6, 7, 2], [0, 5, 2]]).items()}
    names = [*example, "last_hidden_state"]
    torch.onnx.export(
        encoder,
        (),
        path,
        kwargs=example,
        input_names=names[:-1],
        output_names=names[-1:],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in names},
        opset_version=17,
        dynamo=False,
    )


def main(model: Path) -> None:
    plain = exported(model, "plain.onnx")
    plain.parent.mkdir(exist_ok=True)
    export_graph(model, plain)

    optimize_model(str(plain), model_type="bert").save_model_to_file(
        str(exported(model, "f32.onnx"))
    )
    quantize_dynamic(
        exported(model, "f32.onnx"),
        exported(model, "int8.onnx"),
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range="vnni" not in Path("/proc/cpuinfo").read_text(),  # Or it would saturate.
        extra_options={"DefaultTensorType": 1},
    )

    graph = openvino.Core().read_model(plain)
    openvino.save_model(graph, exported(model, "f32.xml"), compress_to_fp16=False)
    samples = load_tokenizer(model).encode_batch(data.sts_sentences("en-train")[::90])
    calibration = nncf.Dataset([padded([sample.ids]) for sample in samples])
    quantized = nncf.quantize(
        graph, calibration, model_type=nncf.ModelType.TRANSFORMER, subset_size=len(samples)
    )
    openvino.save_model(quantized, exported(model, "int8.xml"), compress_to_fp16=False)
    plain.unlink()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
