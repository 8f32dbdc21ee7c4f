"""Finds what is wrong with a home, and says how to fix it."""

import asyncio
import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import sqlalchemy as sa

from automation import documents, orders
from automation.db import driver_error
from automation.heartbeat import checklist
from automation.ports import Clock
from automation.refusal import Refusal
from gateway.agent.models.catalog import name_of
from gateway.app import App
from gateway.config.load import load_config, parse_config
from gateway.config.models import ModelConfig
from gateway.config.schema import Config
from gateway.home import Home
from gateway.hooks.inventory import Inventory
from gateway.redact import one_line
from gateway.setup import live
from gateway.setup.accounts import try_account
from gateway.setup.locations import locations
from gateway.setup.scratch import damage, scratch_core
from gateway.setup.service import VARIABLES_FILE
from gateway.store.opening import Damaged, TooNew, open_store

LITTLE_ROOM = 100 << 20


@dataclass(frozen=True)
class Finding:
    id: str
    status: Literal["ok", "warning", "error"]
    message: str
    fix: str | None = None


def examine(home: Home, clock: Clock, *, online: bool) -> list[Finding]:
    found = [*_permissions(home)]
    if any(finding.status == "error" for finding in found):
        return found  # The other checks would only fail for the same reason.
    try:
        config = load_config(home.config)
    except Refusal as refusal:
        fix = "Correct it, then run this again to check the model, channels, hooks and flows."
        found.insert(0, Finding("config", "error", one_line(refusal, 600), fix))
        return found + _without_config(home, clock)
    with scratch_core(home, config, clock) as core:
        found = [*_config(home, config), *found, *_database(core, config.database)]
        found += asyncio.run(_connections(config, online))
        return [*found, *_workspaces(core), *_hooks(core), *_flows(core), *_programs(core)]


def _without_config(home: Home, clock: Clock) -> list[Finding]:
    try:
        config = locations(home)
    except Refusal:
        config = parse_config({}, {})
    with scratch_core(home, config, clock) as core:
        known = config.database or home.database.exists()
        return [*(_database(core, config.database) if known else ()), *_workspaces(core)]


def _config(home: Home, config: Config) -> Iterator[Finding]:
    if home.config.exists():
        yield Finding("config", "ok", f"{home.config} is valid")
    else:
        yield Finding("config", "warning", f"there is no {home.config}", "Run `gateway init`.")
    if not config.timezone:
        fix = 'Set timezone = "Europe/Rome", or yours, at the top of the config.'
        yield Finding("timezone", "warning", "none is set, so each person is asked", fix)
    if config.transcription and config.transcription.lacks_key:
        fix = "Set OPENAI_API_KEY, or `api_key` under [transcription]."
        yield Finding("transcription", "error", "it has no key, so voice notes fail", fix)
    for name, channel in config.channels.items():
        if "*" in channel.allow_from and config.budget.member_tokens_per_day is None:
            problem = "anyone may use the model, with no limit"
            fix = "List user ids in `allow_from`, or set `member_tokens_per_day` under [budget]."
            yield Finding(f"channel {name}", "warning", problem, fix)


def _permissions(home: Home) -> Iterator[Finding]:
    problems = []
    for path in (home.root, home.config, home.database, home.root / VARIABLES_FILE):
        wanted = 0o700 if path == home.root else 0o600
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises in a closed folder
            continue
        mode, quoted = stat.S_IMODE(path.stat().st_mode), shlex.quote(str(path))
        needed = os.R_OK | os.W_OK if path in (home.root, home.database) else os.R_OK
        if not os.access(path, needed):
            fix = f"Run as its owner, or: chown $USER {quoted}; chmod {wanted:o} {quoted}"
            problems.append(Finding("permissions", "error", f"you may not use {path}", fix))
        elif mode & 0o077:
            problem = f"{path} is open to other users (mode {mode:o})"
            problems.append(
                Finding("permissions", "warning", problem, f"chmod {wanted:o} {quoted}")
            )
    yield from problems or [Finding("permissions", "ok", "the home is private")]
    if home.root.is_dir() and (free := shutil.disk_usage(home.root).free) < LITTLE_ROOM:
        yield Finding("disk", "warning", f"only {free >> 20} MB is free", "Make room on that disk.")


