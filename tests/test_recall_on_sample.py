"""The real model answers the sample folder's model-labelled questions."""

import json

from support import SAMPLE

from pps_sync import Memory

QUESTIONS = json.loads((SAMPLE.parent / "questions.json").read_text(encoding="utf-8"))


def missed(memory, mode):
    return [
        question["query"]
        for question in QUESTIONS
        if not any(
            hit.path == question["path"] and question["contains"] in " ".join(hit.text.split())
            for hit in memory.search(question["query"], limit=5, mode=mode)
        )
    ]


def test_four_in_five_answers_are_in_the_top_five_and_meaning_helps(sample, home):
    with Memory(sample, home=home) as memory:
        assert memory.index().vectors_pending == 0
        by_both, by_keyword = missed(memory, "hybrid"), missed(memory, "keyword")
    assert len(by_both) <= len(QUESTIONS) // 5, by_both
    assert len(by_both) < len(by_keyword)
