"""The pipelines of examples/rides and examples/taxi, in the tools that Cupel is compared to."""
