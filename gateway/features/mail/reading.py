"""Searches and mails, as the model reads them. All of this blocks: use a thread."""

import re
from hashlib import sha256
from pathlib import Path

from automation.marks import RECEIVED
from automation.refusal import Refusal
from automation.times import iso, local
from gateway.chat.attachments import MOST_FILES, safe_name, save
from gateway.config.accounts import MailAccount
from gateway.features.mail.ids import MailId
from gateway.features.mail.mailbox import HEADERS, Mailbox, Stored, connected, first_bytes
from gateway.features.mail.query import Query, around

MOST_FOUND = 25
LARGEST_MAIL = 40_000_000
LONGEST_SHOWN = 20_000


def search(name: str, account: MailAccount, query: Query, zone: str | None) -> str:
    with connected(account) as box:
        numbering = box.open(folder := box.folder_called(query.folder))
        uids = _on_their_days(box, query, zone)
        found = box.fetch(uids[-MOST_FOUND:])
        lines = [f"{name}, {folder}: {len(uids)} found."]
        if len(uids) > MOST_FOUND:
            lines.append(f"These are the last {MOST_FOUND}. For others, add words or before:DATE.")
        if not uids:
            lines.append(f"Only that folder was searched. There are: {', '.join(box.folders())}")
    for each in sorted(found, key=lambda each: (-each.arrived_at, -each.uid)):
        facts = (f"{key}: {each.mail.header(key)[:200]}" for key in ("From", "To", "Subject"))
        when = f"{iso(each.arrived_at, zone)}{', unread' if each.unread else ''}"
        lines.append(" | ".join((f"id {MailId(name, folder, numbering, each.uid)}", when, *facts)))
    return "\n".join(lines)


def _on_their_days(box: Mailbox, query: Query, zone: str | None) -> list[int]:
    """Near the first and the last day, the server's midnight is not the person's."""
    found = set(box.search(query))
    for days in query.days:
        edges = (Query(ascii=around(day, day)) for day in (days.first, days.end) if day)
        near = found & {uid for edge in edges for uid in box.search(edge)}
        found -= {
            u for u, at in box.arrivals(sorted(near)) if not days.holds(local(at, zone).date())
        }
    return sorted(found)


def get(account: MailAccount, which: MailId, part: str = HEADERS) -> Stored:
    with connected(account) as box:
        if box.open(which.folder) == which.numbering and (found := box.fetch([which.uid], part)):
            return found[0]
    raise Refusal("that mail was moved, deleted or renumbered; search for it again")


def read(account: MailAccount, which: MailId, zone: str | None, folder: Path) -> str:
    stored = get(account, which, first_bytes(LARGEST_MAIL))
    mail, prefix = stored.mail, f"{RECEIVED}/mail-{sha256(str(which).encode()).hexdigest()[:10]}"
    text, files = mail.contents()

    def keep(what: str, name: str, data: bytes) -> str:
        try:
            save(folder / f"{prefix}-{name}", data)
        except Refusal as refusal:
            return f"[{what} was not saved: {refusal}]"
        return f"[{what} is saved as {prefix}-{name}]"

    keys = ("From", "Reply-To", "To", "Cc", "Subject")
    lines = [f"{key}: {value}" for key in keys if (value := mail.header(key))]
    lines.append(f"Received: {iso(stored.arrived_at, zone)}")
    if stored.size > LARGEST_MAIL:
        lines.append(f"[Over {LARGEST_MAIL // 10**6} MB, so its last attachments are left out.]")
        del files[-1:]  # It is cut short.
    for number, (name, data) in enumerate(files[:MOST_FILES], 1):
        lines.append(keep("An attachment", f"{number}-{safe_name(name)}", data))
    if left := files[MOST_FILES:]:
        lines.append(f"[{len(left)} more attachments were not saved.]")
    if len(text) > LONGEST_SHOWN:
        lines.append(keep("The text is cut below. All of it", "text.txt", text.encode()))
    if account.smtp:
        subject = re.sub(r"(?i)^(re: ?)*", "Re: ", mail.header("Subject"), count=1)
        to = mail.header("Reply-To") or mail.header("From")
        lines.append(f"[A reply is a send with this id, to: {to}, subject: {subject}]")
    return "\n".join((*lines, "", text[:LONGEST_SHOWN] or "[It has no text.]"))
