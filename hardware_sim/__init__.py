"""What a deployed network does and costs: the engine, the Lava back end, event counts and their prices."""
