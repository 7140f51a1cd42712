"""The mutants that the checks are tested with."""

from lessons.mutation import mutants

SOURCE = '''
def limit(n, loud):
    """A docstring."""
    if n > 3 and loud:
        raise ValueError("many")
    return n + 1
'''


def test_each_mutant_makes_the_one_change_that_it_is_named_for():
    found = mutants(SOURCE)
    assert "n > 3 and loud:" not in found["if n > 3 and loud -> if False"]
    assert "if loud:" in found["n > 3 and loud -> loud, in: if n > 3 and loud"]
    assert "if n >= 3 and loud:" in found["n > 3 -> n >= 3, in: if n > 3 and loud"]
    assert "return n + 2" in found["1 -> 2, in: return n + 1"]
    assert "return" not in found["drop: return n + 1"]


def test_wording_is_left_alone():
    for source in mutants(SOURCE).values():
        assert "A docstring." in source and "manyX" not in source
