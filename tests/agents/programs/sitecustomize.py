"""Python imports this before each agent. Most of an agent's short life goes on imports, which leave no garbage."""

import atexit
import gc

gc.disable()
atexit.register(gc.freeze)
