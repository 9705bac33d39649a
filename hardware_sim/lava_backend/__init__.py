"""Runs a graph on Lava's fixed-point simulator, in a supervised child process."""
