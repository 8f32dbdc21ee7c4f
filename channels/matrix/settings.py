"""What the gateway knows of Matrix without its library."""

from channels.contract import Account
from channels.platform import Platform, Setting, on_first_use

USER = r"@[^:\s]{1,255}:[\w.\[\]:-]+"


def _lacks(account: Account) -> str:
    if not (account.api_url or "").startswith(("https://", "http://")):
        return "`api_url`, the homeserver's address, as in https://matrix.example.org"
    has_login = account.settings.get("user") and account.settings.get("password")
    return "" if account.token or has_login else "`user` and `password`, or a `token`"


PLATFORM = Platform(
    on_first_use("channels.matrix.adapter:Matrix", extra="matrix"),
    is_person=lambda name: name.startswith("@"),
    ids=rf"(?:{USER}|!\S+)",
    user_ids=USER,
    settings={
        "api_url": Setting("The homeserver's address.", openclaw="homeserver"),
        "user": Setting("The bot's account, as in @bot:example.org.", openclaw="userId"),
        "password": Setting("That account's password.", "MATRIX_PASSWORD", "password", secret=True),
        "token": Setting("", "MATRIX_ACCESS_TOKEN", "accessToken", secret=True),
    },
    lacks=_lacks,
    hint="Register an account for the bot on a homeserver, such as https://matrix.example.org.",
    command_mark="!",  # Apps keep `/` for themselves.
    optional=True,
)
