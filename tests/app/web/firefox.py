"""Firefox, driven over WebDriver BiDi. Playwright drives only a build of its own."""

import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

# Without these, Firefox calls its makers' servers as it starts.
PREFERENCES = {
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.push.connection.enabled": False,
    "browser.region.network.url": "",
    "media.gmp-manager.updateEnabled": False,
}
FIND = """(selector, text) => [...document.querySelectorAll(selector)]
    .find((node) => node.checkVisibility() && node.innerText.includes(text)) ?? null"""


def eventually(get, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := get()):
        assert time.monotonic() < deadline, f"Never came: {what}"
        time.sleep(0.1)
    return found


class Tab:
    """Each method first waits for a visible element that matches a selector and holds a text."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, itertools.count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]

    def _send(self, method, **params):
        sent = next(self._ids)
        self._socket.send(json.dumps({"id": sent, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(timeout=60))).get("id") != sent:
            if reply["params"].get("level") == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def _call(self, function, *arguments):
        values = [{"type": "string", "value": a} if isinstance(a, str) else a for a in arguments]
        reply = self._send(
            "script.callFunction",
            functionDeclaration=function,
            arguments=values,
            target={"context": self._context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return reply["result"]

    def _act(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self._send("input.performActions", context=self._context, actions=[source])

    def go(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def find(self, selector, text=""):
        found = eventually(
            lambda: self._call(FIND, selector, text).get("sharedId"), f"{selector} {text}"
        )
        return {"sharedId": found}

    def text(self, selector, text=""):
        return self._call("node => node.innerText", self.find(selector, text))["value"]

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self._call("node => node.scrollIntoView({ block: 'center' })", element)
        origin = {"type": "element", "element": element}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *presses])

    def type(self, label, keys):
        """Into the control of that label, in place of what it holds."""
        focus = "({ control }) => { control.focus(); control.select?.(); }"
        self._call(focus, self.find("label", label))
        self._act("key", [{"type": t, "value": key} for key in keys for t in ("keyDown", "keyUp")])

    def choose_file(self, zone, path):
        picker = self._call("node => node.querySelector('[type=file]')", self.find(zone))
        element = {"sharedId": picker["sharedId"]}
        self._send("input.setFiles", context=self._context, element=element, files=[str(path)])


@contextmanager
def firefox(program, profile):
    profile.mkdir()
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile]
    process = subprocess.Popen(
        [*command, "--remote-debugging-port=0"],
        env=os.environ | {"HOME": str(profile), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        told = profile / "WebDriverBiDiServer.json"
        server = json.loads(eventually(lambda: told.exists() and told.read_text(), "Firefox"))
        address = f"ws://{server['ws_host']}:{server['ws_port']}/session"
        with connect(address, proxy=None, max_size=None) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()
