import pytest

from orchestrator.host.errors import suggest

_MANY = ["prebuilt", "requires", *(f"z{number}" for number in range(20))]


@pytest.mark.parametrize(
    ("word", "guesses", "lists"),
    [("prebiult", True, False), ("kernels", True, True), ("@", False, True)],
)
def test_only_a_close_guess_stands_in_for_a_long_list(word, guesses, lists):
    hint = suggest(word, _MANY)
    assert ("did you mean" in hint) == guesses
    assert ("choose from: prebuilt, requires, z0" in hint) == lists
