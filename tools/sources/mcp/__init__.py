from agent_reach.tools.sources.mcp.source import McpSource

__all__ = ["McpSource"]
