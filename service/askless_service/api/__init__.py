"""The gRPC surface: handlers, access, errors and the server."""
