description: One server is down from the start. Needs a client with other servers to go on with.
faults:
  - kind: crash
    when: {method: "*"}
    downtime: 1ms
expect:
  continues: true
