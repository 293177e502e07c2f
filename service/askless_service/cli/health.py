"""`askless health`."""

import click
import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from askless.channels import open_channel
from askless_service.cli.connection import with_server


@click.command()
@with_server
def health(server: str, credentials: grpc.ChannelCredentials | None) -> None:
    """Exit with 0 if the service is SERVING, and otherwise with 1."""
    with open_channel(grpc, server, credentials, {"grpc.enable_retries": 0}) as channel:
        try:
            status = HealthStub(channel).Check(HealthCheckRequest(), timeout=3).status
        except grpc.RpcError:
            raise click.ClickException(f"No service answers at {server}.") from None
    click.echo(HealthCheckResponse.ServingStatus.Name(status))
    click.get_current_context().exit(int(status != HealthCheckResponse.SERVING))
