"""The OpenAPI description, as a page for people."""

import html
from typing import Any

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>vegan-tf's API</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<link rel="stylesheet" href="page/style.css"><body class="text"><h1>vegan-tf's API</h1>
<p>Fields go in a multipart form, or in the query. <a href="openapi.json">openapi.json</a> has the same for programs.
<pre>curl -F file=@photo.jpg -F write=mask http://localhost:7000/api/segment -o mask.png</pre>
"""


def api_page(description: dict[str, Any]) -> str:
    parts = [_PAGE]
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            form = route.get("requestBody", {}).get("content", {}).get("multipart/form-data", {}).get("schema", {})
            about = f"{route['summary']}. {form.get('description', '')}"
            parts.append(f"<h2>{method.upper()} {html.escape(path)}</h2><p>{html.escape(about)}")
            parts += [_table("Field", form.get("properties", {})), _table("Status", route["responses"])]
    return "\n".join(parts)


def _table(head: str, entries: dict[str, Any]) -> str:
    rows = (f"<tr><td>{html.escape(name)}<td>{html.escape(entry['description'])}" for name, entry in entries.items())
    return f"<table><tr><th>{head}<th>Meaning{''.join(rows)}</table>" if entries else ""
