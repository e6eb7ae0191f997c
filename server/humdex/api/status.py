"""A refusal as both gRPC and HTTP send it."""

from google.rpc import code_pb2, error_details_pb2, status_pb2

from humdex.errors.refusal import Refusal


def status_of(refusal: Refusal) -> status_pb2.Status:
    status = status_pb2.Status(code=code_pb2.Code.Value(refusal.reason.kind.name), message=str(refusal))
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=refusal.reason.name, domain="humdex"))
    return status
