import re

import pytest

from pps_sync.formats.lazy_pattern import LazyPattern


@pytest.mark.parametrize("method", ["search", "match", "fullmatch", "finditer", "findall"])
@pytest.mark.parametrize("span", [(), (1,), (3, 5)])
def test_matches_as_a_compiled_pattern_does(method, span):
    def found(pattern):
        result = getattr(pattern, method)("Ab aB abb", *span)
        return repr(list(result) if method == "finditer" else result)

    assert found(LazyPattern("ab+", re.IGNORECASE)) == found(re.compile("ab+", re.IGNORECASE))


def test_splits_and_replaces_up_to_a_count():
    comma = LazyPattern(", *")
    assert comma.split("a, b,c", maxsplit=1) == ["a", "b,c"]
    assert comma.sub(";", "a, b,c", count=1) == "a;b,c"


def test_is_not_compiled_until_it_is_used():
    broken = LazyPattern("(")
    with pytest.raises(re.error):
        broken.search("")
