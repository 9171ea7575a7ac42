description: Every opening names a protocol version that no client supports.
faults:
  - kind: bad_version
    variant: unsupported
