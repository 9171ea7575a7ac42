description: Clients come and go, to show a leak.
faults:
  - kind: reconnect
    when: {times: 1}
