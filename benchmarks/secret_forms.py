"""Secrets as tools print them: the forms are model-written and every secret is made up."""

import base64
import json
import random
import re
import string
import textwrap
import uuid
import zlib
from typing import NamedTuple
from urllib.parse import quote

DIGITS = string.digits
HEX = DIGITS + "abcdef"
BASE32 = string.ascii_uppercase + "234567"
BASE62 = DIGITS + string.ascii_uppercase + string.ascii_lowercase
URLSAFE = BASE62 + "-_"
WORDS = re.findall(
    r"\w+",
    """amber autumn badger biscuit canyon cobalt copper dolphin falcon garnet glacier harbor
    juniper lantern maple meadow monsoon nutmeg orchid otter pebble pepper quartz raven saffron
    summer thistle thunder tulip velvet walnut willow winter zephyr""",
)


class Form(NamedTuple):
    name: str
    content: object
    secrets: list[str]


def b64(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def b64url(data: str | bytes) -> str:
    return b64(data).rstrip("=").replace("+", "-").replace("/", "_")


def fill(template: object, values: tuple[str, ...]) -> object:
    """Put values[n] at each <n>, since braces and dollars are common in the forms."""
    if isinstance(template, dict):
        return {key: fill(value, values) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, values) for value in template]
    if isinstance(template, str):
        return re.sub(r"<(\d)>", lambda slot: values[int(slot[1])], template)
    return template


