"""Stands in for the scheduler, the kubelet and the cluster's DNS, whose machine the tests lack.

It knows only what the API server tells it. Each pod's command becomes a process with an address of
its own, the pod's user, a read-only root, and the pod's volumes at their paths. This installation
of gradwire is the only image. Resource limits are not enforced.
"""

import base64
import itertools
import re
import ssl
import subprocess
import sys
import sysconfig
import threading
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError

NODE, GATEWAY, PORT = "stand-in", "10.244.0.1", 10250
CORES = 4
SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc", "/sys"]
INSTALLATION = [sys.base_prefix, sys.prefix, Path(__file__).parents[2]]
ENTRYPOINT = ["gradwire"]
IMAGE_ENV = {
    "PATH": f"{sysconfig.get_path('scripts')}:/usr/bin:/bin",
    "HOME": "/tmp",
    "USER": "gradwire",
}


def sh(command):
    subprocess.run(command.split(), check=True, stdout=sys.stderr)


class Kubelet:
    def __init__(self, api, certificate, key):
        self._api, self._pods, self._numbers = api, {}, itertools.count(2)
        status = {
            "addresses": [{"type": "InternalIP", "address": GATEWAY}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": PORT}},
        }
        api("/api/v1/nodes", "POST", {"metadata": {"name": NODE}, "status": status})
        server = ThreadingHTTPServer((GATEWAY, PORT), Logs)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()

    def sync(self):
        self._publish_names()
        for manifest in self._api("/api/v1/pods")["items"]:
            uid = manifest["metadata"]["uid"]
            if uid not in self._pods:
                self._pods[uid] = Pod(self._api, manifest, next(self._numbers))
            try:
                self._pods[uid].sync(manifest)
            except HTTPError as error:
                if error.code not in (404, 409):  # its Secret is not there yet, or it has gone
                    raise

    def _publish_names(self):
        slices = self._api("/apis/discovery.k8s.io/v1/endpointslices")["items"]
        lines = [
            f"{endpoint['addresses'][0]} {endpoint['hostname']}."
            f"{one['metadata']['labels']['kubernetes.io/service-name']}\n"
            for one in slices
            for endpoint in one["endpoints"] or []
            if "hostname" in endpoint and endpoint["conditions"]["ready"]
        ]
        hosts, text = Path("hosts"), "".join(["127.0.0.1 localhost\n", *sorted(lines)])
        if not hosts.exists() or hosts.read_text() != text:
            hosts.write_text(text)


class Logs(BaseHTTPRequestHandler):
    def do_GET(self):
        namespace, pod = self.path.split("/")[2:4]
        log = Path(namespace, pod, "log")
        self.send_response(200 if log.exists() else 400)
        self.end_headers()
        self.wfile.write(log.read_bytes() if log.exists() else b"it has not started")


class Pod:
    def __init__(self, api, manifest, number):
        self._api, self._metadata, self._spec = api, manifest["metadata"], manifest["spec"]
        [self._container] = self._spec["containers"]
        self._number, self._address = number, f"10.244.0.{number}"
        self._namespace = f"/api/v1/namespaces/{self._metadata['namespace']}"
        self._path = f"{self._namespace}/pods/{self._metadata['name']}"
        self._folder = Path(self._metadata["namespace"], self._metadata["name"]).absolute()
        self._process, self._reported, self._is_ready = None, None, False

    def sync(self, manifest):
        if "deletionTimestamp" in manifest["metadata"]:
            if self._process:
                self._process.kill()
                self._process.wait()
            self._report("Failed", terminated={"exitCode": 137, "reason": "Error"})
            self._api(self._path, "DELETE", {"gracePeriodSeconds": 0})
        elif not self._fits():
            why = {"reason": "Unschedulable", "message": "0/1 nodes are available"}
            conditions = [{"type": "PodScheduled", "status": "False"} | why]
            self._api(f"{self._path}/status", "PATCH", {"status": {"conditions": conditions}})
        elif "nodeName" not in manifest["spec"]:
            binding = {"metadata": {"name": self._metadata["name"]}, "target": {"name": NODE}}
            self._api(f"{self._path}/binding", "POST", binding)
        elif not self._container["image"].startswith("gradwire:"):
            message = f'Back-off pulling image "{self._container["image"]}"'
            self._report("Pending", waiting={"reason": "ImagePullBackOff", "message": message})
        elif not self._process:
            self._start()
        elif (code := self._process.poll()) is None:
            self._is_ready = self._is_ready or self._passes_probes()
            self._report("Running", running={})
        elif code:
            message = (self._folder / "log").read_text()[-2048:]
            ending = {"exitCode": code, "reason": "Error", "message": message}
            self._report("Failed", terminated=ending)
        else:
            self._report("Succeeded", terminated={"exitCode": 0, "reason": "Completed"})

    def _fits(self):
        cpu = self._container["resources"]["requests"]["cpu"]
        return (int(cpu[:-1]) / 1000 if cpu.endswith("m") else int(cpu)) <= CORES

    def _report(self, phase, **state):
        if self._reported == (phase, self._is_ready):
            return
        is_ready = self._is_ready and phase == "Running"
        container = {key: self._container[key] for key in ("name", "image")}
        container |= {"state": state, "ready": is_ready, "restartCount": 0, "imageID": ""}
        status = {
            "phase": phase,
            "podIP": self._address,
            "conditions": [{"type": "Ready", "status": str(is_ready)}],
            "containerStatuses": [container],
        }
        self._api(f"{self._path}/status", "PATCH", {"status": status})
        self._reported = phase, self._is_ready

    def _passes_probes(self):
        ports = {port["name"]: port["containerPort"] for port in self._container.get("ports", [])}
        probes = [value["httpGet"] for key, value in self._container.items() if "Probe" in key]

        def status(probe):
            connection = HTTPConnection(self._address, ports[probe["port"]], timeout=2)
            connection.request("GET", probe["path"])
            with connection.getresponse() as response:
                response.read()
                return response.status

        with suppress(OSError, HTTPException):
            return all(status(probe) == 200 for probe in probes)
        return False

    def _start(self):
        container, context = self._container, self._spec["securityContext"]
        volumes = {volume["name"]: self._volume(volume) for volume in self._spec["volumes"]}
        env = {variable["name"]: self._value(variable) for variable in container.get("env", [])}
        command = [
            re.sub(r"\$\((\w+)\)", lambda match: env.get(match[1], match[0]), word)
            for word in container.get("command", ENTRYPOINT) + container.get("args", [])
        ]
        sandbox = ["bwrap", "--unshare-user", "--unshare-pid", "--die-with-parent", "--clearenv"]
        sandbox += ["--uid", context["runAsUser"], "--gid", context["runAsGroup"]]
        sandbox += ["--proc", "/proc", "--dev", "/dev", "--chdir", container.get("workingDir", "/")]
        for name, value in (IMAGE_ENV | env).items():
            sandbox += ["--setenv", name, value]
        for mount in container["volumeMounts"]:
            sandbox += [*volumes[mount["name"]], mount["mountPath"]]
        for folder in SYSTEM + INSTALLATION:
            sandbox += ["--ro-bind-try", folder, folder]
        sandbox += ["--ro-bind", Path("hosts").absolute(), "/etc/hosts", "--remount-ro", "/"]
        entry = ["nsenter", f"--net={self._connect()}"]
        with (self._folder / "log").open("w") as log:
            words = map(str, entry + sandbox + command)
            self._process = subprocess.Popen(list(words), stdout=log, stderr=log)

    def _connect(self):
        name = f"pod{self._number}"
        sh(f"ip netns add {name}")
        sh(f"ip link add {name} master pods up type veth peer eth0 netns {name}")
        sh(f"ip -n {name} address add {self._address}/16 dev eth0")
        sh(f"ip -n {name} link set eth0 up")
        sh(f"ip -n {name} link set lo up")
        return f"/run/netns/{name}"

    def _volume(self, volume):
        folder, files = self._folder / volume["name"], {}
        if claim := volume.get("persistentVolumeClaim"):
            self._api(f"{self._namespace}/persistentvolumeclaims/{claim['claimName']}")
            folder = self._folder.parent / "claims" / claim["claimName"]
        elif source := volume.get("configMap"):
            files = self._api(f"{self._namespace}/configmaps/{source['name']}")["data"]
        elif source := volume.get("secret"):
            data = self._api(f"{self._namespace}/secrets/{source['secretName']}")["data"]
            files = {i["path"]: base64.b64decode(data[i["key"]]).decode() for i in source["items"]}
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        return "--ro-bind" if files else "--bind", folder

    def _value(self, variable):
        field = variable["valueFrom"]["fieldRef"]["fieldPath"]
        if match := re.fullmatch(r"metadata\.(\w+)\['(.+)'\]", field):
            return self._metadata[match[1]][match[2]]
        return {"status.podIP": self._address}[field]
