description: The server supports only a later revision, and says so with the error -32022.
faults:
  - kind: unsupported_version
