"""Convert configs with llama.cpp's own converter, and compare llmsize's two readings of each.

    pip install -e '.[validate]'
    python -m benchmarks.gguf_converter LLAMA_CPP OUT [CONFIGS]

LLAMA_CPP is a checkout, and CONFIGS a folder of config files. The GGUF files go to OUT, and are
sparse. With no CONFIGS, it converts those in tiny_configs.yaml, and adds to the tests' fixtures
each new file that agrees. Empty tests/converted_files.jsonl first to make them afresh.

A disagreement may be the converter's: it drops Mistral's window, for one, and so does llama.cpp.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.sparse_gguf import Config, checkpoint_of, convert, use_checkout
from benchmarks.tiny_configs import Convertible, tiny_configs


def published(folder: Path) -> Iterator[tuple[str, Convertible]]:
    for path in sorted(folder.glob("*.json")):
        yield path.stem, Convertible(_unquantized(json.loads(path.read_text())), {})


def _unquantized(config: Config) -> Config:
    return {
        key: _unquantized(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not key.startswith("quantization")
    }


def main(llama_cpp: Path, out: Path, configs: Path | None = None) -> None:
    use_checkout(llama_cpp)
    import llmsize
    from tests.converted_files import add_fixture, disagreements

    tiny = ((f"{n}-{one.config['model_type']}", one) for n, one in enumerate(tiny_configs()))
    out.mkdir(parents=True, exist_ok=True)
    for name, (config, built_as, edit) in published(configs) if configs else tiny:
        path = out / f"{name}.gguf"
        try:
            model = llmsize.load(config)
            lm_class, shapes = checkpoint_of(config | built_as)
            convert({"architectures": [lm_class]} | config, edit(shapes), path)
        except Exception as error:  # The converter has no error class of its own.
            print(f"{name}: not converted ({type(error).__name__}: {str(error)[:200]})")
            continue
        try:
            found = disagreements(model, llmsize.load(path))
        except llmsize.LlmsizeError as error:
            print(f"{name}: refused ({error})")
            continue
        print(f"{name}: {found or 'agrees'}")
        if not (configs or found):
            add_fixture(config, path)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
