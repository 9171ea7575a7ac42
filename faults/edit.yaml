description: The first tool result has text where its content array should be.
faults:
  - kind: edit
    when: {times: 1}
    set: {/result/content: not an array}
    class: violation
