description: A client is refused again and again, to show a leak.
faults:
  - kind: reconnect_refused
    when: {times: 1}
