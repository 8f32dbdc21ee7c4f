"""Model providers."""

from channels.lazy import defer

# Requests and streams are handled as plain JSON, so the SDKs' typed models are never needed.
defer("openai.types*", "anthropic", "anthropic.types*")
