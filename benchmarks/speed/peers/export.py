"""MiniLM-L12 as int8 ONNX: as exported, and through ONNX Runtime's transformer optimiser."""

import tempfile
from pathlib import Path
from typing import Any

import torch
from onnx import TensorProto, helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.speed.peers.scorers import CACHE, LABELS, MINILM, MINILM_TOKENIZER


class _Probabilities(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return self.model(ids, mask, torch.zeros_like(ids)).logits.softmax(1)


def export_minilm() -> None:
    model = AutoModelForSequenceClassification.from_pretrained(
        MINILM, num_labels=len(LABELS), attn_implementation="eager"
    )
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        plain, ones = str(Path(folder, "plain.onnx")), torch.ones(2, 8, dtype=torch.int64)
        torch.onnx.export(
            _Probabilities(model).eval(),
            (ones, ones.clone()),
            plain,
            input_names=["ids", "mask"],
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in ("ids", "mask")},
            opset_version=17,
            dynamo=False,
        )
        _quantise(plain, "plain")
        for name, skip_norm in (("fused", True), ("fused-attention", False)):
            _quantise(_fuse(plain, model.config, skip_norm), name)
    # Last, so that it marks a whole export.
    AutoTokenizer.from_pretrained(MINILM).backend_tokenizer.save(str(MINILM_TOKENIZER))


def _fuse(plain: str, config: Any, skip_norm: bool) -> Any:
    options = FusionOptions("bert")
    options.enable_skip_layer_norm = options.enable_bias_skip_layer_norm = skip_norm
    fused = optimize_model(plain, "bert", config.num_attention_heads, config.hidden_size, options, opt_level=0)
    if fused.get_fused_operator_statistics()["Attention"] != config.num_hidden_layers:
        raise RuntimeError("ONNX Runtime's optimiser did not fuse the peer's attention, which would flatter Tamiz")
    fused.model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return fused.model


def _quantise(model: Any, name: str) -> None:
    quantize_dynamic(
        model,
        CACHE / f"minilm-{name}.onnx",
        weight_type=QuantType.QInt8,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )
