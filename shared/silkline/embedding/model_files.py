"""Finds a model's files: in a folder, in Hugging Face's cache, or on the hub."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from silkline.errors import SilklineError

TOKENIZER = "tokenizer.json"
# As Xenova's and the Sentence Transformers' repositories name them, the quickest first.
WEIGHTS = (
    "model_quantized.onnx",
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "model.onnx",
    "onnx/model.onnx",
)


class ModelUnavailableError(SilklineError):
    """Everything but search by meaning works without the model."""


class ModelFiles(NamedTuple):
    tokenizer: Path
    weights: Path


def locate(name: Path | str, *, may_download: bool) -> ModelFiles:
    """`name` is a folder, or a repository such as Xenova/all-MiniLM-L6-v2. What was once fetched is used for good."""
    if isinstance(name, Path) or Path(name).is_dir():
        return _in_folder(Path(name))
    with suppress(ModelUnavailableError):
        return _from_hub(name, download=False)
    if not may_download:
        raise ModelUnavailableError(f"the model {name} is not on this machine: `silkline embed` fetches it")
    return _from_hub(name, download=True)


def _in_folder(folder: Path) -> ModelFiles:
    if not folder.is_dir():
        raise ModelUnavailableError(f"[search] model names {folder}, which is no folder: write one, owner/name or none")
    weights = next((folder / name for name in WEIGHTS if (folder / name).is_file()), None)
    if weights is None or not (folder / TOKENIZER).is_file():
        raise ModelUnavailableError(f"[search] model names {folder}, which lacks {TOKENIZER} or model.onnx")
    return ModelFiles(folder / TOKENIZER, weights)


def _hub_answers(repository: str) -> bool:
    """Asks once. With no network, a download would go on trying for half a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    try:
        with suppress(HfHubHTTPError):  # a busy hub is worth those tries
            get_hf_file_metadata(hf_hub_url(repository, TOKENIZER))
    except Exception:
        return False
    return True


def _from_hub(repository: str, *, download: bool) -> ModelFiles:
    from huggingface_hub import hf_hub_download

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it would report every retry

    def fetch(file: str) -> Path | None:
        with suppress(Exception):  # the client raises its own errors, httpx's and the system's
            return Path(hf_hub_download(repository, file, local_files_only=not download))
        return None

    if (download and not _hub_answers(repository)) or (tokenizer := fetch(TOKENIZER)) is None:
        raise ModelUnavailableError(
            f"the model {repository} cannot be fetched from Hugging Face: "
            "check the name and the network, or set [search] model to a folder or to none"
        )
    if (weights := next(filter(None, map(fetch, WEIGHTS)), None)) is None:
        raise ModelUnavailableError(f"the model {repository} has no ONNX file to fetch: set [search] model to another")
    return ModelFiles(tokenizer, weights)
