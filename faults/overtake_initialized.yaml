description: A request overtakes the notification initialized.
faults:
  - kind: overtake_initialized
