FROM python:3.11-slim AS build
RUN python -m venv /opt/rulemine
ENV PATH=/opt/rulemine/bin:$PATH NUMBA_CACHE_DIR=/var/cache/rulemine
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY core core
COPY migrations migrations
COPY rulemine rulemine
COPY service service
COPY worker worker
RUN pip install --no-cache-dir -c constraints.txt .
# Kernels are compiled for this CPU. On another, the first start compiles them again, into the same folder.
RUN rulemine compile

FROM python:3.11-slim
RUN useradd --system --uid 10001 --create-home rulemine
COPY --from=build /opt/rulemine /opt/rulemine
COPY --from=build --chown=rulemine /var/cache/rulemine /var/cache/rulemine
ENV PATH=/opt/rulemine/bin:$PATH NUMBA_CACHE_DIR=/var/cache/rulemine PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/rulemine
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/readyz', timeout=4)"]
ENTRYPOINT ["rulemine"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
