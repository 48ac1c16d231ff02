"""Offers the tools of MCP servers as commands whose results can be cited."""

import asyncio
import json
import logging
import os
import re
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

from autoagent.commands.registry import built_in, outside_workspace
from autoagent.commands.session import Session
from autoagent.core.command import Command
from autoagent.core.environment import read_user_file
from autoagent.core.errors import Refused, UsageError
from autoagent.core.events import Emit, Notice
from autoagent.core.language import coverage
from autoagent.core.lenient import objects_in, strings_in
from autoagent.core.text import digest, one_line, plain
from autoagent.core.threads import side_by_side
from autoagent.workspace.paths import Workspace

SECONDS = 30
MOST_PAGES = 100


@asynccontextmanager
async def _client(config: dict[str, Any]) -> AsyncIterator[Any]:
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.sse import sse_client
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async with AsyncExitStack() as stack:
        transport: Any
        if "command" in config:
            start = StdioServerParameters(
                **{key: config[key] for key in ("command", "args", "env", "cwd") if key in config}
            )
            transport = stdio_client(start, stack.enter_context(Path(os.devnull).open("w")))  # noqa: SIM115
        elif config.get("type") == "sse":
            transport = sse_client(config["url"], config.get("headers"))
        else:
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=config.get("headers"), timeout=None))
            transport = streamable_http_client(config["url"], http_client=http)
        yield await stack.enter_async_context(Client(transport))


class Server:
    """Connects on first use, and again after it has hung or died."""

    def __init__(self, name: str, config: dict[str, Any], loop: asyncio.AbstractEventLoop) -> None:
        self.name, self._config, self._loop = name, config, loop
        self._seconds = float(config.get("timeout", SECONDS))
        self._lock = threading.Lock()
        self._holder: Future[None] | None = None
        self._ready: Future[Any] = Future()
        self._gone = threading.Event()

    async def _hold(self, ready: Future[Any], gone: threading.Event) -> None:
        """The client must be opened and closed by one task."""
        try:
            async with _client(self._config) as client:
                ready.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(error)
        finally:
            gone.set()

    def use(self, action: Callable[[Any], Awaitable[Any]]) -> Any:
        async def act(client: Any) -> Any:
            return await asyncio.wait_for(action(client), self._seconds)

        with self._lock:
            try:
                if not self._holder or self._holder.done():
                    self._ready, self._gone = Future(), threading.Event()
                    self._holder = asyncio.run_coroutine_threadsafe(self._hold(self._ready, self._gone), self._loop)
                client = self._ready.result(max(self._seconds, 20))
                return asyncio.run_coroutine_threadsafe(act(client), self._loop).result(self._seconds + 5)
            except Exception as error:
                cause: BaseException = error
                while isinstance(cause, BaseExceptionGroup):
                    cause = cause.exceptions[0]
                self.close()
                why = f"no answer within {self._seconds:g} s" if isinstance(cause, TimeoutError) else str(cause)
                raise Refused(
                    f"The MCP server {self.name} failed: {one_line(why, 200) or type(cause).__name__}"
                ) from None

    def close(self, wait: float = 5) -> None:
        if self._holder:
            self._holder.cancel()
            self._gone.wait(wait)
            self._holder = None


async def _all_tools(client: Any) -> list[Any]:
    tools, cursor = [], None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        cursor = page.next_cursor
        if not cursor:
            break
    return tools


def _command(server: Server, tool: Any, name: str) -> Command:
    def call(session: Session, /, **arguments: Any) -> str:
        result = server.use(lambda client: client.call_tool(tool.name, arguments))
        text = "\n\n".join(
            getattr(getattr(part, "resource", part), "text", f"({part.type})") for part in result.content
        )
        text = text or json.dumps(result.structured_content or "Done.", ensure_ascii=False)
        if result.is_error:
            raise Refused(one_line(text, 2000))
        asked = json.dumps(arguments, ensure_ascii=False, sort_keys=True)
        if coverage(text, asked) > 0.8:  # the model's own words, echoed, are no source
            return text
        for said in strings_in(arguments):
            text = text.replace(said, "(your words)") if "://" in said or len(said.split()) > 2 else text
        return session.citable(
            f"mcp/{server.name}/{tool.name}/{digest(asked)[:8]}", text, f"{server.name}: {tool.name}"
        )

    reads = bool(tool.annotations and tool.annotations.read_only_hint)
    doc, schema = plain(tool.description or ""), {"properties": {}} | tool.input_schema
    return Command(
        name, doc.strip(), schema, call, "fetch" if reads else "outside", reads, True, family=server.name + " tools"
    )


def _configs(typed: str, workspace: Workspace) -> dict[str, dict[str, Any]]:
    found, problem = objects_in(read_user_file(outside_workspace(typed, workspace, "MCP servers")))
    servers = found and not problem and (found[0].get("mcpServers") or found[0].get("servers"))
    if not isinstance(servers, dict):
        cause = f", but {problem}" if problem else ""
        raise UsageError(f'{typed} must be JSON with "mcpServers"{cause}.')
    for name, config in servers.items():
        if not isinstance(config, dict) or not {"command", "url"} & set(config):
            raise UsageError(f'The server {name} in {typed} needs a "command" or a "url".')
        if not isinstance(config.get("timeout", SECONDS), int | float):
            raise UsageError(f'The "timeout" of {name} in {typed} must be a number of seconds.')
    return {name: config for name, config in servers.items() if not config.get("disabled")}


@contextmanager
def open_tools(paths: list[str], workspace: Workspace, emit: Emit) -> Iterator[list[Command]]:
    try:
        import mcp  # noqa: F401
    except ImportError:
        raise UsageError('--mcp needs the mcp extra: pip install ".[mcp]"') from None
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    loop = asyncio.new_event_loop()
    servers = [Server(name, config, loop) for path in paths for name, config in _configs(path, workspace).items()]
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def tools_of(server: Server) -> list[tuple[Server, Any]]:
        try:
            return [(server, tool) for tool in server.use(_all_tools)]
        except Refused as error:
            emit(Notice(f"{error}. The run goes on without its tools."))
            return []

    try:
        commands: dict[str, Command] = {}
        taken = built_in()
        for server, tool in (pair for found in side_by_side(tools_of, servers) for pair in found):
            name = f"{server.name}_{tool.name}" if tool.name in taken | commands else tool.name
            name = re.sub(r"[^\w.-]", "_", name)
            commands[name] = _command(server, tool, name)
        yield list(commands.values())
    finally:
        with suppress(Exception):
            side_by_side(lambda server: server.close(wait=1.5), servers)
        loop.call_soon_threadsafe(loop.stop)
