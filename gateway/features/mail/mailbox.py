"""Reads a mailbox over IMAP. Folders are opened read-only. All of this blocks: use a thread."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from automation.refusal import Refusal
from channels import network
from gateway.config.accounts import MailAccount, Server
from gateway.features.mail import failures
from gateway.features.mail.messages import Mail
from gateway.features.mail.query import Query

INBOX = "INBOX"
HEADERS = "BODY.PEEK[HEADER.FIELDS (FROM TO SUBJECT DATE MESSAGE-ID REFERENCES)]"
ROLES = {"spam": "junk", "anywhere": "all", "draft": "drafts", "bin": "trash"}
ROLES |= {"starred": "flagged"}

logging.getLogger("imapclient").setLevel(logging.WARNING)  # Below that it logs whole mails.


@dataclass(frozen=True, slots=True)
class Stored:
    uid: int
    mail: Mail
    arrived_at: float
    size: int
    unread: bool


def first_bytes(count: int) -> str:
    return f"BODY.PEEK[]<0.{count}>"


class Mailbox:
    def __init__(self, client: Any) -> None:
        self._client = client

    def position(self) -> tuple[int, int]:
        """The inbox's numbering, and the number that its next mail will get."""
        status = self._client.folder_status(INBOX, ["UIDVALIDITY", "UIDNEXT"])
        return status[b"UIDVALIDITY"], status[b"UIDNEXT"]

    def open(self, folder: str) -> int:
        """Returns its numbering, which changes when the server renumbers it."""
        return int(self._client.select_folder(folder, readonly=True)[b"UIDVALIDITY"])

    def folders(self) -> dict[str, set[str]]:
        """Each with its roles, such as `sent`."""
        found = {
            str(name): {flag.decode().lstrip("\\").lower() for flag in flags}
            for flags, _, name in self._client.list_folders()
        }
        return {name: roles for name, roles in found.items() if "noselect" not in roles}

    def folder_called(self, wanted: str) -> str:
        if (key := wanted.casefold()) == "inbox":
            return INBOX
        folders = self.folders()
        named, role = [name for name in folders if name.casefold() == key], ROLES.get(key, key)
        if found := named or [name for name in folders if role in folders[name]]:
            return found[0]
        # Some servers mark no roles. The library knows the usual names, such as "Sent Messages".
        if usual := self._client.find_special_folder(f"\\{role.title()}".encode()):
            return str(usual)
        raise Refusal(f"there is no folder '{wanted}'; there are: {', '.join(folders)}")

    def search(self, query: Query) -> list[int]:
        found = set(self._client.search(" ".join(query.ascii)))
        if found and query.other:
            try:
                found &= set(self._client.search(query.other, "UTF-8"))
            except IMAPClientError as error:
                if not re.search("BADCHARSET|CLIENTBUG", str(error)):  # Exchange's and Yahoo's
                    raise
                raise Refusal(
                    "this server searches only for ASCII; use a part of the word without accents"
                ) from None
        return sorted(found)

    def arrivals(self, uids: Sequence[int]) -> Iterator[tuple[int, float]]:
        for start in range(0, len(uids), 500):  # Servers limit the length of a command.
            for uid, row in self._client.fetch(uids[start : start + 500], ["INTERNALDATE"]).items():
                if arrived := row.get(b"INTERNALDATE"):
                    yield uid, arrived.timestamp()

    def fetch(self, uids: Sequence[int], part: str = HEADERS) -> list[Stored]:
        rows = self._client.fetch(uids, [part, "INTERNALDATE", "RFC822.SIZE", "FLAGS"])
        return [
            Stored(
                uid,
                Mail(next((v for key, v in row.items() if key.startswith(b"BODY[")), b"") or b""),
                row[b"INTERNALDATE"].timestamp(),
                row[b"RFC822.SIZE"],
                rb"\Seen" not in row[b"FLAGS"],
            )
            for uid, row in sorted(rows.items())
            if row.get(b"INTERNALDATE")  # Else it was deleted meanwhile.
        ]

    def keep_sent(self, raw: bytes, message_id: str) -> bool:
        """Put a copy among the sent mail, unless the provider has. False if there is no folder."""
        if self._client.has_capability("X-GM-EXT-1"):  # Gmail always does.
            return True
        if not (folder := self._client.find_special_folder(rb"\Sent")):
            return False
        self.open(folder)
        if not self._client.search(["HEADER", "Message-ID", message_id]):
            self._client.append(folder, raw, [rb"\Seen"])
        return True


@contextmanager
def connected(account: MailAccount) -> Iterator[Mailbox]:
    server, client = Server.at(account.imap), None
    try:
        tls = network.tls() if server.tls else None
        client = IMAPClient(
            server.host, server.port, ssl=server.tls, ssl_context=tls, timeout=failures.TIMEOUT
        )
        client.normalise_times = False
        if server.needs_starttls:
            if not client.has_capability("STARTTLS"):
                raise failures.no_starttls(server)
            client.starttls(network.tls())
        is_ascii = (account.user + account.password).isascii()  # LOGIN takes nothing else.
        (client.login if is_ascii else client.plain_login)(account.user, account.password)
        yield Mailbox(client)
        with suppress(IMAPClientError, OSError):
            client.logout()
    except LoginError as error:
        raise failures.login_refused(account, server, error) from None
    except (IMAPClientError, OSError) as error:
        raise failures.failure(account, server, error) from None
    finally:
        if client:
            with suppress(OSError):
                client.shutdown()
