"""One HTTP POST that ends by its deadline, however slowly the other side speaks."""

import _socket
import time

LONGEST_REPLY = 64_000_000

_LOOPBACK = {"127.0.0.1": ["127.0.0.1"], "localhost": ["127.0.0.1", "::1"], "[::1]": ["::1"]}


def post(url: str, body: bytes, headers: dict[str, str], deadline: float) -> tuple[int, bytes]:
    """The status and the body. Raises OSError or ValueError. Follows no redirect."""
    headers = headers | {"Content-Type": "application/json"}
    scheme, _, rest = url.partition("://")
    authority, _, path = rest.partition("/")
    host, _, port = authority.rpartition(":")
    if scheme != "http" or host not in _LOOPBACK or not (port.isdigit() and int(port) < 65536):
        return _post_with_urllib(url, body, headers, deadline)
    headers |= {"Host": authority, "Content-Length": str(len(body)), "Connection": "close"}
    lines = [f"POST /{path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    connection = _connect(_LOOPBACK[host], int(port), deadline)
    try:
        connection.settimeout(_left(deadline))
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        return _receive(connection, deadline)
    finally:
        connection.close()


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _connect(addresses: list[str], port: int, deadline: float) -> _socket.socket:
    errors = []
    for address in addresses:
        try:
            connection = _socket.socket(_socket.AF_INET6 if ":" in address else _socket.AF_INET)
            connection.settimeout(_left(deadline))
            connection.connect((address, port))
            return connection
        except OSError as error:
            errors.append(error)
    raise errors[0]


def _receive(connection: _socket.socket, deadline: float) -> tuple[int, bytes]:
    data = bytearray()

    def more() -> bool:
        connection.settimeout(_left(deadline))
        data.extend(piece := connection.recv(262_144))
        if len(data) > LONGEST_REPLY:
            raise ValueError("the reply is too long")
        return bool(piece)

    while b"\r\n\r\n" not in data:
        if not more():
            raise ConnectionResetError("it closed the connection")
    head = bytes(data[: data.index(b"\r\n\r\n")]).lower()
    del data[: len(head) + 4]
    length = int(head.partition(b"\ncontent-length:")[2].partition(b"\r")[0] or LONGEST_REPLY)
    is_chunked = b"chunked" in head.partition(b"\ntransfer-encoding:")[2].partition(b"\r")[0]
    while len(data) < length and not (is_chunked and data.endswith(b"\n0\r\n\r\n")) and more():
        pass
    return int(head[9:12]), _unchunk(bytes(data)) if is_chunked else bytes(data)


def _unchunk(data: bytes) -> bytes:
    chunks: list[bytes] = []
    position = 0
    while True:
        start = data.index(b"\r\n", position) + 2
        if (size := int(data[position:start].partition(b";")[0], 16)) <= 0:
            return b"".join(chunks)
        chunks.append(data[start : start + size])
        position = start + size + 2


def _post_with_urllib(
    url: str, body: bytes, headers: dict[str, str], deadline: float
) -> tuple[int, bytes]:
    """For TLS, names and proxies. In a thread, because no timeout covers a look-up of a name."""
    import threading
    from urllib import parse, request

    outcome: list[tuple[int, bytes] | Exception] = []

    def call() -> None:
        try:
            parts, opener = parse.urlsplit(url), request.OpenerDirector()
            if parts.scheme not in ("http", "https"):
                raise ValueError("its address must start with http:// or https://")
            if parts.hostname not in ("127.0.0.1", "localhost", "::1"):
                opener.add_handler(request.ProxyHandler())
            opener.add_handler(request.HTTPHandler())
            opener.add_handler(request.HTTPSHandler())
            with opener.open(request.Request(url, body, headers), timeout=_left(deadline)) as reply:
                outcome.append((reply.status, reply.read(LONGEST_REPLY)))
        except Exception as error:
            cause = getattr(error, "reason", None)
            outcome.append(cause if isinstance(cause, OSError) else error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(_left(deadline))
    if not outcome:
        raise TimeoutError
    if isinstance(outcome[0], Exception):
        raise outcome[0] if isinstance(outcome[0], OSError) else ValueError(str(outcome[0]))
    return outcome[0]
