"""The messages and stubs that protoc generates from protos/askless/v1."""
