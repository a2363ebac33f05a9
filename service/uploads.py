"""Uploaded files, which are stored as they arrive: the API never holds a whole one."""

import hashlib
from collections.abc import AsyncIterator

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from core.errors import InvalidInput, quote_list
from core.store.blobs import CHUNK_BYTES, Draft
from core.store.database import Database
from service.bodies import BoundedBody
from service.context import Service

MAX_FORM_FIELDS = 20
MAX_FILENAME_LENGTH = 500

# How OpenAPI describes the body of an upload.
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": {"type": "string", "format": "binary"}},
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {
                        "file": {"type": "string", "format": "binary", "description": "The file to upload."}
                    },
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
        self._body = BoundedBody(request, service.settings.max_upload_bytes, "max_upload_bytes").stream()
        self.filename: str | None = None
        self.digest = hashlib.sha256()  # of what has been stored

    async def blocks(self) -> AsyncIterator[bytes]:
        """Yield the file's bytes. For a form, this also sets `filename`."""
        content_type = self._request.headers.get("content-type", "")
        if not content_type.lower().startswith("multipart/form-data"):
            async for block in self._body:
                yield block
            return
        form = await self._read_form()
        try:
            file = _only_file(form)
            printable_name = "".join(character for character in file.filename or "" if character.isprintable())
            self.filename = printable_name[:MAX_FILENAME_LENGTH] or None
            while block := await file.read(CHUNK_BYTES):
                yield block
        finally:
            await form.close()

    async def _read_form(self) -> FormData:
        try:
            parser = MultiPartParser(self._request.headers, self._body, max_files=1, max_fields=MAX_FORM_FIELDS)  # type: ignore[arg-type]
            return await parser.parse()
        except (MultiPartException, ValueError) as error:
            raise InvalidInput("invalid_form", f"The multipart body cannot be read: {error}") from error


def _only_file(form: FormData) -> UploadFile:
    file = form.get("file")
    if not isinstance(file, UploadFile) or len(form.multi_items()) > 1:
        raise InvalidInput(
            "invalid_form",
            f"The form has the fields [{quote_list(form)}]. Send just the file (curl -F file=@orders.csv), "
            "and give options in the query string.",
        )
    return file


async def store_upload(upload: Upload, db: Database) -> Draft:
    """Write the file to the database chunk by chunk, as it arrives."""
    draft = await run_in_threadpool(Draft.create, db, "up")
    pending = bytearray()
    chunk_number = 0
    try:
        async for block in upload.blocks():
            pending += block
            upload.digest.update(block)
            if len(pending) >= CHUNK_BYTES:
                await run_in_threadpool(draft.write_chunk, "upload", chunk_number, bytes(pending))
                pending.clear()
                chunk_number += 1
        await run_in_threadpool(draft.write_chunk, "upload", chunk_number, bytes(pending))
    except Exception:
        await run_in_threadpool(draft.discard_if_unused)
        raise
    return draft
