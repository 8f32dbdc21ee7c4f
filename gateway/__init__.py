"""The application: one durable bus between chats, an agent and automation."""
