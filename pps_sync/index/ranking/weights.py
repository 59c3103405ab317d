"""x"""

from collections import defaultdict

TURNS = defaultdict(
    float,
    {
        "keywords": 1.6,
        "meaning": 2,
        "opening": 1,
        "nearby words": 1.4,
        "conversation": 2.3,
        "author": 2.7,
        "date": 4,
    },
)
TOKENS = {"reranker": 0.5, "reranker nearby": 0.2}
