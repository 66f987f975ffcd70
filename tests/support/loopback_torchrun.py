"""`torchrun` on loopback only. Left alone, its store listens on every interface.

It shares a store that its process already serves on that port, so one is bound here first.
"""

import socket
import sys

from torch.distributed import TCPStore, run

if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    store = TCPStore(
        host, port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach()
    )
    where = ["--master-addr", host, "--master-port", str(port), "--local-addr", host]
    run.main(["--rdzv-backend", "static", *where, *sys.argv[1:]])
