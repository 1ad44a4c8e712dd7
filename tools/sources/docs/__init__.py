from agent_reach.tools.sources.docs.source import DocsSource

__all__ = ["DocsSource"]
