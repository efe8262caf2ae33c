"""Runs egglog on standard input. Prints how many terms each `extract` found, one to a line."""

import sys

from egglog import bindings

graph = bindings.EGraph()
# The bindings' parser takes memory that is quadratic in the length of its text.
for paragraph in sys.stdin.read().split("\n\n"):
    for output in graph.run_program(*graph.parse_program(paragraph)):
        if isinstance(output, bindings.ExtractVariants):
            print(len(output.terms))