def _database(core: App, url: str | None) -> Iterator[Finding]:
    owners = list(core.config.owners)
    try:
        if url or core.home.database.exists():
            with open_store(core.home, url, core.clock) as store:
                if not url and (problem := store.read_blocking(damage)):
                    raise Damaged(f"{core.home.database} is damaged: {problem}")
                owners = store.read_blocking(core.directory.owners)
            yield Finding("database", "ok", "PostgreSQL answers" if url else "SQLite is sound")
        else:
            yield Finding("database", "ok", "it will be made at the first start")
    except (Refusal, OSError, sa.exc.DBAPIError) as error:
        if isinstance(error, TooNew):
            fix = "Install the release that last used it."
        elif url:
            fix = "Check that PostgreSQL is running, and `database` in the config."
        elif isinstance(error, Damaged):
            fix = "Stop the gateway and run `gateway restore FILE --force`, or move the file away."
        else:
            fix = "Clear that cause; the file itself may be sound."
        yield Finding("database", "error", one_line(driver_error(error), 600), fix)
        return
    if core.config.channels and not owners:
        fix = "Send the bot the code that `gateway run` prints, or set `owners` in the config."
        yield Finding("owner", "warning", "the bot has no owner on any platform", fix)


async def _connections(config: Config, online: bool) -> list[Finding]:
    checks = [_model(name, model, online) for name, model in config.all_models.items()]
    checks += [_channel(name, config, online) for name in config.channels]
    checks += [_account(config, "mail", name, online) for name in config.mail]
    checks += [_account(config, "calendar", name, online) for name in config.calendar]
    if "search" in config.model_fields_set and config.search.provider != "off":
        checks.append(_account(config, "search", "", online))
    found = [finding for findings in await asyncio.gather(*checks) for finding in findings]
    for name, configured, problem in (
        ("model", config.all_models, "none is set up, so only commands and reminders work"),
        ("channels", config.channels, "none is set up, so there is only the local chat"),
    ):
        if not configured:
            found.append(Finding(name, "warning", problem, "Run `gateway init`."))
    return found


async def _model(name: str, model: ModelConfig, online: bool) -> list[Finding]:
    what, title = f"model {name}", name_of(model)
    if not model.api_key and not model.base_url:
        return [Finding(what, "error", f"{title} has no key", "Set `api_key` in the config.")]
    if not online:
        return [Finding(what, "ok", f"{title} is configured, and was not tried")]
    try:
        calls_tools, small = await live.calls_tools(model), await live.small_window(model)
    except live.Failed as failed:
        return [Finding(what, "error", f"{title}: {failed.problem}", failed.fix)]
    found = [Finding(what, "ok", f"{title} answers and calls tools")]
    if not calls_tools:
        fix = "Choose a model that supports tools, or turn on tool calling in its server."
        found = [Finding(what, "warning", f"{title}: {live.NO_TOOLS}", fix)]
    if small:
        found.append(Finding(what, "warning", f"{title}: {small[0]}", small[1]))
    return found


async def _channel(name: str, config: Config, online: bool) -> list[Finding]:
    what = f"channel {name}"
    try:
        if not online:
            await live.adapter(name, config).close()
            return [Finding(what, "ok", "it is configured, and was not tried")]
        bot, warnings = await live.bot_of(name, config)
    except live.Failed as failed:
        return [Finding(what, "error", failed.problem, failed.fix)]
    fix = "Change the bot's settings."
    found = (Finding(what, "warning", *live.with_its_fix(each, fix)) for each in warnings)
    return [Finding(what, "ok", f"connected as {bot}"), *found]


