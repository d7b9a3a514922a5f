"""`python -m seamline`, for an environment whose programs are not on the PATH."""

import os
import sys

from . import find_program

program = find_program()
os.execv(program, [program, *sys.argv[1:]])
