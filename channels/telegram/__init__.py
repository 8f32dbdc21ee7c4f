"""Telegram, on aiogram."""
