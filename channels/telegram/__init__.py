"""Telegram, on aiogram."""

from channels.lazy import defer

defer("aiogram", "aiogram.types", "aiogram.methods", "aiogram.enums")
