from mcp_replay.cli.main import main

main()
