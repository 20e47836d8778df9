"""A sentence-embedding model, run by ONNX Runtime on one core for each caller."""

import hashlib
import os
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from silkline.embedding.model_files import ModelFiles, ModelUnavailableError, locate
from silkline.model.stored_formats import VERSIONS, Stored
from silkline.util.arrays import Floats

_MAX_TOKENS = 160
_MAX_CHARACTERS = 20 * _MAX_TOKENS  # the tokenizer reads all that it is given before it truncates
# Models for English have about 30,000 tokens, and multilingual ones 120,000 or more.
_MULTILINGUAL_TOKENS = 100_000
_LEAST_TOKEN_LENGTH = 3


class Model:
    """Safe to share between threads."""

    def __init__(self, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or it reports to Microsoft, from the moment of its import
        import onnxruntime
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4  # errors are raised as well
        self._session = onnxruntime.InferenceSession(files.weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [own.name for own in self._session.get_inputs()]
        self.is_multilingual = self._tokenizer.get_vocab_size() >= _MULTILINGUAL_TOKENS
        self._unknown = self._tokenizer.encode("\U00010a80", add_special_tokens=False).ids[-1]  # Old North Arabian
        self.dimensions = len(self.embed(""))
        self.identity = _identity(files)

    def embed(self, text: str) -> Floats:
        """The mean of its tokens' vectors, of length 1.

        Texts go one at a time. A batch is no faster on a CPU, and in a quantised model changes each text's result.
        """
        ids = np.array([self._tokenizer.encode(text[:_MAX_CHARACTERS]).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        vector: Floats = np.atleast_2d(tokens).mean(axis=0, dtype=np.float32)
        return vector / np.linalg.norm(vector)

    def knows_word(self, word: str) -> bool:
        """Whether it is one token. Those are a language's common words, and hardly ever typos."""
        return word.isalpha() and self._count_tokens(word) == 1

    def can_read(self, words: Sequence[str]) -> bool:
        """Whether any is a word of its language. A rare word takes a few long tokens, and nonsense many short ones."""
        return any(
            word.isalpha() and self._count_tokens(word) <= max(len(word) / _LEAST_TOKEN_LENGTH, 1) for word in words
        )

    def _count_tokens(self, word: str) -> int:
        # A word that it cannot spell at all is one token, the unknown one.
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids
        return len(word) + 1 if self._unknown in ids else len(ids)

    def knows_language(self, language: str) -> bool:
        """An empty tag is taken for English."""
        return self.is_multilingual or language in ("en", "")


def _identity(files: ModelFiles) -> str:
    """Vectors can be compared only if this is equal. It goes by the files, whatever they are called."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"{VERSIONS[Stored.VECTORS]}-{digest.hexdigest()[:24]}"


_loaded: dict[Path | str, Model] = {}
_loading = threading.Lock()


def load(name: Path | str, *, may_download: bool) -> Model:
    """Once for each process."""
    if name not in _loaded:
        files = locate(name, may_download=may_download)  # outside the lock, so that no search waits for a download
        with _loading:
            try:
                _loaded[name] = _loaded.get(name) or Model(files)
            except Exception as error:  # both libraries raise plain exceptions
                cause = str(error).strip().partition("\n")[0][:200]
                raise ModelUnavailableError(f"the model {name} cannot be used ({cause}): see [search] model") from error
    return _loaded[name]
