"""Entity tags, conditional requests and HEAD, under Starlette's static files."""

import httpx
import pytest
from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from generated import noise
from serving import PAGE, on_the_wire, serving

from contextree.asgi import CompressionMiddleware
from contextree.httpx import Transport

PLAIN = {"accept-encoding": "identity"}


@pytest.fixture(scope="module")
def url(tmp_path_factory, dictionary):
    folder, app = tmp_path_factory.mktemp("static"), FastAPI()
    for name, content in ("page.txt", PAGE), ("short.txt", b"hi"), ("a.png", noise(999)):
        (folder / name).write_bytes(content)

    @app.api_route("/item", methods=["GET", "HEAD"])
    def read():
        return Response(PAGE, headers={"etag": '"v1"'})

    @app.put("/item")
    def write(request: Request):
        matches = '"v1"' in request.headers.get("if-match", '"v1"').split(", ")
        is_excluded = request.headers.get("if-none-match") == '"v1"'
        return Response(status_code=204 if matches and not is_excluded else 412)

    app.mount("/", StaticFiles(directory=folder))
    with serving(CompressionMiddleware(app, dictionary=dictionary)) as url:
        yield url


@pytest.mark.parametrize("primed", [False, True])
def test_a_client_sees_the_applications_own_tags(url, dictionary, primed):
    transport = Transport(dictionary=dictionary if primed else None)
    with httpx.Client(base_url=url, transport=transport) as client:
        tag = client.get("/item").headers["etag"]
        assert client.put("/item", headers={"if-match": tag}).status_code == 204
        assert tag == '"v1"'
        tag = client.get("/page.txt").headers["etag"]
        again = client.get("/page.txt", headers={"if-none-match": tag})
        assert (again.status_code, again.headers["etag"]) == (304, tag)
        rest = client.get("/page.txt", headers={"if-range": tag, "range": "bytes=100-"})
        assert (rest.status_code, rest.content) == (206, PAGE[100:])
        head = client.head("/page.txt").headers
        assert (head["etag"], head["content-length"]) == (tag, str(len(PAGE)))


def test_each_form_has_a_strong_tag_of_its_own_that_passes_conditions(url, dictionary):
    forms = PLAIN, {}, {"ctw-dictionary": str(dictionary.id)}
    tags = {on_the_wire(url + "/item", headers=form)[1]["etag"] for form in forms}
    assert len(tags) == 3
    for tag in tags:
        assert on_the_wire(url + "/item", "PUT", {"if-match": f'"v0", {tag}', **PLAIN})[0] == 204
        assert on_the_wire(url + "/item", "PUT", {"if-match": tag.replace("v1", "v0")})[0] == 412
        assert on_the_wire(url + "/item", "PUT", {"if-none-match": tag})[0] == 412


@pytest.mark.parametrize(
    ("path", "condition", "validator"),
    [
        ("/page.txt", "if-none-match", "etag"),
        ("/page.txt", "if-modified-since", "last-modified"),
        ("/short.txt", "if-none-match", "etag"),
        ("/a.png", "if-none-match", "etag"),
    ],
)
def test_a_304_has_the_headers_of_the_200(url, path, condition, validator):
    _, full, _ = on_the_wire(url + path)
    status, headers, _ = on_the_wire(url + path, headers={condition: full[validator]})
    assert (status, headers["etag"], headers["vary"]) == (304, full["etag"], full["vary"])


def test_a_coded_form_is_not_confused_with_the_plain_one(url):
    tag = on_the_wire(url + "/page.txt")[1]["etag"]
    assert on_the_wire(url + "/page.txt", headers={"if-none-match": tag, **PLAIN})[0] == 200
    assert on_the_wire(url + "/page.txt", headers={"if-range": tag, "range": "bytes=9-"})[0] == 200


@pytest.mark.parametrize(
    ("path", "omitted"),
    [
        ("/item", set()),
        ("/page.txt", {"content-length", "content-encoding"}),
        ("/short.txt", set()),
        ("/a.png", set()),
    ],
)
def test_a_head_states_only_what_a_get_would(url, path, omitted):
    get, head = (dict(on_the_wire(url + path, method)[1]) for method in ("GET", "HEAD"))
    ignored = {"date", "transfer-encoding"}
    assert {name: head[name] for name in head.keys() - ignored} == {
        name: get[name] for name in get.keys() - ignored - omitted
    }
