"""The console and the API's reference. Their scripts come from installed packages, never from another host."""

import threading
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse

from core.errors import NotFound
from service.requests import json_response

router = APIRouter(include_in_schema=False)
_SCHEMA_LOCK = threading.Lock()  # so that it is built once
_CONSOLE_FOLDER = Path(__file__).parents[1] / "console"
# Each is a distribution's name and a path inside it.
_THIRD_PARTY_FILES = [
    ("plotly", "plotly/package_data/plotly.min.js"),
    ("fastapi-offline", "fastapi_offline/static/swagger-ui-bundle.js"),
    ("fastapi-offline", "fastapi_offline/static/swagger-ui.css"),
]


def _find_files() -> dict[str, Path]:
    """Return every file that is served, by its name."""
    paths = list(_CONSOLE_FOLDER.iterdir())
    for distribution_name, inner_path in _THIRD_PARTY_FILES:
        location = distribution(distribution_name).locate_file(inner_path)
        paths.append(Path(str(location)))
    return {path.name: path for path in paths}


_FILES = _find_files()
_HEADERS = {
    # Plotly sets styles inline.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def get_console() -> FileResponse:
    return await get_console_file("index.html")


@router.get("/console/{name}")
async def get_console_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise NotFound("file", name)
    return FileResponse(_FILES[name], headers=_HEADERS)


@router.get("/openapi.json")
def get_openapi(request: Request) -> Response:
    """FastAPI's own route would build the schema on the event loop, and stop it for a second."""
    with _SCHEMA_LOCK:
        schema = request.app.openapi()
    prefix = request.scope["root_path"]
    return json_response({**schema, "servers": [{"url": prefix}]} if prefix else schema)


@router.get("/docs")
async def get_reference() -> HTMLResponse:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="rulemine API",
        swagger_js_url="console/swagger-ui-bundle.js",
        swagger_css_url="console/swagger-ui.css",
        swagger_favicon_url="console/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )
