"""Decoding a request's body as the application reads it."""

from contextree._errors import Error, LimitError
from contextree._http import CODING, BodyDecoder, BodyTooLarge
from contextree.asgi._headers import App, Headers, Message, Receive, Scope, Send


async def serve_coded_request(
    app: App, scope: Scope, decoder: BodyDecoder, receive: Receive, send: Send
) -> None:
    """Run `app` on the decoded body. If that is bad, `receive` raises and the client learns why."""
    fault: Error | None = None
    responding = False

    async def receive_decoded() -> Message:
        nonlocal fault
        if fault:
            raise fault
        if decoder.at_end:
            return await receive()
        try:
            while decoder.needs_input:
                message = await receive()
                if message["type"] != "http.request":
                    return message
                decoder.push(message.get("body", b""), message.get("more_body", False))
            body = await decoder.read_async()
        except Error as error:
            fault = error
            raise
        return {"type": "http.request", "body": body, "more_body": not decoder.at_end}

    async def send_unless_refused(message: Message) -> None:
        nonlocal responding
        # A framework may answer the exception with a 500 of its own, which would hide the cause.
        if responding or not fault:
            responding = True
            await send(message)

    try:
        await app(scope, receive_decoded, send_unless_refused)
    except Exception:
        if responding or not fault:
            raise
    if fault and not responding:
        await _refuse(fault, send)


async def _refuse(fault: Error, send: Send) -> None:
    status = (
        413 if isinstance(fault, BodyTooLarge) else 415 if isinstance(fault, LimitError) else 400
    )
    # What follows a semicolon is advice for the server's owner, not for the client.
    body = f"cannot decode the request: {str(fault).partition(';')[0]}\n".encode()
    headers = Headers([])
    headers.set("content-type", "text/plain; charset=utf-8")
    headers.set("content-length", str(len(body)))
    headers.set("accept-encoding", CODING)
    await send({"type": "http.response.start", "status": status, "headers": headers.raw})
    await send({"type": "http.response.body", "body": body})
