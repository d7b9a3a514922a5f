# The runner. It has no relay of its own: it marks episodes at the sidecar, and copies its streams into the run.
version: 1
peers: [http://sidecar-control:7400]

agent:
  http:
    url: http://agent:8000/events
    extract: { output: $.reply, intent: $.intent, trace: $.steps }
  websocket:
    url: ws://agent:8000/chat
    extract: { output: $.reply, intent: $.intent, trace: $.steps }
  reset: http://tools:8000/reset
  timeout: 30s
