"""Runs a script with pydantic's models built on first use, for a quicker start."""

import gc
import runpy
import sys

import pydantic

gc.disable()
pydantic.BaseModel.model_config["defer_build"] = True
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
