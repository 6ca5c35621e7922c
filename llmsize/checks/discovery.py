"""Finding the files in a folder, and telling a decoder's from the other JSON and YAML there."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.sources.documents import MAX_FILE_BYTES, STDIN, DocumentFile
from llmsize.sources.hf.encoders import has_encoder
from llmsize.sources.hf.heads import GENERATES
from llmsize.sources.hf.registry import RECORDS
from llmsize.sources.hf.wrappers import DECODER_KEYS
from llmsize.sources.other_files import (
    DEPTH_KEYS,
    SIZE_KEYS,
    WIDTH_KEYS,
    has_decoder_sizes,
    looks_like_launch,
    unknown_shape,
)
from llmsize.sources.recognize import is_config
from llmsize.sources.trainers.formats import SHAPE_FORMATS, shape_format_of
from llmsize.sources.training_files import looks_like_recipe
from llmsize.specs.expand import SPEC_KEYS
from llmsize.specs.model import PART_TYPES
from llmsize.units import MIB

# Tokenizers and data sets are larger than this, and slow to parse. Of models' files, only a config
# that lists its quantized modules is.
LARGE_FILE_BYTES = MIB

SUFFIXES = (".json", ".yaml", ".yml")
# These hold no model, and may start a server.
_SCRIPT_ENDINGS = (".sh", ".bash", ".sbatch", ".slurm", ".service", "dockerfile")
_INSTALLED = ("node_modules", "site-packages")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")

_SPEC_SIZES = frozenset({"vocab_size", "hidden_size", "layers"})
_SPEC_PARTS = frozenset({*PART_TYPES, "blocks"})
_CONFIG_SIZES = WIDTH_KEYS | DEPTH_KEYS | frozenset(DECODER_KEYS)
# Few encoders have these.
_DECODER_SIGNS = frozenset({"num_key_value_heads", "rms_norm_eps", "rope_theta", "rope_parameters"})
_JSON_KEY = re.compile(r"""["'](\w+)["']\s*:""")
_ANY_KEY = re.compile(r"""(?<![\w-])([\w-]+)["']? *:""")
_YAML_KEY = re.compile(r"^(\w+) *:", re.MULTILINE)


def files_in(folder: str, on_error: Callable[[OSError], None]) -> Iterator[str]:
    """JSON and YAML files and scripts, in order, outside hidden folders and installed packages."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        if parent != folder and any(mark in names + folders for mark in _ENVIRONMENT_MARKS):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _INSTALLED)
        for name in sorted(names):
            if name.lower().endswith(SUFFIXES + _SCRIPT_ENDINGS):
                yield str(Path(parent, name))


def holds_decoder(file: DocumentFile) -> bool:
    """Whether the file is meant as a decoder's config, spec or shape file, sound or not."""
    path = file.path
    named_config = is_named_config(file)
    if not path.is_file():
        return named_config and not path.exists()  # A link to a download that is gone.
    try:
        if not (named_config or _is_worth_parsing(file)):
            return False
        data = file.document.data
    except LlmsizeError:
        return _was_a_model(file, named_config)
    if shape_format_of(data):
        return True
    if not is_config(data):
        return _is_spec(set(data)) or bool(unknown_shape(data))
    if named_config and data.keys() & {"model_type", "architectures", "num_hidden_layers"}:
        return _is_decoder(data)
    if "model_type" not in data:
        return bool(unknown_shape(data)) and _is_decoder(data)
    # Training recipes name a model_type too, and then give no sizes.
    sized = data.keys() & _CONFIG_SIZES or "architectures" in data
    return bool(sized) and _is_decoder(data, needs_all_sizes=True)


def is_script(file: DocumentFile) -> bool:
    return file.label.lower().endswith(_SCRIPT_ENDINGS)


def may_hold_launch(file: DocumentFile) -> bool:
    return _has_text(file, looks_like_launch)


def may_hold_recipe(file: DocumentFile) -> bool:
    return not is_script(file) and _has_text(file, looks_like_recipe)


def _has_text(file: DocumentFile, looks_right: Callable[[bytes], bool]) -> bool:
    try:
        is_text = file.label == STDIN or (file.path.is_file() and _is_worth_parsing(file))
        return is_text and looks_right(file.raw)
    except LlmsizeError:
        return False


def is_named_config(file: DocumentFile) -> bool:
    return file.path.name.lower() == "config.json"


def _is_worth_parsing(file: DocumentFile) -> bool:
    size_bytes = file.path.stat().st_size
    if size_bytes <= LARGE_FILE_BYTES:
        return True
    return size_bytes <= MAX_FILE_BYTES and b'"model_type"' in file.raw


def _is_spec(keys: set[str]) -> bool:
    """It has the marks of a spec, with room for a mistake or two."""
    foreign = keys.difference(SPEC_KEYS)
    if not foreign and len(keys & _SPEC_SIZES) > 1:
        return True
    parts, sizes = len(keys & _SPEC_PARTS), len(keys & _SPEC_SIZES)
    return bool(parts and sizes) and parts + sizes >= 3 and len(foreign) < len(keys) / 2


def _is_decoder(config: Mapping[str, Any], *, needs_all_sizes: bool = False) -> bool:
    """A type that we don't know is judged by its classes, and then by its sizes."""
    model_type = str(config.get("model_type")).strip().lower()
    if "peft_type" in config:
        return False
    if model_type in RECORDS:
        return True
    if has_encoder(config):
        return False
    sections = [value for value in config.values() if isinstance(value, Mapping)]
    if any(_is_known_or_wraps_one(section) for section in sections):
        return True
    if config.get("architectures"):
        return _is_decoder_by_classes(config)
    return _is_decoder_by_sizes(config, needs_all_sizes)


def _is_decoder_by_classes(config: Mapping[str, Any]) -> bool:
    """A class that generates settles it. With any other head, the keys must be a decoder's."""
    if GENERATES.search(f"{config['architectures']} {config.get('auto_map')}"):
        return True
    for key, section in _language_sections(config).items():
        # CLIP and its kin keep an encoder in text_config, so sizes alone are not enough there.
        if key == "text_config" and not _shows_a_decoder(section):
            continue
        if has_decoder_sizes(section, is_typed=True):
            return True
    return _shows_a_decoder(config)


def _is_decoder_by_sizes(config: Mapping[str, Any], needs_all_sizes: bool) -> bool:
    sections = _language_sections(config)
    if any(has_decoder_sizes(one, is_typed=True) for one in (config, *sections.values())):
        return True
    return not needs_all_sizes and bool(sections or config.keys() & SIZE_KEYS)


def _language_sections(config: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Those in which a wrapper keeps its language model."""
    return {key: config[key] for key in DECODER_KEYS if isinstance(config.get(key), Mapping)}


def _shows_a_decoder(config: Mapping[str, Any]) -> bool:
    return bool(config.keys() & _DECODER_SIGNS) and has_decoder_sizes(config, is_typed=True)


def _is_known_or_wraps_one(section: Mapping[str, Any]) -> bool:
    return str(section.get("model_type")).lower() in RECORDS or "text_config" in section


def _was_a_model(file: DocumentFile, named_config: bool) -> bool:
    """Judge a file that does not parse by the keys in its text."""
    try:
        raw = file.raw[:LARGE_FILE_BYTES]
    except LlmsizeError:
        return named_config
    text = raw.decode(json.detect_encoding(raw), "replace").lstrip()
    if text.startswith("["):
        return False
    anywhere = {key.replace("-", "_") for key in _ANY_KEY.findall(text)}
    # Double braces mark a template, which is no file to be read as it stands.
    is_template = "{{" in text
    if any(anywhere >= shape_format.marks for shape_format in SHAPE_FORMATS) and not is_template:
        return True
    if file.path.suffix.lower() != ".json":
        keys = set(_YAML_KEY.findall(text))
        was_config = "model_type" in keys and has_decoder_sizes(dict.fromkeys(keys))
        return _is_spec(keys) or (was_config and not is_template)
    keys = set(_JSON_KEY.findall(text))
    named = bool(keys & {"model_type", "architectures"})
    if named_config:
        # With no keys at all, it is what a failed download leaves.
        return named or bool(keys & _CONFIG_SIZES) or not keys or text.startswith("<")
    return named and bool(keys & _CONFIG_SIZES)
