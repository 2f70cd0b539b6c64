# One image for the API, the scheduler and the workers; compose.yaml gives each its command.

FROM python:3.11-slim-bookworm AS build
ENV UV_COMPILE_BYTECODE=1 UV_LINK_MODE=copy UV_NO_CACHE=1 VIRTUAL_ENV=/opt/errorbar
WORKDIR /src
RUN python -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv==0.13.15
RUN python -m venv --without-pip /opt/errorbar
# Dependencies come first, so that a change to the code does not install them again.
COPY requirements.lock ./
RUN /opt/uv/bin/uv pip sync --require-hashes requirements.lock
COPY pyproject.toml README.md LICENSE ./
COPY app app
COPY core core
COPY errorbar errorbar
RUN /opt/uv/bin/uv pip install --no-deps .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home errorbar \
    && install -d -o errorbar /data /var/cache/errorbar
# Root owns the install, so the service cannot change its own code.
COPY --from=build /opt/errorbar /opt/errorbar
ENV PATH=/opt/errorbar/bin:$PATH ERRORBAR_DATA_DIR=/data NUMBA_CACHE_DIR=/var/cache/errorbar
USER 10001
WORKDIR /data
# On another kind of processor the kernels compile again, in the background.
RUN errorbar compile
EXPOSE 8000
# Not urllib, which would send this to the proxy in `http_proxy`.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=4); c.request('HEAD', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["errorbar"]
CMD ["serve", "--host", "0.0.0.0"]
