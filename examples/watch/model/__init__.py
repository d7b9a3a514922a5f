"""A scripted stand-in for a model, so that the example needs no key and always does the same.

`script` decides what to say. `server` serves it, through a module for each provider's API.
"""
