"""Counts and cuts text in a model's own tokens."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from pps_sync.errors import ModelUnavailable

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

# The most tokens that a tokenizer adds to a text: start and end marks, and the word mark that some
# put before the first byte.
_ADDED_TOKENS = 4
# Text is cut to this many characters for each allowed token before it is tokenized. That is far
# above any real text's ratio, and spares tokenizing megabytes that would be dropped anyway.
_MAX_CHARACTERS_PER_TOKEN = 256
_SAMPLED_TOKENS = 3_000


def readable(text: str, limit: int) -> str:
    """Return the start of `text` that `limit` tokens could cover, without lone surrogates."""
    start = text[: limit * _MAX_CHARACTERS_PER_TOKEN]
    return start.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class TokenLimit:
    """Checks texts against a model's token limit, loading its tokenizer.json on first use."""

    def __init__(self, file: Path, limit: int, prompt: str = "") -> None:
        self._file = file
        self._limit = limit
        self._prompt = prompt
        self._lock = threading.Lock()
        self._tokenizer: Tokenizer | None = None

    def key(self) -> str:
        digest = xxhash.xxh3_64(self._file.read_bytes())
        digest.update(self._prompt.encode("utf-8", "replace"))
        return f"{digest.hexdigest()}-{self._limit}"

    def fits(self, text: str) -> bool:
        text = self._prompt + text
        if len(text) > self._limit * _MAX_CHARACTERS_PER_TOKEN:
            return False
        if len(text.encode("utf-8", "surrogatepass")) + _ADDED_TOKENS <= self._limit:
            return True
        try:
            return len(self.ids(text)) <= self._limit
        except ModelUnavailable:
            # The tokenizer cannot be loaded, but keyword indexing must go on, so say that the text
            # does not fit. Repairing the tokenizer's file changes its key, and notes are then split
            # again.
            return False

    def ids(self, text: str) -> list[int]:
        """Return the token ids of `text`, including special tokens, without applying the limit."""
        ids: list[int] = self.encode(text).ids
        return ids

    def encode(self, text: str) -> Encoding:
        return self._load().encode(readable(text, self._limit))

    def is_english_only(self) -> bool:
        """Return whether the vocabulary has hardly any words with a non-ASCII letter.

        English vocabularies do include such letters as single tokens, but only as a small share.
        """
        tokenizer = self._load()
        size = tokenizer.get_vocab_size()
        sample = [tokenizer.decode([n]) for n in range(0, size, size // _SAMPLED_TOKENS + 1)]
        letters = ("".join(filter(str.isalpha, token)) for token in sample)
        foreign = [word for word in letters if not word.isascii()]
        words = sum(len(word) > 1 for word in foreign)
        return words < 0.01 * len(sample) and len(foreign) < 0.2 * len(sample)

    def _load(self) -> Tokenizer:
        with self._lock:
            if self._tokenizer is None:
                try:
                    from tokenizers import Tokenizer

                    tokenizer = Tokenizer.from_file(str(self._file))
                except Exception as error:  # tokenizers raises the bare base class
                    raise ModelUnavailable(
                        f"{self._file} cannot be loaded ({error}); delete it and run `pps index`"
                    ) from error
                tokenizer.no_padding()
                tokenizer.no_truncation()
                self._tokenizer = tokenizer
            return self._tokenizer
