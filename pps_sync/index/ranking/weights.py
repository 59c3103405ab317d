"""Holds the fitted ranking weights. `python -m benchmarks.fitting` writes this file."""

TURNS = {
    "keywords": 1.86,
    "meaning": 1.93,
    "opening": 1.71,
    "both": -1.61,
    "word order": 1.89,
    "user's meaning": 1.9,
    "nearby words": 1.09,
    "nearby coverage": 0.85,
    "user's nearby words": -0.84,
    "answers a match": 1.18,
    "leads to a match": -0.4,
    "conversation": 2.5,
    "conversation's words": 0.83,
    "author": 2.68,
    "date": 4.23,
    "says when": 1.72,
    "not the asker's": -1.41,
    "length": 0.06,
    "pieces": -0.43,
    "speaks of self": 0.74,
    "asks": -0.62,
    "names something": 0.31,
}
TOKENS = {
    "reranker": 0.22,
    "reranker nearby": 0.37,
}
