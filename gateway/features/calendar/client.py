"""Requests to a calendar server that the config names, with its login."""

from collections.abc import Mapping

import aiohttp
from yarl import URL

from automation.refusal import Refusal
from channels import network
from channels.words import tr
from gateway.config.accounts import CalendarAccount
from gateway.tools.download import HEADERS, MOST_REDIRECTS, Page, page_of

LARGEST = 20 << 20
TIMEOUT = 60


def check(reply: Page) -> None:
    if reply.status == 401:
        raise Refusal(
            tr(
                "the server refused the login; check the user and the password, "
                "which for most providers must be an app password"
            )
        )
    if reply.status // 100 != 2:
        raise Refusal(tr("the server answered {status}", status=reply.status))
    if reply.cut:
        raise Refusal(tr("the calendar is over the limit of {size} MB", size=LARGEST >> 20))


class Client:
    def __init__(self, account: CalendarAccount) -> None:
        self._home, self._headers = URL(account.url), {"User-Agent": HEADERS["User-Agent"]}
        if account.user and account.password:
            login = aiohttp.encode_basic_auth(account.user, account.password)
            self._headers["Authorization"] = login

    async def request(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | None = None
    ) -> Page:
        """Redirects are followed here, since aiohttp would change the method or drop the login."""
        try:
            async with network.session(timeout=aiohttp.ClientTimeout(TIMEOUT)) as session:
                for _ in range(MOST_REDIRECTS + 1):
                    self._check_host(url)
                    sent = {**self._headers, **headers}
                    async with session.request(
                        method, url, headers=sent, data=body, allow_redirects=False
                    ) as response:
                        if response.status // 100 != 3 or "Location" not in response.headers:
                            return await page_of(response, url, LARGEST)
                        url = url.join(URL(response.headers["Location"]))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise Refusal(str(network.explain(error, url))) from None
        raise Refusal(tr("the server keeps redirecting"))

    def _check_host(self, url: URL) -> None:
        ours, theirs = f".{self._home.host}", f".{url.host}"
        # iCloud keeps each account on a server such as p42-caldav.icloud.com.
        domain = ".icloud.com" if ours.endswith(".icloud.com") else ours
        same = (url.scheme, theirs, url.port) == (self._home.scheme, ours, self._home.port)
        if not same and not (url.scheme == "https" and theirs.endswith(domain)):
            raise Refusal(
                tr(
                    "the server points to {other}, which gets no password; "
                    "if you trust it, put that address in the config",
                    other=f"{url.scheme}://{url.host_port_subcomponent}",
                )
            )
