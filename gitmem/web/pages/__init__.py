"""The web page's routes. Each calls operations and hands the result to a template."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from gitmem.web.browser import Action, View, acting, viewing
from gitmem.web.pages import files, history, notes, queue, tidy, timeline
from gitmem.web.service import Service

_VIEWS: dict[str, View] = {
    "/": timeline.show,
    "/notes/{name}": notes.show,
    "/notes/{name}/edit": notes.show_editor,
    "/proposals": queue.show,
    "/proposals/{name:path}": queue.show,
    "/together": queue.show_several,
    "/memory": files.show_origins,
    "/origins/{name:path}": files.show_origins,
    "/why/{name:path}": files.show_line,
    "/edit/{name:path}": files.show_editor,
    "/wiki": files.show_wiki,
    "/wiki/{name:path}": files.show_named,
    "/files/{name:path}": files.show_file,
    "/raw/{name:path}": files.download,
    "/tidy": tidy.show,
    "/history": history.show,
    "/history/{name}": history.show_change,
    "/undo": history.show_bulk_undo,
}
_ACTIONS: dict[str, Action] = {
    "/notes": notes.write,
    "/notes/{name}": notes.change,
    "/notes/{name}/edit": notes.edit,
    "/proposals/{name:path}": queue.decide,
    "/together": queue.decide_several,
    "/edit/{name:path}": files.edit,
    "/wiki": files.make_page,
    "/claims/{name:path}": files.save_claim,
    "/call": tidy.make_call,
    "/tidy": tidy.dismiss,
    "/history/{name}": history.undo,
    "/undo": history.undo_in_bulk,
}


def routes(service: Service) -> list[Route]:
    return [
        *(viewing(service, path, view) for path, view in _VIEWS.items()),
        *(acting(service, path, action) for path, action in _ACTIONS.items()),
        *map(_static, (Path(__file__).parent.parent / "static").iterdir()),
    ]


def _static(file: Path) -> Route:
    async def endpoint(_: Request) -> Response:
        return FileResponse(file)

    return Route(f"/static/{file.name}", endpoint)
