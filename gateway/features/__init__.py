"""Each module plugs one feature into the core with `install(core)`."""
