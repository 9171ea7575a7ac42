description: 1,000 notifications before a tool answer. Needs a call that asks for progress or logs.
faults:
  - kind: notification_flood
    when: {times: 1}
    count: 1000
