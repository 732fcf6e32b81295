FROM python:3.11-slim

ENV LABKIN_DATA_DIR=/data \
    XDG_CACHE_HOME=/var/cache/labkin

RUN useradd --uid 10001 labkin \
    && install --directory --owner labkin --mode 700 /data /backups /var/cache/labkin

RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[all]"

USER 10001
WORKDIR /data

# On a processor of another kind than the builder's, the first start compiles them again.
RUN python -c "from labkin.search import engine; engine.warm()"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=90s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/ready')"]

ENTRYPOINT ["labkin"]
CMD ["serve", "--host", "0.0.0.0"]
