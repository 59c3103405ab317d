import re
from itertools import product

import pytest

from pps_sync.errors import InvalidInput
from pps_sync.folder.names import check_namespace, slug


def test_different_titles_never_share_a_file():
    pieces = ["a", "A", "é", "e", " ", "-", "_", "/", ".", "茶", "conflict", "x" * 60, ""]
    titles = {"".join(parts) for parts in product(pieces, repeat=4)} | {slug("A"), "\ud83d"}
    slugs = {slug(title) for title in titles}
    assert len(slugs) == len(titles)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,79}", name) for name in slugs)


def test_plain_titles_stay_readable_and_reserved_ones_do_not_stay():
    assert slug("green tea") == "green-tea"
    assert slug("caf\xe9") == slug("cafe\u0301")
    assert slug("con").startswith("con--")


@pytest.mark.parametrize("name", ["", "..", "a/b", "Work", "work\n", "nul", "x" * 41, None])
def test_a_namespace_that_is_no_safe_folder_name_is_refused(name):
    with pytest.raises(InvalidInput, match="cannot be a namespace"):
        check_namespace(name)
