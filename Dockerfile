FROM python:3.12-slim AS build
RUN python -m venv /opt/gateway
WORKDIR /source
COPY . .
RUN /opt/gateway/bin/pip install --no-cache-dir -c constraints.txt '.[postgres]'

FROM python:3.12-slim
COPY --from=build /opt/gateway /opt/gateway
RUN useradd --uid 1000 --create-home gateway && install -d -o gateway -g gateway -m 700 /data
ENV PATH=/opt/gateway/bin:$PATH GATEWAY_HOME=/data PYTHONUNBUFFERED=1
USER gateway
WORKDIR /home/gateway
VOLUME /data
EXPOSE 18790
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:18790/healthz', timeout=5)"]
ENTRYPOINT ["gateway"]
CMD ["run", "--no-chat"]
