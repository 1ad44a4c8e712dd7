from agent_reach.tools.sources.openapi.source import OpenApiSource

__all__ = ["OpenApiSource"]
