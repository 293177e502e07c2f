"""Voters' links to a real poll."""

from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from askless import Client
from askless.channels import is_this_machine
from askless.v1.elicitation_pb2 import StartSessionRequest

_PATIENCE_SECONDS = 10


def link(client: Client, page_url: str, poll_id: str, voter_id: str) -> str:
    """The page's address and the voter's session token. It is the same link every time."""
    request = StartSessionRequest(poll_id=poll_id, voter_id=voter_id, request_id="askless-demo")
    return f"{page_url}/#{client.call(request).session_token}"


def obstacle(page_url: str, service_url: str) -> str:
    """Why browsers could not call the service from the page, if so. They would not say."""
    origin = "{}://{}".format(*urlsplit(page_url))
    preflight = Request(
        f"{service_url}/askless.v1.ElicitationService/NextQuery",
        method="OPTIONS",
        headers={"origin": origin, "access-control-request-method": "POST"},
    )
    # Nor do browsers ask a proxy for this machine.
    proxies = ProxyHandler({} if is_this_machine(urlsplit(service_url).netloc) else None)
    try:
        build_opener(proxies).open(preflight, timeout=_PATIENCE_SECONDS).close()
    except HTTPError as refusal:
        refusal.close()
        return f"{service_url} refuses the page. Start the service with --cors-origin {origin}."
    except (OSError, HTTPException):
        return f"{service_url} does not answer. It should be the service's --http-port."
    return ""
