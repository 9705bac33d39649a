"""CLURSNN (Chakraborty and Mukhopadhyay 2023): forecasts of a live stream, from a network that never stops learning.

config       its settings, and the paper's variants
encoder      an observation as spikes, at a scale that follows the series
network      the reservoir as an integer graph, read at the neurons that `centrality` ranks highest
embedding    randomly distributed embedding: from those neurons to a forecast
readout      when to fit that again, by RMSE or by `topology`'s Wasserstein distance
forecaster   those together, in river's convention, with `baselines` and `scoring`, and its state's file
snapshot     its exported net
streaming    a whole stream from one of the `sources`, with `lines` for a pipe
lstm         the paper's baseline, for the online suite
"""
