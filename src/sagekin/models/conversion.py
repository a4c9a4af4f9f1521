"""Turn a publisher's SmolLM safetensors into a quantised GGUF, a few rows at a time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that the weights are stored in)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tqdm import tqdm

from sagekin.models import hub

Quantisation = gguf.GGMLQuantizationType
ROWS_AT_ONCE = 4096
# model_type in config.json -> llama.cpp's architecture and pre-tokenizer
FAMILIES = {
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
}


@dataclass(frozen=True)
class Tensor:
    shard: Path
    name: str
    shape: tuple[int, ...]
    quantisation: Quantisation


def convert(repo: str, quantisation: str, target: Path) -> list[Path]:
    """Download `repo` and write it to `target`. Returns the shards, which are then spare."""
    config = _json(repo, "config.json")
    architecture, pre_tokenizer = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_name(repo.split("/")[1])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
    _describe_shape(writer, config)
    _describe_tokenizer(writer, repo, config, pre_tokenizer)

    shards = _fetch_shards(repo)
    precision = gguf.GGMLQuantizationType[quantisation]
    tensors = [tensor for shard in shards for tensor in _list(shard, precision)]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    for tensor in tensors:
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, tensor.quantisation)))
        name = names.get_name(tensor.name, try_suffixes=(".weight",))
        writer.add_tensor_info(
            str(name), tensor.shape, np.dtype(np.float32), size, raw_dtype=tensor.quantisation
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in tqdm(tensors, desc="Converting", unit="tensor", leave=False, disable=None):
        writer.write_tensor_data(_quantise(tensor, config))
    writer.close()
    return shards


def _json(repo: str, name: str) -> Any:
    return json.loads(hub.fetch(repo, name).read_bytes())


def _fetch_shards(repo: str) -> list[Path]:
    try:
        names = set(_json(repo, "model.safetensors.index.json")["weight_map"].values())
    except hub.NotServedError:
        names = {"model.safetensors"}
    return [hub.fetch(repo, name) for name in sorted(names)]


def _describe_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, repo: str, config: dict[str, Any], pre_tokenizer: str
) -> None:
    tokenizer = _json(repo, "tokenizer.json")
    settings = _json(repo, "tokenizer_config.json")
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    types = [gguf.TokenType.UNUSED] * len(tokens)
    for token, index in tokenizer["model"]["vocab"].items():
        tokens[index] = token
        types[index] = gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        special = added["special"]
        types[added["id"]] = gguf.TokenType.CONTROL if special else gguf.TokenType.USER_DEFINED
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(tokens.index(settings["eos_token"]))
    writer.add_add_bos_token(False)
    writer.add_chat_template(
        settings.get("chat_template") or hub.fetch(repo, "chat_template.jinja").read_text("utf-8")
    )


def _list(shard: Path, quantisation: Quantisation) -> list[Tensor]:
    with safe_open(shard, "numpy") as file:
        names = file.keys()
        shapes = {name: tuple(file.get_slice(name).get_shape()) for name in names}

    def precision(name: str) -> Quantisation:
        if len(shapes[name]) == 1:
            return Quantisation.F32
        # The embedding doubles as the output layer, where four bits cost the most accuracy.
        return Quantisation.Q8_0 if "embed_tokens" in name else quantisation

    return [Tensor(shard, name, shape, precision(name)) for name, shape in shapes.items()]


def _quantise(tensor: Tensor, config: dict[str, Any]) -> NDArray[Any]:
    # Opened anew for each tensor, so that the pages read so far leave this process's memory.
    with safe_open(tensor.shard, "numpy") as file:
        weights = file.get_tensor(tensor.name)
    if "q_proj" in tensor.name:
        weights = _interleave_rotary(weights, config["num_attention_heads"])
    elif "k_proj" in tensor.name:
        weights = _interleave_rotary(weights, config["num_key_value_heads"])
    parts = [weights[row : row + ROWS_AT_ONCE] for row in range(0, len(weights), ROWS_AT_ONCE)]
    return np.concatenate(
        [gguf.quantize(part.astype(np.float32), tensor.quantisation) for part in parts]
    )


def _interleave_rotary(weights: NDArray[Any], heads: int) -> NDArray[Any]:
    """Transformers keeps the two halves of each rotary pair apart; llama.cpp, side by side."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)
