"""Serves the scripted model on loopback."""

from argparse import ArgumentParser

from .script import Character
from .server import ModelServer

parser = ArgumentParser(prog="python -m model", description=__doc__)
parser.add_argument("character", type=Character, choices=list(Character))
parser.add_argument("--port", type=int, default=7430)
flags = parser.parse_args()

with ModelServer(flags.character, flags.port) as server:
    print(f"listening on {server.url}", flush=True)
    server.serve_forever()
