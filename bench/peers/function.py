"""The function of bench/plugins/function, on Crossplane's Python SDK.

serve ADDRESS   serves it over gRPC
encode JSON     writes the request for a composite, as protobuf
decode FILE     writes the children of a protobuf response, as JSON
"""

import json
import sys
from pathlib import Path

from crossplane.function import logging, resource, response, runtime
from crossplane.function.proto.v1 import run_function_pb2 as messages
from crossplane.function.proto.v1 import run_function_pb2_grpc as services


class Runner(services.FunctionRunnerServiceServicer):
    async def RunFunction(
        self, request: messages.RunFunctionRequest, _context: object
    ) -> messages.RunFunctionResponse:
        answer = response.to(request)
        app = request.observed.composite.resource
        name, spec = app["metadata"]["name"], app["spec"]
        for role in ("web", "worker", "cache"):
            part = {
                "apiVersion": "example.com/v1",
                "kind": "Part",
                "metadata": {"labels": {"app": name}},
                "spec": {
                    "role": role,
                    "image": spec["image"],
                    "replicas": spec["replicas"],
                },
            }
            resource.update(answer.desired.resources[role], part)
        return answer


def whole(number: str) -> int:
    """Protobuf's Struct has only floats."""
    return int(float(number))


def main() -> None:
    match sys.argv[1:]:
        case ["serve", address]:
            logging.configure(level=logging.Level.DISABLED)
            runtime.serve(Runner(), address, creds=None, insecure=True)
        case ["encode", composite]:
            request = messages.RunFunctionRequest()
            resource.update(request.observed.composite, json.loads(composite))
            sys.stdout.buffer.write(request.SerializeToString())
        case ["decode", file]:
            answer = messages.RunFunctionResponse.FromString(Path(file).read_bytes())
            children = {
                name: resource.struct_to_dict(child.resource)
                for name, child in answer.desired.resources.items()
            }
            print(json.dumps(json.loads(json.dumps(children), parse_float=whole)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
