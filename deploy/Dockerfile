# From the project's root: docker build -f deploy/Dockerfile -t humdex:0.3.0 .
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/humdex \
    && /opt/humdex/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source
COPY --chmod=755 deploy/entrypoint.sh /opt/humdex/bin/
ENV PATH=/opt/humdex/bin:$PATH
RUN entrypoint.sh --compile

FROM python:3.12-slim
COPY --from=build /opt/humdex /opt/humdex
# A new volume takes its owner from the image, so the indexer can write to it.
RUN install -d -o 10001 -g 10001 /index
# With few arenas, glibc keeps less memory after large clips.
ENV PATH=/opt/humdex/bin:$PATH MALLOC_ARENA_MAX=2
USER 10001:10001
EXPOSE 50051 8080
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import socket; socket.create_connection(('127.0.0.1', 50051))"]
ENTRYPOINT ["entrypoint.sh"]
CMD ["serve", "/index", "--host", "0.0.0.0"]
