"""A Ray cluster on loopback. It prints its address, and ends when its stdin closes."""

import sys
from unittest.mock import patch

import ray
from ray._private.node import Node

# Even with the dashboard and usage reports off, Ray starts a process that asks the metadata
# addresses of clouds where it runs. A node with a TPU does so too.
with patch.object(Node, "start_api_server"):
    context = ray.init(
        "local",
        num_cpus=2,
        num_gpus=0,
        resources={"TPU": 0},
        include_dashboard=False,
        object_store_memory=80_000_000,
        _node_ip_address="127.0.0.1",
        _temp_dir=sys.argv[1],
    )
print(context.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
