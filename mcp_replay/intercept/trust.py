"""Our certificate authority, and the variables that make one client use the proxy and trust it."""

import hashlib
import os
import ssl
from pathlib import Path

import certifi
from filelock import FileLock
from mitmproxy.certs import CertStore
from mitmproxy.options import CONF_BASENAME

from mcp_replay.errors import UsageError
from mcp_replay.utils.files import config_folder, private_folder, write_whole

_KEY_BITS = 2048
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Trust:
    """Makes our CA if there is none, and a bundle of certificates that includes it."""

    def __init__(self) -> None:
        self.folder = folder = private_folder(config_folder() / "intercept")
        self.system_bundle = ssl.get_default_verify_paths().cafile or certifi.where()
        given = [self.system_bundle, *map(os.environ.get, _BUNDLE_VARIABLES)]
        files = dict.fromkeys(each for each in given if each and os.path.isfile(each))
        try:
            with FileLock(folder / "lock"):
                CertStore.from_store(folder, CONF_BASENAME, _KEY_BITS)
                ours = f"{folder}/{CONF_BASENAME}-ca-cert.pem"
                # The system's CAs and ours, since other servers keep their certificates.
                content = b"\n".join(Path(each).read_bytes() for each in (*files, ours))
                self.bundle = folder / f"bundle-{hashlib.sha256(content).hexdigest()[:8]}.pem"
                write_whole(self.bundle, content)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"{folder}: the certificate authority cannot be used: {error}. "
                "Delete the folder for a new one"
            ) from None

    def variables(self, proxy_url: str, scheme: str) -> dict[str, str]:
        proxies = sorted({f"{scheme}_proxy", "https_proxy"})
        return {
            **{spelling: proxy_url for name in proxies for spelling in (name.upper(), name)},
            **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
            **dict.fromkeys(_BUNDLE_VARIABLES, str(self.bundle)),
            "NODE_USE_ENV_PROXY": "1",
        }
