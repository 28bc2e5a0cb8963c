# One image for the scheduler, the workers, Jupyter and the command line. From the checkout:
#   docker build -f deploy/Dockerfile -t xdomain-dask .
FROM python:3.12-slim AS install
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY xdomain_dask xdomain_dask
# Add gcs or azure for those buckets: --build-arg EXTRAS=gcs,notebook
ARG EXTRAS=s3,notebook
RUN python -m venv /opt/xdomain && /opt/xdomain/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.12-slim
COPY --from=install /opt/xdomain /opt/xdomain
COPY deploy/dask.yaml /etc/dask/xdomain.yaml
ENV PATH=/opt/xdomain/bin:$PATH
RUN useradd --create-home --uid 1000 xdomain
# By number, or Kubernetes cannot tell that it is not root.
USER 1000
WORKDIR /home/xdomain
CMD ["xdomain", "--help"]
