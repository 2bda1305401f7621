"""The C offload library: its emitter, and the runtime that runs it on the simulator."""
