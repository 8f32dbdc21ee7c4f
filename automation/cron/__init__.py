"""Reminders and scheduled jobs."""
