"""The HTTP server: MCP, REST and the web page, over the same operations."""
