"""A real control plane and a stand-in kubelet. Run it as the first process of new namespaces.

It writes ./kubeconfig, prints a line once pods can be made, and serves until it is killed.
"""

import json
import secrets
import ssl
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from kubelet import GATEWAY, Kubelet, sh

SERVER = "https://127.0.0.1:6443"


class Api:
    def __init__(self, token, certificate):
        self._token = token
        trust = ssl.create_default_context(cafile=certificate)
        self._opener = build_opener(ProxyHandler({}), HTTPSHandler(context=trust))

    def __call__(self, path, method="GET", body=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        request = Request(SERVER + path, body and json.dumps(body).encode(), headers, method=method)
        with self._opener.open(request) as response:
            return json.load(response)

    def wait_for(self, path):
        while True:
            with suppress(OSError):
                return self(path)
            time.sleep(0.2)


def daemon(command):
    with Path(f"{command.split()[0]}.log").open("w") as log:
        subprocess.Popen(command.split(), stdout=log, stderr=log)


def main():
    sh("mount -t tmpfs none /run")  # for `ip netns`
    sh("ip link set lo up")
    sh("ip link add pods type bridge")
    sh(f"ip address add {GATEWAY}/16 dev pods")
    sh("ip link set pods up")
    sh(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem "
        "-subj /CN=cluster -addext subjectAltName=IP:127.0.0.1"
    )
    token = secrets.token_hex()
    Path("tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    for setting in [
        f"set-cluster test --server={SERVER} --certificate-authority=certificate.pem --embed-certs",
        f"set-credentials admin --token={token}",
        "set-context test --cluster=test --user=admin",
        "use-context test",
    ]:
        sh(f"kubectl config --kubeconfig=kubeconfig {setting}")

    daemon("etcd --data-dir=etcd --unsafe-no-fsync")
    daemon(
        f"kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address={GATEWAY} "
        "--tls-cert-file=certificate.pem --tls-private-key-file=key.pem --cert-dir=. "
        "--token-auth-file=tokens.csv --service-cluster-ip-range=10.96.0.0/24 "
        "--service-account-issuer=test --service-account-key-file=key.pem "
        "--service-account-signing-key-file=key.pem"
    )
    api = Api(token, "certificate.pem")
    api.wait_for("/api/v1/namespaces/default")
    daemon(
        "kube-controller-manager --kubeconfig=kubeconfig --leader-elect=false --secure-port=0 "
        "--controllers=job,garbagecollector,serviceaccount,endpointslice,resourcequota,"
        "pvc-protection,ttl-after-finished"
    )
    api.wait_for("/api/v1/namespaces/default/serviceaccounts/default")
    kubelet = Kubelet(api, "certificate.pem", "key.pem")
    print("ready", flush=True)
    while True:
        kubelet.sync()
        time.sleep(0.3)


if __name__ == "__main__":
    main()
