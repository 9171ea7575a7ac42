description: An older server answers server/discover with HTTP 400 and a web page.
faults:
  - kind: http_error
    when: {method: server/discover}
    status: 400
    body: html
