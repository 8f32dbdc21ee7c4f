"""Scheduled jobs and inbound webhooks."""

from pydantic import NonNegativeInt

from gateway.config.values import Secret, Section


class CronConfig(Section):
    member_jobs: NonNegativeInt = 100


class WebhookConfig(Section):
    secret: Secret
