description: The server agrees only to revision 2025-06-18.
faults:
  - kind: bad_version
    when: {method: initialize}
    version: "2025-06-18"
