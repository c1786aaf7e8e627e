"""Which values of ${NAME} are shown by their names. Every secret here is made up."""

import io
import json
import random
import shlex
from pathlib import Path
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape, quoteattr

import pytest

from orchestrator.config.declaration import Document
from orchestrator.config.values import Text, ValueOrList
from orchestrator.host import credentials
from orchestrator.host.errors import InputError

RANDOM = "Zq8xT3vLm9Rk2WbY7c"
COMMIT = "3f786850e387550fdab836ed7e6dc881de23001b"


def read(text, **variables):
    return Document.parse(text.encode(), Path("crossarm.yaml"), variables)


def variable(key, name):
    return f'build: {{variables: {{{key}: "${{{name}}}"}}}}'


def address(text):
    return f'prebuilt: {{sdk: {{url: "{text}"}}}}'


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        (variable("A", "DB_PASSWORD"), "DB_PASSWORD", "hunter2"),
        (variable("A", "DB_PASSWORD_ROOT"), "DB_PASSWORD_ROOT", "hunter2"),
        (variable("A", "TOKEN_FOR_BUILD"), "TOKEN_FOR_BUILD", "0123abcd" * 4),
        (variable("A", "SSHPASS"), "SSHPASS", "raspberry42"),
        (variable("apiKey", "A"), "A", "opensesame"),
        (variable("A", "B"), "B", RANDOM),
        (variable("A", "B"), "B", COMMIT),
        (variable("A", "B"), "B", "correct horse battery staple"),
        (variable("A", "B"), "B", "Tr0ub4dor&3"),
        (variable("A", "B"), "B", "made-up-secret"),
        (variable("A", "MODEL"), "MODEL", RANDOM),
        (variable("A", "B:secret"), "B", "resnet18"),
        ("tests: ['app --token ${A}']", "A", "opensesame"),
        ("tests: [[app, --password, '${A}']]", "A", "opensesame"),
        ("requires: {sdk: {options: {licence: '${A}'}}}", "A", "1234-5678"),
        (address("https://me:${A}@host.invalid/a.tgz"), "A", "opensesame"),
        (address("https://${A}@host.invalid/a.tgz"), "A", "opensesame"),
        (address("https://host.invalid/a.tgz?sig=${A}"), "A", "opensesame"),
        (address("https://host.invalid/${A}/a.tgz"), "A", RANDOM),
        (address("https://host.invalid/${TOKEN}/a.tgz"), "TOKEN", "opensesame"),
    ],
)
def test_a_secret_is_shown_by_its_name(text, name, value):
    read(text, **{name: value})
    assert credentials.masked(f"got {value}.") == f"got ${{{name}}}."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("A", "4"),
        ("A", "1.20.1-rc2"),
        ("A", "RelWithDebInfo"),
        ("A", "rpi4/debian12"),
        ("A", "aarch64-linux-gnu"),
        ("A", "models/ResNet50_v2.onnx"),
        ("A", "Activation,Conv2d"),
        ("A", "mobilenet_v2-int8"),
        ("A", "-O2 -DNDEBUG"),
        ("GIT_SHA", COMMIT),
        ("TOKENIZER", "sentencepiece"),
        ("MAX_TOKENS", "1000000"),
        ("USE_AUTH", "false"),
        ("TOKEN_FILE", "my token"),
        ("SSH_KEY", "/dev/null"),
        ("API_KEY:public", RANDOM),
    ],
)
def test_a_value_that_chooses_an_input_is_shown(name, value):
    read(variable("X", name), **{name.partition(":")[0]: value})
    assert credentials.masked(f"-DX={value}") == f"-DX={value}"


def test_only_the_secret_parts_of_a_whole_address_are_hidden():
    url = f"https://me:open%20sesame@host.invalid/{RANDOM}/v1.2/{COMMIT}.zip?v=3&token=letmein"
    read(address("${URL}"), URL=url)
    shown = f"https://me:${{URL}}@host.invalid/${{URL}}/v1.2/{COMMIT}.zip?v=3&token=${{URL}}"
    assert credentials.masked(url) == shown
    assert credentials.masked("wrong password: open sesame") == "wrong password: ${URL}"


def test_a_short_secret_is_hidden_only_after_its_option():
    read("tests: ['app --pin ${PIN}']", PIN="4")
    assert credentials.masked("rpi4: app --pin 4, 4 runs") == "rpi4: app --pin ${PIN}, 4 runs"


def test_each_line_of_a_secret_is_hidden():
    read(variable("A", "SIGNING_KEY"), SIGNING_KEY=f"{RANDOM}\n{COMMIT}\n")
    assert credentials.masked(f"  {COMMIT}") == "  ${SIGNING_KEY}"


@pytest.mark.parametrize("seed", range(20))
def test_no_spelling_of_a_secret_is_shown(seed):
    marks = random.Random(seed).choices("'\"\\&<>$ /+=%#@:;é☃😀", k=3)
    value = "sesame{}{}open{}now".format(*marks)
    read(variable("A", "TOKEN"), TOKEN=value)
    twice = (lambda text: json.dumps(shlex.quote(text)), lambda text: quote(quote(text)))
    for spell in (str, repr, shlex.quote, json.dumps, quote, quote_plus, escape, quoteattr, *twice):
        shown = credentials.masked(spell(value))
        assert "${TOKEN}" in shown
        assert "open" not in shown
    assert json.loads(credentials.masked(json.dumps([value]))) == ["${TOKEN}"]


def test_a_secret_is_found_in_bytes_also_across_chunks():
    read(variable("A", "TOKEN"), TOKEN=RANDOM)
    padding = bytes((1 << 22) - 5)
    assert credentials.name_found_in(io.BytesIO(padding + RANDOM.encode())) == "TOKEN"
    assert credentials.name_found_in(io.BytesIO(padding + RANDOM[1:].encode())) is None


def test_an_error_in_the_manifest_shows_the_name():
    with pytest.raises(InputError, match=r'cannot be "\$\{TOKEN\}"'):
        read("jobs: ${TOKEN}", TOKEN=RANDOM).read(int, "jobs")


def test_a_secret_cannot_be_part_of_the_contract():
    with pytest.raises(InputError, match=r"\$\{TOKEN\} looks like a secret"):
        read("abi: {defines: {A: '${TOKEN}'}}", TOKEN=RANDOM)


@pytest.mark.parametrize(
    ("line", "value", "words"),
    [
        ("app ${TOKEN} x", "it's&mine", ("app", "it's&mine", "x")),
        ("app --password ${TOKEN}", "open sesame", ("app", "--password", "open sesame")),
        ("app '${TOKEN}'", "open&sesame", ("app", "open&sesame")),
        ("app ${TOKEN}", "--password sesame", ("app", "--password", "sesame")),
        ("[app, '${TOKEN}']", "it's&mine", ("app", "it's&mine")),
    ],
)
def test_a_secret_reaches_a_test_as_it_is(line, value, words):
    [entry] = read(f"tests:\n  - {line}", TOKEN=value).read(tuple[ValueOrList[Text], ...], "tests")
    assert entry.arguments() == words
