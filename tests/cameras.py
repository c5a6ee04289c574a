"""Network cameras on loopback: a real RTSP server with a publisher, and an MJPEG server."""

import base64
import socket
import subprocess
import threading
import time
from collections import deque
from contextlib import suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av
import cv2
import numpy as np
import yaml

from calibration.geometry.survey import survey
from core.frame import Frame, working_picture
from lane_app.settings import load_model
from lane_app.video import Clip
from tests.waiting import free_port, until

PASSWORD = "s3cret@%41/marker"


def real_clip(path, most_px=1000):
    """Its grey pictures, halved if they are wide, its frame rate, and the lane that is found in it."""
    with Clip(path) as clip:
        shrink = 1 + (clip.size[0] > most_px)
        frames = [Frame(working_picture(each.frame(), shrink).copy(), each.capture_s) for each in clip]
    return [frame.luma for frame in frames], clip.fps, survey(frames, load_model()).lane


class RtspServer:
    """mediamtx, with RTSP over TCP and nothing else."""

    def __init__(self, program, folder):
        self._port = free_port()
        self.url = f"rtsp://127.0.0.1:{self._port}/lane"
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False)
        settings |= {"rtspAddress": f"127.0.0.1:{self._port}", "rtspTransports": ["tcp"], "paths": {"lane": {}}}
        (folder / "mediamtx.yml").write_text(yaml.safe_dump(settings | {"logLevel": "error", "writeQueueSize": 16384}))
        self._command, self._folder = [program, "mediamtx.yml"], folder
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=self._folder)
        until(self._listens)

    def _listens(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Scene:
    """Shows what is queued, and otherwise the empty lane with a sensor's noise."""

    def __init__(self, empty, noise=2):
        self.queued, self.empty, self.noise = deque(), empty, noise
        self._rng = np.random.default_rng(0)

    def next(self):
        if self.queued:
            return self.queued.popleft()
        grain = self._rng.integers(-self.noise, self.noise + 1, self.empty.shape, np.int16)
        return np.clip(self.empty + grain, 0, 255).astype(np.uint8)


class Publisher:
    """Sends a scene as H.264, `speed` times as fast as its stamps say, and connects again as a camera does."""

    def __init__(self, url, scene, fps, speed=1):
        self._url, self._scene, self._fps, self._speed = url, scene, round(fps), speed
        self.connected_s = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self):
        while not self._stopped.wait(0.05):
            with suppress(av.FFmpegError):
                self._publish()
            self.connected_s = None

    def _publish(self):
        with av.open(self._url, "w", "rtsp", {"rtsp_transport": "tcp", "timeout": "20000000"}) as container:
            options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": str(self._fps), "threads": "1"}
            stream = container.add_stream("libx264", self._fps, options)
            stream.codec_context.height, stream.codec_context.width = self._scene.empty.shape
            container.start_encoding()
            self.connected_s = due_s = time.monotonic()
            for number in count():
                due_s = max(due_s + 1 / self._fps / self._speed, time.monotonic())
                if self._stopped.wait(due_s - time.monotonic()):
                    return
                planes = cv2.cvtColor(cv2.cvtColor(self._scene.next(), cv2.COLOR_GRAY2BGR), cv2.COLOR_BGR2YUV_I420)
                frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
                frame.pts, frame.time_base = number, Fraction(1, self._fps)
                container.mux(stream.encode(frame))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join(30)


class MjpegCamera(ThreadingHTTPServer):
    """Takes the user "admin" with PASSWORD, or no user if it is not `guarded`."""

    daemon_threads = True

    def __init__(self, scene, fps=25, guarded=False):
        super().__init__(("127.0.0.1", 0), _Stream)
        self.scene, self.fps, self.guarded, self.sending, self.requests = scene, fps, guarded, True, 0
        self.url = f"http://{'admin@' * guarded}127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.sending = False
        self.shutdown()
        self.server_close()


class _Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        camera.requests += 1
        if (
            camera.guarded
            and self.headers["Authorization"] != "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
        ):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        due_s = time.monotonic()
        with suppress(OSError):
            while camera.sending:
                jpeg = cv2.imencode(".jpg", camera.scene.next())[1].tobytes()
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
                )
                due_s += 1 / camera.fps
                time.sleep(max(0, due_s - time.monotonic()))

    def log_message(self, *_):
        pass
