description: Every request for prompts, resources or a log level gets "Method not found".
faults:
  - kind: rpc_error
    when: {method: [prompts/*, resources/*, logging/setLevel]}
    code: -32601
    message: Method not found
