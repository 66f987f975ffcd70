"""Scenes for the viewer's tests, and a tab that speaks viser's protocol without a browser."""

import contextlib
import threading
import time

import numpy as np

import lavender_taichi as lt

PATIENCE = 120  # seconds: a machine may be busy, or have kernels to compile
ODD_NAME = '<img src=x onerror="window.injected=1"> **a**/b'


def workshop(n_envs=0, name="workshop"):
    """A three-joint arm on a post, and a crate with a rangefinder that looks at the post."""
    plain = lt.options.VisOptions(shadow=False)  # without a GPU, shadows take most of the time
    scene, pd = lt.Scene(name, up="z", vis_options=plain), lt.PD(2000, 100, 500)
    scene.plane()
    post = scene.cylinder("post", 0.08, 0.3, position=(0, 0, 0.15), mass=0)
    turret = scene.sphere("turret", 0.06, position=(0, 0, 0.4))
    upper = scene.box("upper", (0.3, 0.05, 0.05), position=(0.2, 0, 0.4), color=(1, 0, 0))
    fore = scene.capsule("fore", 0.03, 0.25, position=(0.4, 0, 0.55))
    hand = scene.sphere("hand", 0.04, position=(0.4, 0, 0.72))
    scene.revolute("waist", post, turret, pd=pd, limits=(-2, 2))
    scene.revolute("shoulder", turret, upper, anchor=(0, 0, 0.4), axis=(0, 1, 0), pd=pd)
    scene.revolute(ODD_NAME, upper, fore, anchor=(0.4, 0, 0.4), axis=(0, 1, 0), pd=pd)
    scene.fixed("wrist", fore, hand)
    scene.actuator("motor", "waist", kp=2000, control_range=(-1, 1))
    crate = scene.box("crate", (0.2, 0.2, 0.2), position=(0, -0.6, 0.1), mass=2)
    scene.rangefinder("range", scene.site("eye", crate, euler=(0, 0, 90)), max_distance=2)
    scene.build(n_envs)
    return scene


def until(condition, meanwhile=lambda: time.sleep(0.01)):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came true"
        meanwhile()
    return found


@contextlib.contextmanager
def stepping(viewer, step):
    """Calls `step` again and again in another thread."""
    stop, errors = threading.Event(), []

    def loop():
        try:
            while not stop.is_set():
                step()
        except Exception as error:  # noqa: BLE001 - it is raised below
            errors.append(error)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        viewer.paused = False
        thread.join(PATIENCE)
        if errors:
            raise errors[0]


def connect(url, **options):
    import viser
    from websockets.sync.client import connect

    options = {"origin": url, "max_size": None, "proxy": None, "close_timeout": 0.1} | options
    return connect("ws" + url[4:], subprotocols=[f"viser-v{viser.__version__}"], **options)


class Tab:
    """It keeps what a page would: the props of nodes by path, and of widgets by id."""

    def __init__(self, viewer):
        """One in another process is given by its address, and cannot `sync`."""
        self.viewer, self.socket = viewer, connect(getattr(viewer, "url", viewer))
        self.nodes, self.widgets = {}, {}
        if not isinstance(viewer, str):
            self._probe = viewer.add_button("probe")
            until(lambda: self.find("probe"), self.read)
            self.sync()

    def sync(self):
        """Until all that was sent has been carried out, and drawn here."""
        self.viewer.add_checkbox(mark := f"mark {self._probe.value}", False)
        before = self._probe.value
        self.set("probe", True)
        until(lambda: self._probe.value > before, lambda: (self.viewer.update(), self.read()))
        self.viewer.add_checkbox(mark + " drawn")
        until(lambda: self.find(mark + " drawn"), self.read)

    def send(self, kind, **fields):
        import msgspec

        self.socket.send(msgspec.msgpack.encode({"type": f"{kind}Message", **fields}))

    def find(self, label):
        return next((each for each in self.widgets.values() if each.get("label") == label), None)

    def set(self, label, value):
        self.send("GuiUpdate", uuid=self.find(label)["uuid"], updates={"value": value})

    def press(self, button):
        self.set("", button)

    def click(self, origin, direction):
        rest = {"event_type": "click", "screen_pos": [[0.5, 0.5]], "modifier": None}
        self.send("ScenePointer", ray_origin=origin, ray_direction=direction, **rest)

    def move(self, path, position, wxyz=(1, 0, 0, 0)):
        self.send("TransformControlsUpdate", name=path, position=position, wxyz=wxyz)

    def drag(self, phase, path, index, start, end):
        screen = dict.fromkeys(["start_screen_pos", "end_screen_pos"], (0.5, 0.5))
        ends = {"start_position": start, "end_position": end, "instance_index": index}
        keys = {"button": "left", "modifier": "cmd/ctrl"}
        self.send("SceneNodeDrag", phase=phase, name=path, **ends, **screen, **keys)

    def shown(self, role):
        nodes = self.nodes.items()
        return {p: n for p, n in nodes if p.startswith(f"/world/{role}") and n.get("visible", True)}

    def instances(self, role="bodies"):
        """The position and the half extents of each that has any."""
        keys = "batched_positions", "batched_scales"
        rows = [np.hstack([n[k].reshape(-1, 3) for k in keys]) for n in self.shown(role).values()]
        return np.array([row for node in rows for row in node if row[3:].any()])

    @property
    def status(self):
        return "".join(widget.get("content", "") for widget in self.widgets.values())

    def read(self):
        with contextlib.suppress(TimeoutError):
            for message in _decoded(self.socket.recv(0.01)):
                key, table = ("uuid", self.widgets) if "uuid" in message else ("name", self.nodes)
                if message["type"] == "GuiRemoveMessage":
                    table.pop(message[key], None)
                elif key in message:
                    inner = message.pop("props", {}) | message.pop("updates", {})
                    table.setdefault(message[key], {}).update(message | inner)


def _decoded(packet):
    import msgspec
    import zstandard

    length, packed = (int.from_bytes(packet[at : at + 8], "little") for at in (0, 8))
    body = msgspec.msgpack.decode(zstandard.decompress(packet[16 : 16 + packed], length))
    buffers, at = [], 16 + packed
    for size in body["binaryBufferLengths"]:
        at += -at % 8
        buffers.append(packet[at : at + size])
        at += size

    def filled(value):
        if not isinstance(value, dict):
            return [filled(item) for item in value] if isinstance(value, list) else value
        if "__binary_index" in value:
            return np.frombuffer(buffers[value["__binary_index"]], value["dtype"])
        return {key: filled(item) for key, item in value.items()}

    return filled(body["messages"])
