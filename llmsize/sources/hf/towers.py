"""Parameters of vision towers, projectors included. Each takes the wrapper's config, the vision
config and the language model's hidden size."""

from collections.abc import Callable
from math import prod

from llmsize.sources.hf.config import Config
from llmsize.units import parse_size

Tower = Callable[[Config, Config, int], int]


def siglip(wrapper: Config, vision: Config, text_size: int) -> int:
    size, width = vision.hidden_size, vision.size("intermediate_size")
    tower = _linear(_patch(vision), size) + _grid(vision) * size + 2 * size
    tower += vision.layers * _vit_layer(size, width)
    if vision.flag("vision_use_head"):  # A layer with a probe in place of its first norm.
        tower += _vit_layer(size, width) - size
    return tower


def gemma3(wrapper: Config, vision: Config, text_size: int) -> int:
    return siglip(wrapper, vision, text_size) + vision.hidden_size * (1 + text_size)


def gemma4(wrapper: Config, vision: Config, text_size: int) -> int:
    size, head_dim = vision.hidden_size, vision.size("head_dim")
    heads = vision.size("num_attention_heads") + vision.size("num_key_value_heads")
    layer = size * (2 * heads * head_dim + 3 * vision.size("intermediate_size") + 4) + 2 * head_dim
    outside = _patch(vision) + 2 * vision.size("position_embedding_size") + text_size
    return vision.layers * layer + outside * size


def llama4(wrapper: Config, vision: Config, text_size: int) -> int:
    width, projected = vision.size("intermediate_size"), vision.size("projector_output_dim")
    adapter = width * vision.size("projector_input_dim") + projected**2
    return _clip(vision) + adapter + vision.size("vision_output_dim") * text_size


def llava(wrapper: Config, vision: Config, text_size: int) -> int:
    match vision.text("model_type"):
        case "siglip_vision_model":
            tower = siglip(wrapper, vision, text_size)
        case "pixtral":
            tower = _pixtral(vision)
        case "clip_vision_model" | None:
            tower = _clip(vision)
        case _:
            return 0
    return tower + _two_layer_projector(wrapper, vision, text_size)


def mistral3(wrapper: Config, vision: Config, text_size: int) -> int:
    size = vision.hidden_size
    merger = size + (size * wrapper.size("spatial_merge_size")) ** 2
    return _pixtral(vision) + merger + _two_layer_projector(wrapper, vision, text_size)


def qwen2_vl(wrapper: Config, vision: Config, text_size: int) -> int:
    size = vision.size("embed_dim")
    layer = _vit_layer(size, int(size * (vision.number("mlp_ratio") or 4)))
    merger = 2 * size + _merger(vision, size, vision.hidden_size)
    return _video_patch(vision) * size + vision.size("depth") * layer + merger


def qwen2_5_vl(wrapper: Config, vision: Config, text_size: int) -> int:
    size, width = vision.hidden_size, vision.size("intermediate_size")
    layer = 4 * _linear(size, size) + 2 * _linear(size, width) + _linear(width, size) + 2 * size
    merger = size + _merger(vision, size, vision.size("out_hidden_size"))
    return _video_patch(vision) * size + vision.size("depth") * layer + merger


def qwen3_5(wrapper: Config, vision: Config, text_size: int) -> int:
    size = vision.hidden_size
    inputs = _linear(_video_patch(vision), size) + vision.size("num_position_embeddings") * size
    layers = vision.size("depth") * _vit_layer(size, vision.size("intermediate_size"))
    return inputs + layers + 2 * size + _merger(vision, size, vision.size("out_hidden_size"))


def qwen3_vl(wrapper: Config, vision: Config, text_size: int) -> int:
    """As Qwen 3.5, with one more merger for each intermediate layer that feeds the decoder."""
    size = vision.hidden_size
    norm = 2 * size * vision.size("spatial_merge_size") ** 2
    merger = norm + _merger(vision, size, vision.size("out_hidden_size"))
    taps = len(vision.indices("deepstack_visual_indexes") or ())
    return qwen3_5(wrapper, vision, text_size) + taps * merger


def kimi_k25(wrapper: Config, vision: Config, text_size: int) -> int:
    def either(key: str, older_prefix: str) -> int:
        return vision.optional_size(older_prefix + key) or vision.size(key)

    size = either("hidden_size", "vt_")
    grid = either("pos_emb_height", "init_") * either("pos_emb_width", "init_")
    layers = either("num_hidden_layers", "vt_") * _vit_layer(
        size, either("intermediate_size", "vt_")
    )
    merged = size * prod(vision.listed("merge_kernel_size", parse_size) or ())
    projector = 2 * size + _linear(merged, merged) + _linear(merged, text_size)
    return _linear(_patch(vision), size) + grid * size + layers + 2 * size + projector


def _clip(vision: Config) -> int:
    """A class token, a position for it and each patch, and a norm at either end."""
    size = vision.hidden_size
    layers = vision.layers * _vit_layer(size, vision.size("intermediate_size"))
    return (_patch(vision) + 1 + _grid(vision) + 1 + 4) * size + layers


def _pixtral(vision: Config) -> int:
    size = vision.hidden_size
    layer = size * (4 * size + 3 * vision.size("intermediate_size") + 2)
    return (_patch(vision) + 1) * size + vision.layers * layer


def _two_layer_projector(wrapper: Config, vision: Config, text_size: int) -> int:
    taps = wrapper.raw("vision_feature_layer")
    features = vision.hidden_size * (len(taps) if isinstance(taps, list) else 1)
    return text_size * (features + text_size + 2 * wrapper.flag("multimodal_projector_bias"))


def _merger(vision: Config, size: int, out_size: int) -> int:
    merged = size * vision.size("spatial_merge_size") ** 2
    return _linear(merged, merged) + _linear(merged, out_size)


def _vit_layer(size: int, width: int) -> int:
    """Attention, a plain MLP and two LayerNorms, all with biases."""
    return 4 * _linear(size, size) + _linear(size, width) + _linear(width, size) + 4 * size


def _linear(inputs: int, outputs: int) -> int:
    return (inputs + 1) * outputs


def _patch(vision: Config) -> int:
    """Values in one patch of an image."""
    channels = vision.optional_size("num_channels") or vision.optional_size("in_channels") or 3
    return channels * vision.size("patch_size") ** 2


def _video_patch(vision: Config) -> int:
    return _patch(vision) * vision.size("temporal_patch_size")


def _grid(vision: Config) -> int:
    return (vision.size("image_size") // vision.size("patch_size")) ** 2
