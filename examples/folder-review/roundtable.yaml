# yaml-language-server: $schema=../../schemas/settings.schema.json
mcp_servers:
  files:
    command: npx
    # The last argument is the only folder that the server opens. Put yours there.
    args: [--yes, "@modelcontextprotocol/server-filesystem", sample]
    # The roster grants only the two tools that read.
    approval: auto
