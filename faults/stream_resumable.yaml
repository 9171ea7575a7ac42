description: The stream of the first tool call ends, and must be resumed. Needs revision 2025-11-25.
faults:
  - kind: stream_cut
    when: {times: 1}
    variant: resumable
