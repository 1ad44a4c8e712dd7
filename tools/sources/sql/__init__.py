from agent_reach.tools.sources.sql.source import SqlSource

__all__ = ["SqlSource"]
