# The stubs of the TypeScript and Kotlin examples. docs/clients.md has plugins for other languages.
version: v2
clean: true
inputs:
  - directory: protos
plugins:
  - local: client/typescript/node_modules/.bin/protoc-gen-es
    out: client/typescript/src/gen
    opt: [target=ts, import_extension=js]
  - protoc_builtin: java
    out: client/kotlin/gen
    opt: lite
  - local: grpc_java_plugin
    out: client/kotlin/gen
    opt: lite
