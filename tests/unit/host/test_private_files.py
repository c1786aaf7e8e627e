"""Which files of a folder stay behind. Every key and token here is made up."""

import json
from pathlib import Path

import pytest

from orchestrator.host import private_files


def armoured(kind):
    return f"-----BEGIN {kind}-----\n{'QUJD' * 16}\n-----END {kind}-----\n"


PRIVATE = {
    "wpa_supplicant.conf": 'network={\n  psk="made-up-1"\n}\n',
    "credentials.xml": "<login>made-up</login>",
    "secrets.sh": "export PASSWORD=made-up-1\n",
    "server.pem": armoured("CERTIFICATE") + armoured("RSA PRIVATE KEY"),
    "deploy": armoured("OPENSSH PRIVATE KEY"),
    "notes.md": "Keep this:\r\n" + armoured("PGP PRIVATE KEY BLOCK").replace("\n", "\r\n"),
    "account.json": json.dumps({"pk": armoured("PRIVATE KEY")}),
    "id_ed25519": "anything",
    "vendor.KEY": "0123-4567",
    "client.pfx": b"\0\1",
    "device.der": b"\x30\x82\x04\xbe\x02\x01\x00\x30\x0d",
    "prod.env": "MODE=fast",
    "activation": "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2ln",
    "fetch.sh": "curl -H 'Authorization: Bearer hf_" + "madeUp0123456789abc'",
    "hf_token.txt": "made-up-value\n",
    "credentials.json": "{}",
    "app.yaml": "port: 80\napi_key: made-up-value\n",
    "db.json": '{"user": "me", "password": "hunter22"}',
    "settings": "DB_PASSWORD=made-up-value\n",
    "pip.conf": "index-url = https://me:made-up@host.invalid/simple",
}
INNOCENT = {
    "login.py": "password = getpass()\n",
    "tokenizer.json": json.dumps({"vocab": {"password": 123456, "secret": 7, "token": 8}}),
    "tokenizer_config.json": json.dumps({"eos_token": "<|endoftext|>", "unk_token": "unknown1"}),
    "tokens.txt": "<blk> 0\na 1\n",
    "token.txt": "a\nb\nc\n",
    "keys.txt": "0123456789abcdefghijklmnopqrstuvwxyz",
    "ppocr_keys_v1.txt": "a\nb\n",
    "ca-bundle.pem": armoured("CERTIFICATE") * 3,
    "update.key": armoured("PUBLIC KEY"),
    "ca.der": b"\x30\x82\x03\x10\x30\x82\x01\xf8",
    "id_rsa.pub": "ssh-rsa AAAAB3 me",
    "de.json": '{"password": "Passwort", "token": "Zeichen"}',
    "config.yaml": "password: ${PASSWORD}\napi_key: YOUR_KEY_HERE\nprivate_key: /etc/app/key\n",
    "app.py": "from hub import hf_hub_download\napi_key = arguments.api_key\n",
    "pem.h": '#define BEGIN "-----BEGIN PRIVATE KEY-----"\n',
    "libtls.so": b"\x7fELF\0\n-----BEGIN PRIVATE KEY-----\n",
    "password.png": b"\x89PNG\0",
    "empty": "",
}


def written(folder, name, content):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", PRIVATE)
def test_a_secret_is_known_by_its_name_or_its_content(tmp_path, name):
    assert private_files.secret_in(written(tmp_path, name, PRIVATE[name]))


@pytest.mark.parametrize("name", INNOCENT)
def test_a_file_that_only_sounds_secret_is_kept(tmp_path, name):
    assert private_files.secret_in(written(tmp_path, name, INNOCENT[name])) is None


def test_what_is_left_out_is_named_and_a_hidden_folder_only_once(tmp_path):
    root = tmp_path / ".assets"
    names = ["labels.txt", ".env", "sub/.ssh/config", "sub/.ssh/known_hosts"]
    for name in names:
        written(root, name, "cat")
    (root / "innocent").symlink_to(written(tmp_path, "elsewhere", PRIVATE["deploy"]))
    sifted = private_files.sift(root, map(Path, [*names, "innocent"]))
    assert sifted.kept == [Path("labels.txt")]
    said = private_files.described(sifted.left_out)
    assert said == "innocent (a key), .env (hidden), sub/.ssh (hidden)"
