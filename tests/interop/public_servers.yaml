# The servers of `make server-survey`. The class Server in public_servers.py describes the keys.
# None needs an account, and none is left to reach or listen on anything but loopback.
- &everything
  name: everything
  package: "@modelcontextprotocol/server-everything"
  version: 2026.8.31
  command: mcp-server-everything stdio
  # Not gzip-file-as-resource, which downloads a public file unless it is given another.
  calls:
    - {tool: echo, arguments: {message: Good morning}}
    - {tool: get-sum, arguments: {a: 2, b: 3}}
    - {tool: get-structured-content, arguments: {location: Chicago}}
    - {tool: trigger-long-running-operation, arguments: {duration: 1, steps: 4}}
    - {prompt: args-prompt, arguments: {city: Chicago}}
- &everything-http
  <<: *everything
  name: everything-http
  transport: http
  command: mcp-server-everything streamableHttp
  environment: {PORT: "{port}", NODE_OPTIONS: "--require ./loopback.cjs"}
  files:
    loopback.cjs: |
      // The server has no setting for its address, and would listen on every interface.
      const { prototype } = require("node:net").Server;
      const { listen } = prototype;
      prototype.listen = function (port, ...rest) {
        return listen.call(this, port, "127.0.0.1", ...rest);
      };
- <<: *everything-http
  name: everything-sse
  transport: sse
  command: mcp-server-everything sse

- name: filesystem
  package: "@modelcontextprotocol/server-filesystem"
  version: 2026.8.31
  command: mcp-server-filesystem {folder}
  files: {notes/tea.txt: Green tea steeps for two minutes.}
  calls:
    - {tool: read_text_file, arguments: {path: "{folder}/notes/tea.txt"}}
    - {tool: write_file, arguments: {path: "{folder}/notes/coffee.txt", content: Grind it fresh.}}
    - {tool: read_text_file, arguments: {path: "{folder}/notes/coffee.txt"}}
    - {tool: list_directory, arguments: {path: "{folder}/notes"}}
    - {tool: search_files, arguments: {path: "{folder}/notes", pattern: "*.txt"}}

- name: memory
  package: "@modelcontextprotocol/server-memory"
  version: 2026.8.31
  command: mcp-server-memory
  environment: {MEMORY_FILE_PATH: "{folder}/memory.jsonl"}
  calls:
    - tool: create_entities
      arguments: {entities: [{name: Ada, entityType: person, observations: [Drinks tea]}]}
    - tool: create_entities
      arguments: {entities: [{name: Grace, entityType: person, observations: [Drinks coffee]}]}
    - {tool: read_graph}
    - {tool: search_nodes, arguments: {query: tea}}

- name: sequential-thinking
  package: "@modelcontextprotocol/server-sequential-thinking"
  version: 2026.8.31
  command: mcp-server-sequential-thinking
  calls:
    - tool: sequentialthinking
      arguments: {thought: Boil water, thoughtNumber: 1, totalThoughts: 2, nextThoughtNeeded: true}
    - tool: sequentialthinking
      arguments: {thought: Add tea, thoughtNumber: 2, totalThoughts: 2, nextThoughtNeeded: false}

- name: git
  package: mcp-server-git
  version: 2026.10.19
  command: mcp-server-git --repository {folder}
  files: {README.md: "# Tea\n", menu.txt: "Sencha\n"}
  setup:
    - git init --quiet --initial-branch main
    - git config user.name Ada
    - git config user.email ada@example.com
    - git add README.md
    - git commit --quiet --message "Add a README"
  calls:
    - {tool: git_log, arguments: {repo_path: "{folder}", max_count: 5}}
    - {tool: git_add, arguments: {repo_path: "{folder}", files: [menu.txt]}}
    - {tool: git_status, arguments: {repo_path: "{folder}"}}
    - {tool: git_create_branch, arguments: {repo_path: "{folder}", branch_name: oolong}}
    - {tool: git_branch, arguments: {repo_path: "{folder}", branch_type: local}}

- name: time
  package: mcp-server-time
  version: 2026.10.19
  command: mcp-server-time --local-timezone UTC
  calls:
    - {tool: get_current_time, arguments: {timezone: Europe/London}}
    - tool: convert_time
      arguments: {source_timezone: Europe/London, time: "16:00", target_timezone: Asia/Tokyo}

- name: fetch
  package: mcp-server-fetch
  version: 2026.10.24
  command: mcp-server-fetch --allow-private-ips
  # If it finds Node, it runs `npm install` for its first page of HTML.
  environment: {PATH: "{folder}"}
  calls:
    - {tool: fetch, arguments: {url: "{site}/menu", max_length: 2000}}
    - {tool: fetch, arguments: {url: "{site}/slow", raw: true}}

- name: sqlite
  package: mcp-server-sqlite
  version: 2025.4.25
  pins: [mcp==1.30.0]  # It does not start on mcp 2.
  command: mcp-server-sqlite --db-path {folder}/shop.db
  calls:
    - {tool: create_table, arguments: {query: CREATE TABLE IF NOT EXISTS teas (name TEXT)}}
    - {tool: write_query, arguments: {query: INSERT INTO teas VALUES ('Sencha')}}
    - {tool: read_query, arguments: {query: SELECT name FROM teas}}
    - {tool: list_tables}
    - tool: read_query
      arguments:
        query: >-
          SELECT count(*) AS total FROM (WITH RECURSIVE numbers(n) AS
          (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3000000) SELECT n FROM numbers)

