"""A client that calls a watched server over gRPC, or through Connect in either form."""

import http.client
import json
from typing import Any

import grpc
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from askless import AsklessError, Client
from askless.v1.elicitation_pb2 import StreamAnswersRequest, StreamAnswersResponse
from askless.v1.elicitation_pb2_grpc import ElicitationServiceStub
from askless_service.api.methods import METHODS

_METHODS = {method.request_type: method.descriptor for method in METHODS.values()}


class WayClient(Client):
    """Uses Connect if its `way` is "binary" or "json", and notes which RPCs it has `called`."""

    def __init__(self, ports: str, way: str) -> None:
        port, self._http_port = map(int, ports.split(","))
        super().__init__(f"127.0.0.1:{port}", timeout=600)
        self._way, self.called = way, set[str]()

    def call(self, request: Message) -> Any:
        method, as_json = _METHODS[type(request)], self._way == "json"
        self.called.add(method.name)
        if self._way not in ("binary", "json"):
            return super().call(request)
        body = (
            json.dumps(json_format.MessageToDict(request), separators=(",", ":")).encode()
            if as_json
            else request.SerializeToString()
        )
        path = f"/{method.containing_service.full_name}/{method.name}"
        raw = self._post(path, body, "application/json" if as_json else "application/proto")
        kind = GetMessageClass(method.output_type)
        return json_format.Parse(raw, kind()) if as_json else kind.FromString(raw)

    def stream(self, request: StreamAnswersRequest) -> StreamAnswersResponse:
        """The reply to one message of StreamAnswers, which only gRPC has."""
        (reply,) = ElicitationServiceStub(self._channel).StreamAnswers(iter([request]))
        return reply

    def _post(self, path: str, body: bytes, content_type: str) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self._http_port)
        connection.request("POST", path, body, {"content-type": content_type})
        reply = connection.getresponse()
        raw = reply.read()
        connection.close()
        if reply.status != 200:
            error = json.loads(raw)
            raise AsklessError(grpc.StatusCode[error["code"].upper()], error["message"])
        return raw
