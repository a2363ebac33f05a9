"""Files in and out, streamed: the API never holds a whole one."""

import hashlib
from collections.abc import AsyncIterator, Iterable, Iterator
from itertools import chain
from typing import Any

from fastapi import Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from core.errors import InvalidInput, quote_list
from core.store.blobs import CHUNK_BYTES, Draft
from service.context import Service
from service.requests import bounded_stream

FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {"file": {"type": "string", "format": "binary"}},
                    "required": ["file"],
                }
            },
        },
    }
}


class Upload:
    """The request's body, or its multipart field `file`."""

    def __init__(self, request: Request, service: Service) -> None:
        self._request = request
        self._body = bounded_stream(request, service.settings.max_upload_bytes, "max_upload_bytes")
        self.filename: str | None = None
        self.digest = hashlib.sha256()  # of what has been stored

    async def blocks(self) -> AsyncIterator[bytes]:
        if not self._request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            async for block in self._body:
                yield block
            return
        try:
            form = await MultiPartParser(self._request.headers, self._body, max_files=1, max_fields=20).parse()  # type: ignore[arg-type]
        except (MultiPartException, ValueError) as error:
            raise InvalidInput("invalid_form", f"The multipart body cannot be read: {error}") from error
        try:
            file = form.get("file")
            if not isinstance(file, UploadFile) or len(form.multi_items()) > 1:
                raise InvalidInput(
                    "invalid_form",
                    f"The form has the fields [{quote_list(form)}]. Send just the file (curl -F file=@orders.csv), "
                    "and give options in the query string.",
                )
            self.filename = "".join(filter(str.isprintable, file.filename or ""))[:500] or None
            while block := await file.read(CHUNK_BYTES):
                yield block
        finally:
            await form.close()


async def store_upload(upload: Upload, service: Service) -> Draft:
    draft = await run_in_threadpool(Draft.create, service.db, "up")
    pending, number = bytearray(), 0
    try:
        async for block in upload.blocks():
            pending += block
            upload.digest.update(block)
            if len(pending) >= CHUNK_BYTES:
                await run_in_threadpool(draft.write_chunk, "upload", number, bytes(pending))
                pending, number = bytearray(), number + 1
        await run_in_threadpool(draft.write_chunk, "upload", number, bytes(pending))
    except Exception:
        await run_in_threadpool(draft.discard_if_unused)
        raise
    return draft


def download(blocks: Iterator[bytes], media_type: str, filename: str) -> StreamingResponse:
    """The first block is made before the answer starts, so that a refusal can still be a problem."""
    headers = {"Content-Disposition": f'attachment; filename="{filename}"', "X-Content-Type-Options": "nosniff"}
    return StreamingResponse(chain([next(blocks, b"")], blocks), media_type=media_type, headers=headers)


def file_answers(formats: Iterable[Any]) -> dict[int | str, dict[str, Any]]:
    """For OpenAPI: a file in one of these formats."""
    binary = {"schema": {"type": "string", "format": "binary"}}
    return {200: {"content": {format.media_type.split(";")[0]: binary for format in formats}}}
