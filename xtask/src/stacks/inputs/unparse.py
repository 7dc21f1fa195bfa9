"""Parses, prints and compiles modules of the standard library for two seconds."""
import argparse
import ast
import inspect
import json
import time
import typing

sources = [inspect.getsource(module) for module in (argparse, ast, json, typing)]
while time.process_time() < 2:
    for source in sources:
        compile(ast.unparse(ast.parse(source)), "module", "exec")
