"""The database: transactions, signals and the schema's history."""
