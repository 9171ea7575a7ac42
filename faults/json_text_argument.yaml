description: Objects and lists among the arguments come as JSON text.
faults:
  - kind: json_text_argument
