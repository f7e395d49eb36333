# From the repository's root:
#   docker build -f deploy/Dockerfile -t tamiz:cpu .
#   docker build -f deploy/Dockerfile -t tamiz:gpu --build-arg EXTRA=gpu .
# The gpu extra brings CUDA and cuDNN as wheels, so the host needs only NVIDIA's driver and container toolkit.
FROM python:3.11-slim-bookworm AS build
ARG EXTRA=cpu
WORKDIR /source
COPY . .
RUN python -m venv /opt/tamiz && /opt/tamiz/bin/pip install --no-cache-dir -c constraints.txt ".[${EXTRA}]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin tamiz
COPY --from=build /opt/tamiz /opt/tamiz
ENV PATH=/opt/tamiz/bin:$PATH
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
ENTRYPOINT ["tamiz"]
CMD ["worker"]
