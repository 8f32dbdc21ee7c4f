from tests.gateway.agent.turns import claude, model  # noqa: F401
