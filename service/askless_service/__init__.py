"""The askless service: engine, stores, gRPC API and command line."""