- name: duckdb
  package: mcp-server-motherduck
  version: 1.1.0
  command: "mcp-server-motherduck --db-path :memory: --read-write --init-sql offline.sql"
  environment: {FASTMCP_CHECK_FOR_UPDATES: "off"}
  files: {offline.sql: SET autoinstall_known_extensions = false;}
  calls:
    - {tool: execute_query, arguments: {sql: CREATE TABLE IF NOT EXISTS teas (name TEXT)}}
    - {tool: execute_query, arguments: {sql: INSERT INTO teas VALUES ('Sencha')}}
    - {tool: execute_query, arguments: {sql: SELECT name FROM teas}}
    - {tool: list_tables}
    - {tool: list_columns, arguments: {table: teas}}
    - {tool: execute_query, arguments: {sql: SELECT sleep_ms(1000) AS slept}}

- &excel
  name: excel
  package: excel-mcp-server
  version: 2.2.2
  command: excel-mcp-server stdio --allow-dir {folder}
  calls:
    - {tool: create_workbook, arguments: {path: shop.xlsx, sheets: [Teas], overwrite: true}}
    - {tool: write_range, arguments: {path: shop.xlsx, sheet: Teas, at: A1, rows: [[Sencha, 4]]}}
    - {tool: write_range, arguments: {path: shop.xlsx, sheet: Teas, at: A2, rows: [[Oolong, 5]]}}
    - {tool: read_range, arguments: {path: shop.xlsx, sheet: Teas}}
    - {tool: find_cells, arguments: {path: shop.xlsx, query: Sencha}}
- <<: *excel
  name: excel-http
  transport: http
  command: excel-mcp-server streamable-http --allow-dir {folder} --host 127.0.0.1 --port {port}

- name: markitdown
  package: markitdown-mcp
  version: 0.0.1a8
  command: markitdown-mcp
  environment: {ORT_DISABLE_TELEMETRY: "1"}
  files: {teas.csv: "name,price\nSencha,4\n"}
  calls:
    - {tool: convert_to_markdown, arguments: {uri: "file://{folder}/teas.csv"}}
    - {tool: convert_to_markdown, arguments: {uri: "{site}/slow"}}

- name: calculator
  package: mcp-server-calculator
  version: 0.2.1
  command: mcp-server-calculator
  calls:
    - {tool: calculate, arguments: {expression: 2 + 3 * 4}}
    - {tool: calculate, arguments: {expression: sqrt(144)}}

- name: word
  package: office-word-mcp-server
  version: 1.1.11
  command: word_mcp_server
  environment: {FASTMCP_CHECK_FOR_UPDATES: "off"}
  calls:
    - {tool: create_document, arguments: {filename: menu.docx, title: Menu}}
    - {tool: add_paragraph, arguments: {filename: menu.docx, text: Sencha is green.}}
    - {tool: add_paragraph, arguments: {filename: menu.docx, text: Assam is black.}}
    - {tool: get_document_text, arguments: {filename: menu.docx}}

- name: powerpoint
  package: office-powerpoint-mcp-server
  version: 2.0.7
  pins: [mcp==1.30.0]  # It imports a module that mcp 2 lacks.
  command: ppt_mcp_server
  calls:
    - {tool: create_presentation, arguments: {id: teas}}
    - {tool: add_slide, arguments: {presentation_id: teas, title: Sencha}}
    - {tool: extract_presentation_text, arguments: {presentation_id: teas}}

# The current SDKs, each with the ordinary server of servers/.
- &python-2
  name: python-2
  package: mcp
  version: 2.4.1
  command: "{ordinary} stdio"
  calls:
    - {tool: echo, arguments: {text: Good morning}}
    - {tool: area, arguments: {box: {width: 2, height: 3}}}
    - {tool: slow, arguments: {seconds: 0.4}}
    - {tool: greet}
- &python-2-http
  <<: *python-2
  name: python-2-http
  transport: http
  command: "{ordinary} http --port {port}"
- {<<: *python-2, name: python-1, version: 1.30.0}
- {<<: *python-2-http, name: python-1-http, version: 1.30.0}
- {<<: *python-2, name: fastmcp, package: fastmcp, version: 4.2.11, environment: &quiet {FASTMCP_CHECK_FOR_UPDATES: "off"}}
- {<<: *python-2-http, name: fastmcp-http, package: fastmcp, version: 4.2.11, environment: *quiet}
- &typescript-1
  name: typescript-1
  package: "@modelcontextprotocol/sdk"
  version: 1.32.3
  command: "{ordinary} stdio"
  calls:
    - {tool: echo, arguments: {text: Good morning}}
    - {tool: slow, arguments: {seconds: 0.4}}
    - {tool: greet, arguments: {greeting: Hello}}
- {<<: *typescript-1, name: typescript-1-http, transport: http, command: "{ordinary} http {port}"}
- &typescript-2
  <<: *typescript-1
  name: typescript-2
  package: "@modelcontextprotocol/server"
  version: 2.6.0
  pins: ["@modelcontextprotocol/node"]
- {<<: *typescript-2, name: typescript-2-http, transport: http, command: "{ordinary} http {port}"}
