"""Cross-signing, which nio lacks. Apps warn of a device that its account has not signed."""

import logging
from typing import Any

import nio

from channels.contract import LASTING
from channels.matrix.api import ProofNeeded
from channels.matrix.login import Login
from channels.matrix.store import account_of, pickled
from channels.transfer import Json

log = logging.getLogger(__name__)


async def cross_sign(login: Login, device_keys: Json, master: Json | None) -> None:
    user, name = login.user, f"{LASTING}identity"
    if not (saved := await login.get(name)):
        await login.put({name: (saved := [pickled(nio.crypto.OlmAccount()) for _ in "ab"])})
    root, signer = map(account_of, saved)
    root_id, signer_id = (each.identity_keys["ed25519"] for each in (root, signer))

    def described(key: str, usage: str) -> Json:
        return {"user_id": user, "usage": [usage], "keys": {f"ed25519:{key}": key}}

    if master is None:
        identity = {
            "master_key": described(root_id, "master"),
            "self_signing_key": signed(described(signer_id, "self_signing"), root, user, root_id),
        }
        path = "keys", "device_signing", "upload"
        try:
            await login.api.post(*path, body=identity)
        except ProofNeeded as asked:
            if not login.proof:
                raise
            auth = login.proof | {"session": asked.session}
            await login.api.post(*path, body=identity | {"auth": auth})
    elif root_id not in master["keys"].values():
        log.warning("%s has an identity from another app, so this device is unverified", user)
        return
    body = {user: {login.device: signed(device_keys, signer, user, signer_id)}}
    await login.api.post("keys", "signatures", "upload", body=body)


def signed(value: Json, signer: Any, user: str, key: str) -> Json:
    bare = {name: each for name, each in value.items() if name != "signatures"}
    signature = signer.sign(nio.Api.to_canonical_json(bare))
    return bare | {"signatures": {user: {f"ed25519:{key}": signature}}}
