"""The parts of `./dev bench incremental`."""
