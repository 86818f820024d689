"""Telling this user's own pickles from a stranger's, since loading one runs its code."""

import hmac
import secrets
from contextlib import suppress
from functools import cache

from platformdirs import user_data_path

from heldout.study.storage.disk import locked, write_whole


def sign(content: bytes) -> str:
    return hmac.digest(_key(), content, "sha256").hex()


def is_own(content: bytes, signature: str) -> bool:
    return hmac.compare_digest(sign(content).encode(), signature.encode())


@cache
def _key() -> bytes:
    key = secrets.token_bytes(32)
    # With no home to keep a key in, later commands rebuild models from their recipes.
    with suppress(OSError):
        folder = user_data_path("heldout")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(folder):
            if not (folder / "key").exists():
                write_whole(folder / "key", key)
            key = (folder / "key").read_bytes()
    return key