async def _account(config: Config, kind: str, name: str, online: bool) -> list[Finding]:
    what = f"{kind} {name}".strip()
    if not online:
        return [Finding(what, "ok", "it is configured, and was not tried")]
    try:
        return [Finding(what, "ok", await try_account(config, kind, name))]
    except Refusal as refusal:
        problem, fix = live.with_its_fix(one_line(refusal, 600), f"Run `gateway connect {kind}`.")
        return [Finding(what, "warning" if kind == "search" else "error", problem, fix)]


def _workspaces(core: App) -> Iterator[Finding]:
    for agent in core.config.all_agents:
        what, folder = f"workspace {agent}", core.directory.workspace(agent)
        problems = [*_files(folder), *_checklist(folder), *_orders(folder)]
        for skill in core.skills.of(agent):
            if skill.problem:
                fix = f"Edit {folder / 'skills' / skill.name / 'SKILL.md'}."
                problems.append((f"skill {skill.name}: {skill.problem}", fix))
        if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
            problem = f"{folder} is not a folder that you can write to"
            yield Finding(what, "error", problem, "Make it one, or set another `workspace`.")
        elif not problems:
            yield Finding(what, "ok", f"no problem in {folder}")
        yield from (Finding(what, "warning", problem, fix) for problem, fix in problems)


def _files(folder: Path) -> Iterator[tuple[str, str]]:
    for name in (*orders.PUBLIC, *orders.PRIVATE):
        text, problem, _ = documents.read(folder / name)
        if problem:
            yield f"{name} {problem}", f"Replace {folder / name} with a short UTF-8 text file."
        elif len(text) > orders.LONGEST:
            fix = f"Shorten {folder / name} to {orders.LONGEST:,} characters."
            yield f"{name} has {len(text):,} characters, so only part of it is read", fix


def _checklist(folder: Path) -> Iterator[tuple[str, str]]:
    path = folder / checklist.FILE
    for problem in checklist.read(path).problems:
        yield f"{path.name} {problem}", f"Edit {path}, then run `gateway heartbeat check`."


def _orders(folder: Path) -> Iterator[tuple[str, str]]:
    if not any(documents.read(folder / name).problem for name in orders.PUBLIC):
        for each in orders.programs(folder):
            if each.problem:
                yield f"program '{each.name}': {each.problem}", f"Edit {folder / each.file}."


def _hooks(core: App) -> Iterator[Finding]:
    inventory = Inventory(core.home, core.config)
    enabled = inventory.enabled()
    asyncio.run(inventory.check(core, enabled))
    for found in enabled:
        edit = f"Correct {found.path}" if found.path else "Install it"
        off = f"run `gateway hooks disable {found.name}`" if found.kind == "hook" else "remove it"
        for problem in found.problems:
            yield Finding(str(found), "error", one_line(problem), f"{edit}, or {off}.")
    if not any(found.problems for found in enabled):
        yield Finding("hooks", "ok", f"{len(enabled)} enabled")


def _flows(core: App) -> Iterator[Finding]:
    files = core.flows.library.survey()
    problems = [
        Finding(f"flow {row['id']}", "error", one_line(row["error"]), f"Edit {row['file']}.")
        for row in files
        if row["error"]
    ]
    known = {row["id"] for row in files}
    for name, webhook in core.config.webhooks.items():
        if webhook.flow and webhook.flow.lower().removesuffix(".toml") not in known:
            fix = f"Write flows/{webhook.flow}.toml, or correct `flow` under [webhooks.{name}]."
            problems.append(Finding(f"webhook {name}", "error", "its flow does not exist", fix))
    yield from problems or [Finding("flows", "ok", f"{len(files)} defined")]


def _programs(core: App) -> Iterator[Finding]:
    for kind, programs in (("mcp", core.config.mcp), ("acp", core.config.acp)):
        for name, program in programs.items():
            if not program.command or "/" in (command := program.command[0]):
                continue
            if not shutil.which(command, path=program.env.get("PATH")):
                fix = f"Install it, or give its full path under [{kind}.{name}]."
                yield Finding(f"{kind} {name}", "error", f"{command} is not on PATH", fix)
