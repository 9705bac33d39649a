"""A real Ray cluster of one node on loopback. It prints its address, and lasts until its standard input closes."""

import os
import sys

# Without the first, Ray finds its own address by aiming a socket at a public one. Drivers need it too.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

if __name__ == "__main__":
    os.environ.update(LOOPBACK)
    import ray
    from ray._private.node import Node

    # Even with the dashboard and usage statistics off, this server asks the cloud metadata addresses where it runs.
    assert callable(Node.start_api_server)
    Node.start_api_server = lambda *_, **__: None
    cluster = ray.init(
        "local",
        num_cpus=1,
        num_gpus=0,
        resources={"TPU": 0},  # a TPU's details come from a metadata address too
        include_dashboard=False,
        object_store_memory=100 << 20,
        log_to_driver=False,
        _node_ip_address="127.0.0.1",
        _temp_dir=sys.argv[1],
    )
    print(cluster.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()
