"""SpikeLite (Hu et al. 2026): RevIN, a frequency-selective spiking encoder, sparse channel attention and a head."""