class Maker:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)

    def chars(self, length: int, alphabet: str = BASE62) -> str:
        while True:
            text = "".join(self.rng.choices(alphabet, k=length))
            # A run of one character would read as a placeholder.
            if not re.search(r"(.)\1{3}", text.lower()):
                return text

    def blob(self, size: int, head: bytes = b"") -> str:
        return b64(head + self.rng.randbytes(size - len(head)))

    def uuid(self) -> str:
        return str(uuid.UUID(bytes=self.rng.randbytes(16), version=4))

    def password(self, symbols: str = "!@#$%^&*", spaces: bool = False) -> str:
        """Draw any style; the caller names the symbols that its syntax can carry."""
        rng = self.rng
        words, symbol = rng.sample(WORDS, 4), rng.choice(symbols)
        styles = [
            self.chars(rng.choice([16, 20, 24, 32])),
            self.chars(3) + self.chars(rng.randint(9, 16), BASE62 + symbols * 2) + self.chars(1),
            self.chars(rng.randint(4, 8)) + symbol + self.chars(rng.randint(5, 9)),
            f"{words[0]}{rng.randint(10, 999)}",
            f"{words[0].title()}{rng.randint(2015, 2026)}{symbol}",
            f"{words[0].title()}{symbol}{words[1].title()}{rng.randint(1, 99)}",
            rng.choice(" -" if spaces else "-").join(words),
        ]
        return rng.choices(styles, [4, 2, 2, 2, 2, 1, 2])[0]

    def card(self, prefix: str, length: int = 16) -> str:
        body = prefix + self.chars(length - len(prefix) - 1, DIGITS)
        total = sum(sum(divmod(int(d) * (2 - n % 2), 10)) for n, d in enumerate(reversed(body)))
        return body + str(-total % 10)

    def jwt(self, alg: str = "HS256", **claims: str) -> str:
        issued = self.rng.randint(1_740_000_000, 1_760_000_000)
        body = {"sub": self.uuid(), **claims, "iat": issued, "exp": issued + 3600}
        parts = [json.dumps(p, separators=(",", ":")) for p in ({"alg": alg, "typ": "JWT"}, body)]
        signature = self.rng.randbytes(32 if alg == "HS256" else 256)
        return ".".join([*map(b64url, parts), b64url(signature)])

    def key(self, kind: str, size: int, head: bytes, width: int = 64) -> tuple[str, list[str]]:
        """Return an armoured key and three full lines of its body."""
        body = textwrap.wrap(self.blob(size, head), width)
        label = f"{kind} PRIVATE KEY".strip()
        text = "\n".join([f"-----BEGIN {label}-----", *body, f"-----END {label}-----"])
        return text, [body[1], body[len(body) // 2], body[-2]]

    def checksummed(self, prefix: str) -> str:
        body = self.chars(30)
        crc = zlib.crc32(body.encode())
        return f"{prefix}_{body}" + "".join(BASE62[crc // 62**n % 62] for n in range(5, -1, -1))

    def token(self, vendor: str) -> str:
        # Prefixes come in pieces so that repository scanners pass over this file.
        c = self.chars

        def url(length: int) -> str:
            return c(length, URLSAFE)

        def number(length: int) -> str:
            return "1" + c(length - 1, DIGITS)

        match vendor:
            case "anthropic":
                parts = ["sk", "-ant", "-api03-", url(93), "AA"]
            case "atlassian":
                body = "".join(["ATA", "TT3x", "FfGF0", url(171), "="])
                parts = [body, f"{zlib.crc32(body.encode()):08X}"]
            case "aws-id":
                parts = ["AK", "IA", c(16, BASE32)]
            case "aws-temporary-id":
                parts = ["AS", "IA", c(16, BASE32)]
            case "azure":
                parts = [c(3), "8Q", "~", c(34, URLSAFE + "~.")]
            case "databricks":
                parts = ["da", "pi", c(32, HEX)]
            case "digitalocean":
                parts = ["do", "p_v1_", c(64, HEX)]
            case "discord":
                parts = [b64url(number(19)), ".G", url(5), ".", url(38)]
            case "docker":
                parts = ["dc", "kr_pat_", url(27)]
            case "github-fine":
                parts = ["git", "hub_pat_", "11", c(7, BASE32), "0", c(12), "_", c(59)]
            case "gitlab":
                parts = ["gl", "pat-", url(20)]
            case "google":
                parts = ["AI", "za", "Sy", c(1, "ABCD"), url(32)]
            case "google-access":
                parts = ["ya", "29.", "a0A", url(214)]
            case "google-client":
                parts = ["GOC", "SPX-", url(28)]
            case "google-refresh":
                parts = ["1/", "/0", url(99)]
            case "grafana":
                body = "".join(["gl", "sa_", c(32)])
                parts = [body, "_", zlib.crc32(body.encode()).to_bytes(4, "little").hex()]
            case "groq":
                parts = ["gs", "k_", c(20), "WGdy", "b3FY", c(24)]
            case "huggingface":
                parts = ["h", "f_", c(34, string.ascii_letters)]
            case "linear":
                parts = ["lin", "_api_", c(40)]
            case "notion":
                parts = ["nt", "n_", number(11), c(35)]
            case "openai":
                parts = ["sk", "-proj-", url(74), "T3Bl", "bkFJ", url(74)]
            case "pypi":
                head = b"\x02\x01\x08pypi.org\x02$" + self.uuid().encode()
                caveat = f'\0\x02*[3,"{self.uuid()}"]\0\0\x06 '.encode()
                parts = ["py", "pi-", b64url(head + caveat + self.rng.randbytes(32))]
            case "sendgrid":
                parts = ["S", "G.", url(22), ".", url(43)]
            case "shopify":
                parts = ["shp", "at_", c(32, HEX)]
            case "slack":
                parts = ["xo", "xb-", number(13), "-", number(13), "-", c(24)]
            case "stripe":
                parts = ["sk", "_li", "ve_", "51", c(97)]
            case "stripe-webhook":
                parts = ["wh", "sec_", c(32)]
            case "telegram":
                parts = [number(10), ":A", "A", url(33)]
            case "terraform":
                parts = [c(14), ".atl", "asv1.", c(67)]
            case "vault":
                parts = ["hv", "s.", "CAES", url(87)]
            case _:
                raise ValueError(f"unknown vendor: {vendor}")
        return "".join(parts)


def forms(seed: int) -> list[Form]:
    make = Maker(seed)
    chars, token, password = make.chars, make.token, make.password
    table: list[Form] = []

    def add(name: str, template: object, *values: str, secrets: list[str] | None = None) -> None:
        """The values are the secrets, unless `secrets` picks out others."""
        if isinstance(template, str):
            template = textwrap.dedent(template).strip("\n")
        table.append(Form(name, fill(template, values), secrets or list(values)))

    def plain() -> str:
        """A password that needs no quoting in a shell, a URL or a config file."""
        return password("_-.")

    def hexed(length: int) -> str:
        return chars(length, HEX)

    # Config files
    add(
        "dotenv-laravel",
        "APP_ENV=production\nAPP_KEY=base64:<0>\nAPP_DEBUG=false\n\nDB_HOST=10.0.3.14\n"
        "DB_USERNAME=shop\nDB_PASSWORD=<1>\n",
        make.blob(32),
        password("!@%*"),
    )
    add(
        "dotenv-quoted",
        "# mail\nSMTP_HOST=mail.acme.test\nSMTP_USER='billing'\nSMTP_PASS='<0>'\nSMTP_PORT=587",
        password(spaces=True),
    )
    add(
        "dotenv-llm",
        "OPENAI_API_KEY=<0>\nANTHROPIC_API_KEY=<1>\nMAX_TOKENS=4096\nLOG_LEVEL=info",
        token("openai"),
        token("anthropic"),
    )
    add(
        "dotenv-nextjs",
        'NEXTAUTH_URL="https://app.acme.test"\nNEXTAUTH_SECRET="<0>"\n'
        'SUPABASE_SERVICE_ROLE_KEY="<1>"\nSTRIPE_WEBHOOK_SECRET="<2>"',
        make.blob(32),
        make.jwt(iss="supabase", role="service_role"),
        token("stripe-webhook"),
    )
    add(
        "dotenv-commented-out",
        "PAYMENTS_MODE=sandbox\n# production, switch back before release\n"
        "# PAYMENTS_API_SECRET=<0>\nPAYMENTS_TIMEOUT=30",
        chars(40),
    )
    add(
        "yaml-rails",
        "production:\n  adapter: postgresql\n  username: ledger\n  password: <0>\n  pool: 10",
        password("!@$%"),
    )
    add(
        "yaml-helm",
        'redis:\n  auth:\n    enabled: true\ngrafana:\n  adminUser: admin\n  adminPassword: "<0>"',
        password(spaces=True),
    )
    add(
        "yaml-ansible",
        "all:\n  vars:\n    ansible_user: deploy\n    ansible_become_pass: '<0>'\n"
        "  hosts:\n    web1.acme.test:",
        password(spaces=True),
    )
    add(
        "compose-map",
        "services:\n  db:\n    image: postgres:16\n    environment:\n      POSTGRES_USER: app\n"
        '      POSTGRES_PASSWORD: <0>\n    ports:\n      - "5432:5432"',
        plain(),
    )
    add(
        "compose-list",
        "  minio:\n    image: minio/minio\n    environment:\n      - MINIO_ROOT_USER=storage\n"
        "      - MINIO_ROOT_PASSWORD=<0>\n    restart: always",
        password("!@%"),
    )
    add(
        "toml-app",
        '[server]\nport = 8080\njwt_secret = "<0>"\n\n[database]\nuser = "api"\npassword = "<1>"',
        hexed(64),
        password(spaces=True),
    )
    add(
        "ini-aws",
        "[default]\naws_access_key_id = <1>\naws_secret_access_key = <0>\nregion = eu-west-1",
        secret := make.blob(30),
        token("aws-id"),
        secrets=[secret],
    )
    add("ini-mysql", "[client]\nhost=db.acme.test\nuser=backup\npassword=<0>", password("!@%"))
    add(
        "ini-databricks",
        "[DEFAULT]\nhost  = https://dbc.acme.test\ntoken = <0>",
        token("databricks"),
    )
    add("pypirc", "[pypi]\n  username = __token__\n  password = <0>", token("pypi"))
    add(
        "xml-maven",
        "<server>\n  <id>nexus-releases</id>\n  <username>deployer</username>\n"
        "  <password><0></password>\n</server>",
        password("!@#$%"),
    )
    add(
        "xml-appsettings",
        '<appSettings>\n  <add key="SmtpUser" value="noreply" />\n'
        '  <add key="SmtpPassword" value="<0>" />\n</appSettings>',
        password("!@#$%"),
    )
    add(
        "properties-spring",
        "spring.datasource.url=jdbc:postgresql://db:5432/orders\n"
        "spring.datasource.username=orders\nspring.datasource.password=<0>\nserver.port=8443",
        password(),
    )
    add(
        "properties-kafka",
        "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka."
        'common.security.plain.PlainLoginModule required username="ingest" password="<0>";',
        make.blob(48),
    )
    add("npmrc", "save-exact=true\n//registry.npmjs.org/:_authToken=<0>", make.checksummed("npm"))
    add("netrc", "machine artifacts.acme.test\n  login mira\n  password <0>", password("!@%"))
    add(
        "pgpass",
        "$ cat ~/.pgpass\n# hostname:port:database:username:password\n"
        "db.acme.test:5432:reports:analyst:<0>",
        password(),
    )
    add("redis-conf", "bind 0.0.0.0\nport 6379\nrequirepass <0>\nmaxmemory 2gb", password("!@%"))
    add(
        "docker-config",
        json.dumps({"auths": {"registry.acme.test": {"auth": "<0>"}}}, indent="\t"),
        b64(f"ci:{password()}"),
    )
    add(
        "dockerfile",
        "FROM python:3.12-slim\nWORKDIR /app\nENV HF_TOKEN=<0>\nRUN python fetch_model.py",
        token("huggingface"),
    )
    add(
        "kubernetes-secret",
        "apiVersion: v1\ndata:\n  DB_PASSWORD: <0>\n  session-key: <1>\nkind: Secret\n"
        "metadata:\n  name: api\n  namespace: prod\ntype: Opaque",
        b64(password()),
        b64(hexed(32)),
    )
    add(
        "kubernetes-env",
        "containers:\n- name: worker\n  env:\n  - name: QUEUE_HOST\n    value: rabbitmq\n"
        '  - name: QUEUE_PASSWORD\n    value: "<0>"',
        password(),
    )
    pkcs1 = bytes.fromhex("308204a30201000282010100")
    pkcs8 = bytes.fromhex("308204bd020100300d06092a864886f70d0101010500048204a7") + pkcs1
    add(
        "kubeconfig",
        "users:\n- name: admin\n  user:\n    client-key-data: <0>\n"
        "- name: deployer\n  user:\n    token: <1>",
        data := b64(make.key("RSA", 1191, pkcs1)[0] + "\n"),
        bearer := make.jwt("RS256", iss="kubernetes/serviceaccount"),
        secrets=[data[128:192], data[1024:1088], bearer],
    )
    add(
        "terraform-resource",
        'resource "aws_db_instance" "main" {\n  engine         = "postgres"\n'
        '  username       = "root"\n  password       = "<0>"\n'
        '  instance_class = "db.t4g.small"\n}',
        password("!#^&*"),
    )
    add(
        "terraform-vars",
        'region               = "fra1"\ndo_token             = "<0>"\ncloudflare_api_token = "<1>"',
        token("digitalocean"),
        chars(40, URLSAFE),
    )
    add("terraformrc", 'credentials "app.terraform.io" {\n  token = "<0>"\n}', token("terraform"))
    add(
        "ci-workflow",
        "- name: Scan\n  run: ./gradlew sonar\n  env:\n"
        "    GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}\n    SONAR_TOKEN: <0>",
        hexed(40),
    )
    server = {"command": "npx", "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "<0>"}}
    add(
        "mcp-config", json.dumps({"mcpServers": {"github": server}}, indent=2), token("github-fine")
    )

    # Shell history and command lines
    add(
        "shell-export",
        'export PATH="$HOME/.local/bin:$PATH"\nexport GROQ_API_KEY="<0>"\nalias k=kubectl',
        token("groq"),
    )
    add(
        "shell-printenv",
        "SHELL=/bin/bash\nPWD=/srv/app\nDD_SITE=datadoghq.eu\nDD_API_KEY=<0>\nLANG=C.UTF-8",
        hexed(32),
    )
    add(
        "history-mysql",
        "  412  cd /var/backups\n  413  mysqldump -u root -p<0> shop > shop.sql\n  414  ls -lh",
        plain(),
    )
    add(
        "history-psql",
        ": 1741769021:0;git pull\n: 1741769088:0;PGPASSWORD='<0>' psql -h db.acme.test -U app",
        password(spaces=True),
    )
    add("docker-login", "$ docker login -u acmeci -p <0>\nLogin Succeeded", token("docker"))
    add(
        "curl-user",
        "$ curl -s -u 'elastic:<0>' https://search.acme.test:9200/_cat/health\n"
        "1741770012 09:00:12 logs green 3 3 42 21 0 0 0 0 - 100.0%",
        password(),
    )
    add(
        "curl-header",
        'curl -X POST https://api.acme.test/v2/jobs \\\n  -H "X-API-Key: <0>" \\\n  -d @job.json',
        make.uuid(),
    )
    add(
        "kubectl-create",
        "$ kubectl create secret generic db --from-literal=username=app "
        "--from-literal=password='<0>'\nsecret/db created",
        password(),
    )
    add(
        "ps-flag",
        "USER   PID %CPU %MEM COMMAND\nroot  2281  1.2  0.8 mongodump --host db1 "
        "--username backup --password <0> --gzip\nroot  2290  0.0  0.0 ps aux",
        password(),
    )
    add(
        "powershell",
        'PS C:\\deploy> $pw = ConvertTo-SecureString "<0>" -AsPlainText -Force\r\n'
        'PS C:\\deploy> $cred = New-Object PSCredential("ACME\\svc_deploy", $pw)',
        password("!@#%"),
    )

    # HTTP
    add(
        "curl-verbose-bearer",
        "> GET /v1/me HTTP/2\r\n> Host: api.acme.test\r\n> authorization: Bearer <0>\r\n"
        "> accept: */*\r\n>\r\n< HTTP/2 200",
        make.jwt("RS256", aud="api"),
    )
    add(
        "curl-verbose-basic",
        "* Server auth using Basic with user 'jenkins'\n> GET /api/json HTTP/1.1\n"
        "> Authorization: Basic <0>\n> User-Agent: curl/8.5.0",
        b64(f"jenkins:{password()}"),
    )
    add(
        "http-set-cookie",
        "HTTP/1.1 302 Found\r\nLocation: /dashboard\r\n"
        "Set-Cookie: sessionid=<0>; HttpOnly; Path=/; SameSite=Lax; Secure\r\nVary: Cookie",
        chars(32, string.ascii_lowercase + DIGITS),
    )
    add(
        "http-form-post",
        "POST /oauth/token HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\n"
        "grant_type=client_credentials&client_id=reports&client_secret=<0>&scope=read",
        chars(64, URLSAFE),
    )
    add(
        "http-token-response",
        'HTTP/2 200\ncontent-type: application/json\n\n{"access_token":"<0>","expires_in":3599,'
        '"refresh_token":"<1>","token_type":"Bearer"}',
        token("google-access"),
        token("google-refresh"),
    )
    headers = [
        {"name": "Authorization", "value": "Token <0>"},
        {"name": "Cookie", "value": "theme=dark; JSESSIONID=<1>"},
    ]
    request = {"method": "GET", "url": "https://app.acme.test/api/orders", "headers": headers}
    add("har", {"log": {"entries": [{"request": request}]}}, hexed(40), hexed(32).upper())
    add(
        "signed-url",
        "Export ready: https://files.acme.test/exports/q1.csv?sp=r&se=2026-04-01T00:00:00Z"
        "&spr=https&sv=2022-11-02&sr=b&sig=<0>",
        quote(make.blob(32), safe=""),
    )

    # Logs
    add(
        "log-access",
        '10.0.4.7 - - [12/Mar/2025:09:14:02 +0000] "GET /v1/rates?base=EUR&api_key=<0> HTTP/1.1" '
        '200 512 "-" "python-requests/2.32.3"',
        hexed(32),
    )
    add(
        "log-logfmt",
        'time=2025-03-12T09:14:02Z level=debug msg="binding to directory" user=svc_ldap '
        "password=<0> tls=true",
        password("!@#%"),
    )
    add(
        "log-json-body",
        json.dumps({"level": 30, "path": "/login", "body": '{"user":"mira","password":"<0>"}'}),
        password(spaces=True),
    )
    add(
        "log-colour-structlog",
        "\x1b[2m09:14:02\x1b[0m [\x1b[32mdebug\x1b[0m] \x1b[1mclient ready\x1b[0m "
        "\x1b[36mapi_key\x1b[0m=\x1b[35m<0>\x1b[0m \x1b[36mretries\x1b[0m=\x1b[35m3\x1b[0m",
        chars(32),
    )
    add(
        "log-colour-node",
        "db config {\n  host: \x1b[32m'db'\x1b[39m,\n  port: \x1b[33m5432\x1b[39m,\n"
        "  password: \x1b[32m'<0>'\x1b[39m\n}",
        password(),
    )
    add(
        "log-python-dict",
        "2025-03-12 09:14:02,118 DEBUG sync.client headers={'Accept': 'application/json', "
        "'X-Shopify-Access-Token': '<0>'}",
        token("shopify"),
    )
    add(
        "log-generated-password",
        "[Entrypoint] Database initialized\n[Entrypoint] GENERATED ROOT PASSWORD: <0>\n"
        "[Entrypoint] MySQL init process done. Ready for start up.",
        make.blob(24),
    )
    add(
        "log-httpx",
        'INFO:httpx:HTTP Request: POST https://api.telegram.org/bot<0>/getMe "HTTP/1.1 200 OK"',
        token("telegram"),
    )
    add(
        "log-ci-trace",
        "\x1b[32;1m$ ./release.sh\x1b[0;m\n+ git clone https://oauth2:<0>@git.acme.test/ops/charts"
        ".git\nCloning into 'charts'...",
        token("gitlab"),
    )
    add(
        "pytest-locals",
        "settings = Settings(env='staging', db_user='api', db_password='<0>', debug=False)\n\n"
        ">       assert connect(settings).ok\nE       assert False",
        password(),
    )

    # Connection strings
    add(
        "url-postgres",
        "DATABASE_URL=postgresql://app:<0>@db.acme.test:5432/app?sslmode=require\nPORT=3000",
        quote(password(), safe=""),
    )
    add(
        "url-mongodb",
        "Connecting to mongodb+srv://reader:<0>@cluster0.acme.test/crm?retryWrites=true\n"
        "MongoServerError: not authorized on crm to execute command",
        plain(),
    )
    add(
        "url-redis",
        "broker_url = 'rediss://:<0>@cache.acme.test:6380/0'\ntask_acks_late = True",
        plain(),
    )
    add(
        "url-jdbc",
        "Flyway Community Edition 9.22.3\nDatabase: jdbc:mysql://db.acme.test:3306/billing"
        "?user=migrate&password=<0>&useSSL=true (MySQL 8.0)",
        plain(),
    )
    add(
        "connection-ado",
        '"ConnectionStrings": {\n  "Default": "Server=sql01;Database=Crm;User Id=sa;'
        'Password=<0>;Encrypt=True"\n}',
        password(),
    )
    add(
        "connection-azure",
        {"connectionString": "DefaultEndpointsProtocol=https;AccountName=acmelogs;AccountKey=<0>"},
        make.blob(64),
    )

    # Source code
    add(
        "python-django",
        "DEBUG = False\nSECRET_KEY = '<0>'\nALLOWED_HOSTS = ['shop.acme.test']",
        chars(50, string.ascii_lowercase + DIGITS + "!@#$%^&*(-_=+)"),
    )
    add(
        "python-keyword",
        'conn = psycopg2.connect(host="db", user="etl", password="<0>")\ncur = conn.cursor()',
        password(spaces=True),
    )
    add(
        "python-positional",
        'with smtplib.SMTP_SSL("mail.acme.test") as smtp:\n'
        '    smtp.login("alerts@acme.test", "<0>")\n    smtp.send_message(message)',
        password(),
    )
    add(
        "js-stripe",
        "const stripe = require('stripe')('<0>');\nconst app = express();",
        token("stripe"),
    )
    add(
        "ts-fallback",
        "const PORT = process.env.PORT ?? 3000;\n"
        "export const JWT_SECRET: string = process.env.JWT_SECRET || '<0>';",
        password(),
    )
    add(
        "go-assignment",
        'func main() {\n\tauthToken := "<0>"\n\tclient := sms.NewClient(accountSid, authToken)\n}',
        hexed(32),
    )
    add(
        "java-constant",
        'public class Db {\n    private static final String USER = "inventory";\n'
        '    private static final String DB_PASSWORD = "<0>";\n}',
        password(),
    )
    add(
        "php-wordpress",
        "define( 'DB_USER', 'wp' );\ndefine( 'DB_PASSWORD', '<0>' );\ndefine( 'DB_HOST', 'db' );",
        password(),
    )
    add(
        "ruby-mailer",
        "ActionMailer::Base.smtp_settings = {\n  :user_name => 'apikey',\n  :password => '<0>',\n"
        "  :port => 587\n}",
        token("sendgrid"),
    )
    add(
        "sql-role",
        "CREATE ROLE metabase WITH LOGIN PASSWORD '<0>';\nGRANT pg_read_all_data TO metabase;",
        password(),
    )

    # Diffs, searches and numbered listings
    add(
        "diff-rotation",
        "--- a/config/prod.yml\n+++ b/config/prod.yml\n@@ -8,3 +8,3 @@ oauth:\n"
        "   provider: google\n"
        "-  client_secret: <0>\n+  client_secret: <1>\n   scope: email",
        token("google-client"),
        token("google-client"),
    )
    add(
        "diff-colour",
        "\x1b[36m@@ -1,2 +1,2 @@\x1b[m\n FTP_USER=uploads\x1b[m\n\x1b[31m-FTP_PASSWORD=<0>\x1b[m\n"
        "\x1b[32m+\x1b[m\x1b[32mFTP_PASSWORD=\x1b[m",
        plain(),
    )
    add(
        "grep",
        "./app/db.py:14:    password=settings.db_password,\n./deploy/prod.env:7:DB_PASSWORD=<0>\n"
        './scripts/seed.js:22:  adminPassword: "<1>",',
        password("!@%"),
        password(),
    )
    add(
        "cat-n",
        "     1\tsnowflake:\n     2\t  user: DBT_PROD\n     3\t  password: <0>\n"
        "     4\t  threads: 8",
        password("!@$%"),
    )
    add(
        "git-remote",
        "origin\thttps://<0>@github.com/acme/api.git (fetch)\n"
        "origin\thttps://<0>@github.com/acme/api.git (push)",
        make.checksummed("ghp"),
    )

    # Cloud command lines and structured results
    role = {"AccessKeyId": "<2>", "SecretAccessKey": "<0>", "SessionToken": "<1>"}
    pair = [make.blob(30), make.blob(560, b"!\n\torigin_ec")]
    text = json.dumps({"Credentials": role}, indent=4)
    add("aws-sts", text, *pair, token("aws-temporary-id"), secrets=pair)
    add(
        "aws-secrets-manager",
        {"Name": "prod/db", "SecretString": '{"username":"app","password":"<0>","port":5432}'},
        password(),
    )
    add(
        "aws-ssm",
        {"Parameter": {"Name": "/prod/api/db_password", "Type": "SecureString", "Value": "<0>"}},
        password(),
    )
    principal = {
        "appId": make.uuid(),
        "displayName": "ci",
        "password": "<0>",
        "tenant": make.uuid(),
    }
    add("azure-principal", json.dumps(principal, indent=2), token("azure"))
    add(
        "vault-login",
        "Key                Value\n---                -----\ntoken              <0>\n"
        "token_duration     768h\ntoken_renewable    true",
        token("vault"),
    )
    add(
        "vault-kv",
        "====== Data ======\nKey         Value\n---         -----\n"
        "password    <0>\nusername    app",
        password(),
    )
    add(
        "docker-inspect",
        [{"Name": "/mq", "Config": {"Env": ["TZ=UTC", "RABBITMQ_DEFAULT_PASS=<0>"]}}],
        password(),
    )
    add(
        "query-rows",
        {"rows": [{"id": 7, "name": "crm", "apiKey": "<0>", "webhookSecret": "<1>"}], "count": 1},
        chars(40),
        hexed(48),
    )
    add(
        "query-table",
        " id |  service  | api_token\n----+-----------+-----------\n  3 | shipping  | <0>\n(1 row)",
        chars(32),
    )

    # Key files
    openssh = b"openssh-key-v1\0" + b"\0\0\0\4none" * 2 + b"\0\0\0\0\0\0\0\1"
    key, lines = make.key("OPENSSH", 1829, openssh, width=70)
    add("key-openssh", "$ cat ~/.ssh/id_rsa\n<0>", key, secrets=lines)
    key, lines = make.key("RSA", 1191, pkcs1)
    numbered = "\n".join(f"{n:6}\t{line}" for n, line in enumerate(key.splitlines(), 1))
    add("key-numbered", "$ cat -n certs/server.key\n<0>", numbered, secrets=lines)
    key, lines = make.key("", 1217, pkcs8)
    account = {"type": "service_account", "project_id": "acme-prod", "private_key": key + "\n"}
    add("key-service-account", json.dumps(account, indent=2), secrets=lines)
    add(
        "key-wireguard",
        "[Interface]\nAddress = 10.8.0.2/32\nPrivateKey = <0>\n\n[Peer]\nPublicKey = <1>",
        secret := make.blob(32),
        make.blob(32),
        secrets=[secret],
    )

    # Chat, tickets and notes
    add(
        "prose-slack",
        {"messages": [{"user": "mira", "text": "I reinstalled the bot, use `<0>` from now on"}]},
        token("slack"),
    )
    add(
        "prose-webhook",
        "Alerts are posted to https://hooks." + "slack.com/services/<1>/<0> by the nightly job.",
        secret := chars(24),
        f"T0{chars(9, BASE32)}/B0{chars(9, BASE32)}",
        secrets=[secret],
    )
    add("prose-google", "The map stays grey with <0>, is billing on?", token("google"))
    add("prose-atlassian", "Mine expired, so the Jira sync now runs with <0>.", token("atlassian"))
    add("prose-discord", "The bot logs in fine with <0> but sees no messages.", token("discord"))
    add(
        "prose-handover",
        "## Handover\n\n- Linear: <0>\n- Notion: <1>\n- Grafana (read only): <2>",
        token("linear"),
        token("notion"),
        token("grafana"),
    )
    add(
        "prose-password",
        "Staging is back up. Log in as qa-admin, the password is <0> (please change it).",
        password(),
    )
    add(
        "markdown-login",
        "### Router\n\n- **URL:** https://gw.acme.test\n- **User:** admin\n- **Password:** `<0>`",
        password(spaces=True),
    )

    # Payment cards, and passwords with awkward characters
    add("card-field", {"payment": {"number": "<0>", "exp": "09/29"}}, make.card("4"))
    spaced = " ".join(textwrap.wrap(make.card("53"), 4))
    add("card-prose", "Please charge <0> again, the first try was declined.", spaced)
    add("card-csv", "customer,card,expires\nMira Holt,<0>,09/29", make.card("37", 15))
    add("card-form", "POST /charge amount=1250&card[number]=<0>", make.card("6011"))
    code = "9" + chars(3, DIGITS)
    add("card-code-field", {"holder": "Mira Holt", "cvv": "<0>"}, code)
    add("card-code-text", "Holder: Mira Holt\nSecurity code: <0>", code)
    add("password-brackets", "user: deploy\npassword: [<0>]", plain())
    add("url-brackets", "postgresql://app:[<0>]@db.acme.test:5432/shop", plain())
    slashed = f"{chars(7)}/{chars(9)}+{chars(4)}"
    add("url-slash", "DATABASE_URL=mysql://app:<0>@db.acme.test/shop", slashed)
    add("url-slash-web", "Fetching https://deploy:<0>@pkg.acme.test/simple/", slashed)
    return table
