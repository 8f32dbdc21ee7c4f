"""From Telegram's JSON to the facts that the gateway decides on."""

import re
from typing import Any

from channels.contract import Address, Incoming


def read_update(channel: str, me: dict[str, Any], update: dict[str, Any]) -> Incoming | None:
    press = update.get("callback_query")
    message = (press or update).get("message")
    sender = (press or message or {}).get("from")
    if not message or not sender:
        return None
    mention = rf"@{re.escape(me['username'])}\b"
    text, mentions = re.subn(mention, "", message.get("text", ""), flags=re.IGNORECASE)
    replied = message.get("reply_to_message", {})
    # Ordinary reply threads carry a thread id too.
    topic = str(message["message_thread_id"]) if message.get("is_topic_message") else None
    return Incoming(
        id=f"{me['id']}:{update['update_id']}",
        address=Address(channel, str(message["chat"]["id"]), topic),
        sender=str(sender["id"]),
        sender_name=sender.get("first_name", ""),
        text=press.get("data", "") if press else text.strip(),
        is_group=message["chat"]["type"] != "private",
        addressed=bool(press or mentions) or replied.get("from", {}).get("id") == me["id"],
        from_bot=sender.get("is_bot", False),
        pressed=str(message["message_id"]) if press else None,
    )
