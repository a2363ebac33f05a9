"""Files that are made while they are sent: the API never holds a whole one."""

import asyncio
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from service.threads import FewThreads
from service.waiting import until_disconnect


class Download(StreamingResponse):
    """The work stops when the client leaves. A writer that has nothing to send yet yields b"" to allow for that."""

    def __init__(self, blocks: Iterator[bytes], media_type: str, filename: str) -> None:
        headers = {"Content-Disposition": f'attachment; filename="{filename}"', "X-Content-Type-Options": "nosniff"}
        super().__init__([], media_type=media_type, headers=headers)
        self._blocks = blocks

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        threads: FewThreads = scope["app"].state.service.threads.downloads
        has_left = asyncio.create_task(until_disconnect(receive))
        try:
            await self._send(send, threads, has_left, is_head=scope.get("is_head", False))
        finally:
            has_left.cancel()
            if isinstance(self._blocks, Generator):
                await threads.run(self._blocks.close)  # which deletes its temporary files

    async def _send(self, send: Send, threads: FewThreads, has_left: asyncio.Task[None], is_head: bool) -> None:
        # The answer starts with the first bytes, so that an error before them can still be sent as a problem.
        block = await threads.run(self._next_block)
        while block == b"" and not is_head:
            if has_left.done():
                raise ClientDisconnect
            block = await threads.run(self._next_block)
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        while block is not None and not is_head and not has_left.done():
            await send({"type": "http.response.body", "body": block, "more_body": True})
            block = await threads.run(self._next_block)
        await send({"type": "http.response.body", "body": b""})

    def _next_block(self) -> bytes | None:
        return next(self._blocks, None)


def file_responses(formats: Iterable[Any]) -> dict[int | str, dict[str, Any]]:
    """Return OpenAPI's description of an answer that is a file in one of these formats."""
    content = {}
    for file_format in formats:
        media_type, _, _charset = file_format.media_type.partition(";")
        content[media_type] = {"schema": {"type": "string", "format": "binary"}}
    return {200: {"content": content}}
