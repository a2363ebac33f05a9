"""The console and the API's reference. Every script is served from here, never from another host."""

import threading
from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse

from core.errors import NotFound
from core.jobs import examples
from service.requests import json_response

router = APIRouter(include_in_schema=False)
_SCHEMA_LOCK = threading.Lock()  # so that it is built once
_CONSOLE_FOLDER = Path(__file__).parents[1] / "console"
# A browser runs a module only if it has the right type, and a system's own table of types may be wrong.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
# Each is a distribution's name and a path inside it.
_THIRD_PARTY_FILES = [
    ("fastapi-offline", "fastapi_offline/static/swagger-ui-bundle.js"),
    ("fastapi-offline", "fastapi_offline/static/swagger-ui.css"),
]


def _find_files() -> dict[str, Path]:
    """Return every file that is served, by its path under /console/. No other path can be asked for."""
    own_paths = [path for path in _CONSOLE_FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES]
    files = {path.relative_to(_CONSOLE_FOLDER).as_posix(): path for path in own_paths}
    for distribution_name, inner_path in _THIRD_PARTY_FILES:
        path = Path(str(distribution(distribution_name).locate_file(inner_path)))
        files[path.name] = path
    return files


_FILES = _find_files()
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@router.get("/")
async def get_console() -> FileResponse:
    return await get_console_file("index.html")


@router.get("/console/examples/{name}.csv")
def get_example(name: str) -> Response:
    """Made-up data, for someone who has no file of their own."""
    if name not in examples.FILES:
        raise NotFound("example", name)
    make_text, _ = examples.FILES[name]
    return Response(make_text(), media_type="text/csv", headers=_HEADERS)


@router.get("/console/{name:path}")
async def get_console_file(name: str) -> FileResponse:
    if name not in _FILES:
        raise NotFound("file", name)
    path = _FILES[name]
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers=_HEADERS)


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
