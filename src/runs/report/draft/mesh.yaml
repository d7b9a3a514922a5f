# Where the relays stand, what state is watched, and how to drive the agent. Check it: seamline validate seamline.yaml
version: 1

# Set each `upstream` to your server, and point the agent at `listen` instead.
relays:
{relays}
# The system of record: sqlite, postgres, files, git or http.
# state:
#   db: {{ sqlite: app.db }}

agent:
  # start: ./start-agent.sh              # if it is not running already
  http:
    url: http://127.0.0.1:8000/tasks
    body: {{ message: "{{{{input}}}}" }}
    extract: {{ output: $.reply }}
  # reset: ./reset-db.sh                 # before each episode
  timeout: 60s
