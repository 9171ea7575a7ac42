description: The first tool answer has its numeric id in quotes.
faults:
  - kind: wrong_id
    when: {times: 1}
    variant: string
