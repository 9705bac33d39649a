"""SpikeLite made lean: a cycle table on the host, a narrow encoder, a short head, and levers that save energy."""
