"""What a report says, as JSON. `neurofc.views` makes it readable.

fit          the design rules and the mapping, which need no data
profile      what any graph did and cost on a run
tiles        what the attention mask saves
encoder      what FSSE does to frequencies
forecaster   what a forecaster adds: accuracy, and its paper's formula
documents    `Report` and `Comparison`, which hold the result and write it
"""
