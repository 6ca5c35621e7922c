"""A typed reader over one config, which remembers what it was asked for."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, TypeVar

from llmsize.errors import FieldPath, LlmsizeError, ProblemKind, bad_field, quoted
from llmsize.specs.model import MAX_LAYERS
from llmsize.units import parse_positive, parse_size, parse_tokens

T = TypeVar("T")

Aliases = Mapping[str, tuple[str, ...]]
"""For a key that importers ask for, the names that serve where it is absent."""

# Forks and converters mix these up in any family. A name that one family owns is in its record.
COMMON_ALIASES: Aliases = {
    "hidden_size": ("n_embd", "n_embed", "d_model"),
    "num_hidden_layers": ("n_layer", "n_layers", "num_layers"),
    "num_attention_heads": ("n_head", "n_heads"),
    "num_key_value_heads": ("num_kv_heads",),
    "max_position_embeddings": ("n_positions", "max_seq_len", "model_max_length"),
    "num_experts": ("num_local_experts", "n_routed_experts"),
    "num_nextn_predict_layers": ("num_mtp_layers", "mtp_num_hidden_layers", "num_mtp_modules"),
    "layer_types": ("layers_block_type",),
    "n_shared_experts": ("num_shared_experts",),
    "dtype": ("torch_dtype",),
    "rope_type": ("type",),
}


def merged_aliases(*tables: Aliases) -> Aliases:
    """The common ones, and then those of each table."""
    merged = dict(COMMON_ALIASES)
    for table in tables:
        for key, names in table.items():
            others = (name for name in (*merged.get(key, ()), *names) if name != key)
            merged[key] = tuple(dict.fromkeys(others))
    return merged


@dataclass
class Config:
    """A key that the file lacks takes the family's default; with none, it is null."""

    data: Mapping[str, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    path: FieldPath = ()
    aliases: Aliases = field(default_factory=merged_aliases)
    asked: set[str] = field(default_factory=set)
    defaulted_sizes: dict[str, int] = field(default_factory=dict)
    defaulted_bases: dict[str, float] = field(default_factory=dict)
    """The RoPE bases that the file does not state."""
    sections: list["Config"] = field(default_factory=list)
    is_default: bool = False
    """This whole section is the family's default, and is not in the file."""
    knows_defaults: bool = True
    """False for a type with code of its own, where a missing size need be no fault of the file."""

    def spelling(self, key: str) -> str:
        """The name that `key` goes by in this file."""
        if key not in self.data:
            for name in self.aliases.get(key, ()):
                if name in self.data:
                    return name
        return key

    def has(self, key: str) -> bool:
        self.asked.add(key)
        return self.spelling(key) in self.data

    def raw(self, key: str) -> Any:
        self.asked.add(key)
        name = self.spelling(key)
        return self.data[name] if name in self.data else self.defaults.get(key)

    def states(self, key: str) -> bool:
        """Whether the file itself gives it a value other than null."""
        return self.has(key) and not self.is_default and self.data[self.spelling(key)] is not None

    def optional(self, key: str, parse: Callable[[Any], T]) -> T | None:
        if (value := self.raw(key)) is None:
            return None
        try:
            return parse(value)
        except ValueError as error:
            raise self.error(key, str(error)) from None

    def optional_size(self, key: str) -> int | None:
        size = self.optional(key, parse_size)
        if size and self.spelling(key) not in self.data:
            self.defaulted_sizes[key] = size
        return size

    def size(self, key: str) -> int:
        if (size := self.optional_size(key)) is None:
            if self.has(key):
                raise self.error(key, "is null; give it a size")
            message = "is missing, and has no default here; give it a size"
            raise self.error(key, message, "bad-value" if self.knows_defaults else "unsupported")
        return size

    def count(self, key: str) -> int:
        """A size that may be zero. Null is zero."""
        return self.optional(key, _parse_count) or 0

    def tokens(self, key: str) -> int | None:
        """A context or window. Configs turn one off with null, 0 or -1."""
        return None if self.raw(key) in (0, -1) else self.optional(key, parse_tokens)

    def number(self, key: str) -> float | None:
        return self.optional(key, parse_positive)

    def flag(self, key: str) -> bool:
        return bool(self.optional(key, _parse_flag))

    def text(self, key: str) -> str | None:
        return self.optional(key, _parse_text)

    def listed(self, key: str, parse: Callable[[Any], T]) -> list[T] | None:
        return self.optional(key, partial(_parse_list, parse=parse))

    def indices(self, key: str) -> frozenset[int] | None:
        found = self.listed(key, _parse_count)
        return None if found is None else frozenset(found)

    def per_layer(self, key: str, meanings: Mapping[Any, T]) -> list[T] | None:
        """A list with an entry for each layer."""
        entries = self.schedule(key, meanings)
        return None if entries is None else self._one_for_each_layer(key, entries)

    def for_each_layer(self, key: str, parse: Callable[[Any], T]) -> list[T] | None:
        """A value that is given once, or once for each layer."""
        if not isinstance(self.raw(key), list):
            value = self.optional(key, parse)
            return None if value is None else [value] * self.layers
        entries = self.listed(key, parse)
        return self._one_for_each_layer(key, entries) if entries else None

    def _one_for_each_layer(self, key: str, entries: list[T]) -> list[T]:
        """Entries for MTP layers may follow."""
        if not 0 <= len(entries) - self.layers <= self.count("num_nextn_predict_layers"):
            message = f"has {len(entries)} entries for {self.layers} layers; give one for each"
            raise self.error(key, message, "layer-list")
        return entries[: self.layers]

    def size_of_each_layer(self, key: str) -> list[int]:
        listed = self.for_each_layer(key, parse_size) if isinstance(self.raw(key), list) else None
        return listed or [self.size(key)] * self.layers

    def schedule(self, key: str, meanings: Mapping[Any, T]) -> list[T] | None:
        """A list, or a string of letters, with each entry replaced by its meaning."""
        if (entries := self.raw(key)) in (None, [], ""):
            return None
        if not isinstance(entries, list | str) or len(entries) > 2 * MAX_LAYERS:
            raise self.error(key, f"expected a list of at most {MAX_LAYERS:,} layers")
        try:
            return [meanings[entry] for entry in entries]
        except (KeyError, TypeError):
            odd = next(entry for entry in entries if entry not in list(meanings))
            known = ", ".join(map(str, meanings))
            raise self.error(key, f"{quoted(odd)} is not one of {known}") from None

    def section(self, key: str, defaults: Mapping[str, Any] | None = None) -> "Config":
        """A nested mapping. One that is absent is empty."""
        data = self.optional(key, _parse_mapping) or {}
        section = Config(data, defaults or {}, self.field_of(key), self.aliases)
        section.is_default = self.is_default or not self.has(key)
        self.sections.append(section)
        return section

    @cached_property
    def layers(self) -> int:
        if (layers := self.size("num_hidden_layers")) > MAX_LAYERS:
            raise self.error("num_hidden_layers", f"is past the limit of {MAX_LAYERS:,} layers")
        return layers

    @cached_property
    def hidden_size(self) -> int:
        return self.size("hidden_size")

    def walk(self) -> Iterator["Config"]:
        yield self
        for section in self.sections:
            yield from section.walk()

    def field_of(self, key: str) -> FieldPath:
        return (*self.path, self.spelling(key))

    def error(self, key: str, message: str, kind: ProblemKind = "bad-value") -> LlmsizeError:
        return bad_field(self.field_of(key), message, kind)

    def unsupported(self, key: str, what: str) -> LlmsizeError:
        return self.error(key, f"{what} is not supported; describe it in a spec", "unsupported")


def _parse_count(value: object) -> int:
    return parse_size(value, minimum=0)


def _parse_flag(value: object) -> bool:
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if value not in (True, False):
        raise ValueError(f"expected true or false, not {quoted(value)}")
    return bool(value)


def _parse_text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected a name, not {quoted(value)}")
    return value.strip().lower()


def _parse_list(value: object, parse: Callable[[Any], T]) -> list[T]:
    if not isinstance(value, list):
        raise ValueError(f"expected a list, not {quoted(value)}")
    return [parse(entry) for entry in value]


def _parse_mapping(value: object) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected keys and values, not {quoted(value)}")
    return value
