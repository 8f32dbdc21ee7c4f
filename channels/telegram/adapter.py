"""Long polling that stores before it acknowledges, and sends that are tried once."""

import asyncio
import re
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import suppress
from typing import Any

from channels.contract import (
    PING,
    Account,
    Address,
    Attachment,
    Button,
    ChannelDown,
    ChatGone,
    Host,
    Outgoing,
    Part,
    Person,
    Rate,
    Rejected,
    SendError,
    Span,
)
from channels.malformed import skipping
from channels.markdown.blocks import utf16_length
from channels.menus import translated
from channels.telegram import dialect
from channels.telegram.api import Api, FSInputFile
from channels.telegram.updates import Reader
from channels.transfer import FILE_SECONDS, Json, down_on_failure
from channels.words import tr

POLL_SECONDS = 25
STALLED_AFTER = 35.0
LARGEST_UPLOAD = 50 << 20
LONGEST_COMMAND = 64

PRIVACY_MODE = (
    "privacy mode is on, so in groups the bot sees only commands and replies to it; "
    "turn it off with /setprivacy at @BotFather, or make the bot an admin"
)


class Telegram:
    def __init__(self, account: Account) -> None:
        self._name = account.name
        self._api = Api(account.token, account.api_url)
        self._courtesies: set[asyncio.Task[None]] = set()

    async def check(self) -> tuple[str, list[str]]:
        with down_on_failure():
            me, webhook = await self._api.call("getMe"), await self._api.call("getWebhookInfo")
        if webhook.get("url"):
            raise ChannelDown("a webhook is set, which blocks polling; call deleteWebhook")
        return f"@{me['username']}", [] if me.get("can_read_all_group_messages") else [PRIVACY_MODE]

    async def listen(self, host: Host) -> None:
        with down_on_failure():
            me = await self._api.call("getMe")
            self._in_passing(self._set_menus(host.commands))
            await self._poll(host, me)

    async def _set_menus(self, commands: Mapping[str, str]) -> None:
        async def put(summaries: Mapping[str, str], language: str | None) -> None:
            names = [name for name in summaries if re.fullmatch(r"[a-z0-9_]{1,32}", name)]
            menu = [{"command": name, "description": summaries[name][:256]} for name in names]
            await self._call("setMyCommands", commands=menu[:100], language_code=language)

        await put(commands, None)
        menus = await translated(commands)
        for language, summaries in menus.items():
            code = language.partition("-")[0]  # Telegram takes only two letters, and no region.
            if len(code) == 2 and (code == language or code not in menus):
                await put(summaries, code)

    async def _poll(self, host: Host, me: Json) -> None:
        reader = Reader(self._name, me)
        offset, wait = None, 0  # The first poll returns at once, to prove that polling works.
        while True:
            updates = await self._api.call(
                "getUpdates",
                STALLED_AFTER,
                offset=offset,
                timeout=wait,
                allowed_updates=["message", "edited_message", "callback_query"],
            )
            await host.accept(reader.read(updates))
            await host.receiving()
            # Ids restart after an idle week, so an offset is used once, to acknowledge.
            offset, wait = None, POLL_SECONDS
            for update in updates:
                with skipping(f"an update on {self._name}"):
                    offset = int(update["update_id"]) + 1
                    if press := update.get("callback_query"):
                        self._in_passing(
                            self._call("answerCallbackQuery", callback_query_id=press["id"])
                        )
            if updates and offset is None:  # They come again at once, until one has an id.
                await asyncio.sleep(1)

    async def _call(self, method: str, **params: Any) -> None:
        """One that may fail."""
        with suppress(SendError):
            await self._api.call(method, 10, **params)

    def _in_passing(self, calls: Coroutine[Any, Any, None]) -> None:
        """Nothing waits for them."""
        self._courtesies.add(task := asyncio.create_task(calls))
        task.add_done_callback(self._courtesies.discard)

    def render(self, text: str) -> list[Part]:
        return dialect.render(text)

    def render_for(self, person: Person, text: str) -> list[Part]:
        return dialect.render_for(person, text)

    def rates(self, to: Address) -> Sequence[Rate]:
        return Rate(to.chat, 3 if to.chat.startswith("-") else 1, burst=3), Rate("", 1 / 30)

    async def send(self, message: Outgoing) -> str:
        to, path = message.to, message.file
        where: Json = {"chat_id": to.chat, "message_thread_id": to.thread}
        where["disable_notification"] = message.silent or None
        if path is None:
            sent = await self._write("sendMessage", message.part, message.buttons, where)
        elif path.stat().st_size > LARGEST_UPLOAD:
            raise Rejected(tr("Telegram takes files of up to {size} MB", size=LARGEST_UPLOAD >> 20))
        else:
            file = FSInputFile(path, re.sub(r'[\x00-\x1f\x7f"\\]', "_", path.name))
            sent = await self._api.call("sendDocument", FILE_SECONDS, document=file, **where)
        return str(sent["message_id"])

    async def edit(self, message_id: str, message: Outgoing) -> None:
        where = {"chat_id": message.to.chat, "message_id": message_id}
        await self._write("editMessageText", message.part, message.buttons, where)

    async def _write(self, method: str, part: Part, buttons: Sequence[Button], where: Json) -> Any:
        try:
            return await self._api.call(
                method,
                text=part.text,
                entities=[_entity(span) for span in part.spans] or None,
                link_preview_options={"is_disabled": True},
                reply_markup=_keyboard(buttons),
                **where,
            )
        except Rejected as error:
            if "message is not modified" in str(error):
                return None
            if isinstance(error, ChatGone) or not part.spans:
                raise
        # Telegram has many ways to refuse formatting.
        return await self._write(method, _plain(part), buttons, where)

    async def delete(self, to: Address, message_id: str) -> None:
        await self._api.call("deleteMessage", chat_id=to.chat, message_id=message_id)

    async def typing(self, to: Address) -> None:
        await self._api.call(
            "sendChatAction", 5, chat_id=to.chat, message_thread_id=to.thread, action="typing"
        )

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        file = await self._api.call("getFile", file_id=attachment.handle)
        if file.get("file_size", 0) > limit or "file_path" not in file:
            raise Rejected(tr("the file is too big"))
        return await self._api.download(file["file_path"], limit)

    async def close(self) -> None:
        for task in self._courtesies:
            task.cancel()
        await asyncio.gather(*self._courtesies, return_exceptions=True)
        await self._api.close()


def _entity(span: Span) -> Json:
    entity = {"type": span.style, "offset": span.offset, "length": span.length}
    if span.style == PING:
        user = {"id": int(span.detail or 0), "is_bot": False, "first_name": ""}
        return entity | {"type": "text_mention", "user": user}
    detail = "url" if span.style == "text_link" else "language"
    return entity | {detail: span.detail} if span.detail else entity


def _plain(part: Part) -> Part:
    """Without formatting, and with as many of its links' targets as fit."""
    text = dialect.without_mentions(part)
    for span in part.spans:
        if span.style == "text_link" and span.detail and span.detail not in text:
            longer = f"{text}\n{span.detail}"
            text = longer if utf16_length(longer) <= dialect.LONGEST else text
    return Part(text)


def _keyboard(buttons: Sequence[Button]) -> Json | None:
    # One that is too long would have the whole message refused.
    if not (buttons := [b for b in buttons if len(b.command.encode()) <= LONGEST_COMMAND]):
        return None
    keys = [{"text": label, "callback_data": command} for label, command in buttons]
    across = 3 if all(len(button.label) <= 12 for button in buttons) else 1  # or phones cut them
    return {"inline_keyboard": [keys[at : at + across] for at in range(0, len(keys), across)]}
