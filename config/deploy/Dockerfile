# From the top of the repository: docker build -f config/deploy/Dockerfile -t gitmem .
FROM python:3.13-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --create-home gitmem
COPY pyproject.toml README.md /src/
COPY gitmem /src/gitmem
COPY hooks /src/hooks
COPY config /src/config
RUN pip install --no-cache-dir "/src[cel]" && rm -rf /src

USER gitmem
WORKDIR /data
# The volume is also the home folder, so an SSH key for the backup lives in /data/.ssh.
ENV MCP_MEMORY_ROOT=/data/memory
VOLUME /data
EXPOSE 8765
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/healthz', timeout=4)"]
CMD ["gitmem", "serve", "--http", "--host", "0.0.0.0"]
