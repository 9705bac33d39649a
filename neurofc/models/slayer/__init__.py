"""Forecasters made of lava-dl's own SLAYER blocks, which deploy as plain netx chains."""
