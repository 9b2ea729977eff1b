"""A small stdio server, with the fault that its first argument names."""
import contextlib
import http.server
import json
import os
import sys
import threading
import time

fault = sys.argv[1]


def answer(request):
    if "id" not in request and fault == "answers-notifications":
        return {"jsonrpc": "2.0", "id": None, "error": {"code": -32601, "message": "Method not found"}}
    if "id" not in request or fault == "id-zero" and not request["id"]:
        return None
    if fault == "strict-capabilities" and request.get("params", {}).get("capabilities"):
        return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32603, "message": 'Unrecognized field "form"'}}
    if fault == "stuck-after-probe" and request["method"] == "server/discover":
        sys.stdin.read()
    if fault == "child-reads-stdin" and request["method"] == "tools/call":
        time.sleep(0.1)
        os.system("cat >/dev/null")
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "faults", "version": "1"}},
        "tools/list": {"tools": [{"name": "work", "description": "Works.", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": []},
        "ping": {},
    }
    if fault in ("slow-handshake", "ends-the-other") and request["method"] == "initialize":
        time.sleep(7)
    if fault == "slow-list" and request["method"] == "tools/list":
        time.sleep(5)
    if fault == "slow-first-time" and request["method"] == "initialize":
        time.sleep(9 if first_time else 1.3)
    if fault == "dies-on-probe" and request["method"] not in results:
        sys.exit("expected initialize")
    if request["method"] in results:
        return {"jsonrpc": "2.0", "id": request["id"], "result": results[request["method"]]}
    return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "Method not found"}}


def framed_requests():
    length = 0
    for line in sys.stdin.buffer:
        if line.lower().startswith(b"content-length:"):
            length = int(line.split(b":")[1])
        elif not line.strip():
            yield json.loads(sys.stdin.buffer.read(length))


if fault == "needs-variable":
    os.environ["WEATHER_REGION"]
if fault == "needs-variable-quietly" and "WEATHER_REGION" not in os.environ:
    sys.exit(1)
if fault == "needs-file":
    open("settings.ini")
if fault == "asks":
    print("Install the model? [y/N] ", end="", file=sys.stderr, flush=True)
    while input() != "y":
        pass
first_time = not os.path.exists("started")
if fault == "ends-the-other" and not first_time:
    with contextlib.suppress(OSError), open("started") as other:
        os.kill(int(other.read()), 15)
if fault in ("slow-first-time", "ends-the-other"):
    with open("started", "w") as own:
        own.write(str(os.getpid()))
if fault == "admin-port":
    class Refuse(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_error(401)
    threading.Thread(target=http.server.HTTPServer(("127.0.0.1", 0), Refuse).serve_forever, daemon=True).start()
    time.sleep(8)
if fault == "takes-answer":
    input("Enter your API key: ")
if fault == "eats-line":
    sys.stdin.readline()
if fault == "slow-start":
    print("Traceback (most recent call last):\nImportError: no GPU, so the processor is used\nLoading the model: ", end="", file=sys.stderr, flush=True)
    time.sleep(11)

requests = map(json.loads, sys.stdin.readlines() if fault == "reads-all" else sys.stdin)
out = open(2 if fault == "stderr" else 1, "wb")
for request in framed_requests() if fault == "content-length" else requests:
    reply = answer(request)
    if reply is None:
        continue
    text = json.dumps(reply, indent=2 if fault == "indented" else None)
    if fault == "content-length":
        text = f"Content-Length: {len(text)}\r\n\r\n{text}"
    elif fault != "no-line-end":
        text += "\n"
    if fault == "printed-object":
        text = f"{reply}\n"
    if fault == "json-log":
        text = '{"level":"info","msg":"request handled"}\n' + text
    if fault == "latin-1":
        out.write(text.replace("Works", "Größe").encode("latin-1"))
    else:
        out.write(text.encode("utf-16-le" if fault == "utf-16" else "utf-8"))
    if fault != "no-flush":
        out.flush()
out.flush()
