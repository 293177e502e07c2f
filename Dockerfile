FROM python:3.11-slim AS base
# numba keys its cache by CPU type, so the type is fixed rather than the builder's own.
ARG CPU=generic
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES=""

FROM base AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY client/askless client/askless
COPY service service
RUN python -m venv /opt/askless \
    && /opt/askless/bin/pip install --no-cache-dir --constraint constraints.txt .
COPY deploy/compile_kernels.py ./
RUN NUMBA_CACHE_DIR=/opt/askless/kernels /opt/askless/bin/python compile_kernels.py \
    && chmod -R a+rX /opt/askless

FROM base
COPY --from=build /opt/askless /opt/askless
COPY deploy/entrypoint /opt/askless/entrypoint
RUN chmod 755 /opt/askless/entrypoint \
    && ln -s /opt/askless/entrypoint /usr/local/bin/askless \
    && groupadd --gid 10001 askless \
    && useradd --uid 10001 --gid 10001 --no-create-home askless \
    && install -d -o askless -g askless /data
USER 10001:10001
ENV ASKLESS_HOST=0.0.0.0
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["askless", "health"]
ENTRYPOINT ["askless"]
CMD ["serve"]
