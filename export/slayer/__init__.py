"""The SLAYER front end: from lava-dl blocks to stock layers that compute the same, or a refusal that says why not."""
