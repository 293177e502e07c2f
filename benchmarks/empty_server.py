"""A gRPC server whose Answer does nothing: the least that a unary call can cost in Python."""

from typing import Any

import grpc
import uvloop


async def _nothing(_request: bytes, _call: Any) -> bytes:
    return b""


async def _serve() -> None:
    server = grpc.aio.server()
    handlers: dict[str, Any] = {"Answer": grpc.unary_unary_rpc_method_handler(_nothing)}
    service = grpc.method_handlers_generic_handler("askless.v1.ElicitationService", handlers)
    server.add_generic_rpc_handlers([service])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(f"127.0.0.1:{port}", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(_serve())
