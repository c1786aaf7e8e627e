import pytest

from orchestrator.host import credentials


@pytest.mark.parametrize("hide", [credentials.masked, credentials.without_secrets])
@pytest.mark.parametrize(
    "start",
    [
        "sesame@example.com",
        "ada:sesame@example.com:8080",
        "ada:sesame/sesame@example.com",
        "ada:sesame?sesame#@example.com",
        "ada:sesame@sesame@example.com",
        "ada@example.com:sesame/sesame@example.com",
        "example.com/t/sesame-12",
    ],
)
def test_no_part_of_a_password_or_token_is_shown(hide, start):
    shown = hide(f"https://{start}/pool/a@1.deb")
    assert "sesame" not in shown
    assert "example.com" in shown
    assert shown.endswith("/pool/a@1.deb")


@pytest.mark.parametrize("host", ["example.com", "example.com:8080", "[::1]:8080"])
def test_an_address_without_one_is_shown_whole(host):
    address = f"https://{host}/pool/t/tbb/a@1.deb"
    assert credentials.masked(address) == credentials.without_secrets(address) == address
