"""Starting, watching, following edits, TLS and stopping."""

import socket
import subprocess
from urllib.parse import urlsplit

import pytest
import requests
from support.server import PATIENCE_SECONDS, wait_for


def test_files_that_land_are_loaded(project, serve):
    project.write("bronze/notes.yml", {"from": "landing/*.csv"})
    project.write(
        "gold/total.yml", {"question": "?", "sql": "SELECT sum(n) AS n FROM bronze.notes"}
    )
    server = serve()

    def total():
        answer = server.post("/v1/sql", token=server.owner, json={"sql": "FROM gold.total"})
        return answer.json().get("rows")

    project.land("a.csv", "n\n1\n2\n")
    wait_for(lambda: total() == [{"n": 3}])
    project.land("b.csv", "n\n4\n")
    wait_for(lambda: total() == [{"n": 7}])


@pytest.mark.parametrize("release", ["run", "edit", "file"])
def test_an_undone_file_waits(project, serve, release):
    project.write("bronze/notes.yml", {"from": "landing/*.csv"})
    project.write("silver/notes.yml", {"from": "bronze.notes"})
    for n in (1, 2):
        project.land(f"{n}.csv", f"n\n{n}\n")
        project.run()
    server = serve("--poll", "100ms")

    def reaches(count):
        wait_for(lambda: server.rows("SELECT count(*) FROM silver.notes")[0][0] >= count)
        return [n for (n,) in server.rows("SELECT n FROM silver.notes ORDER BY n")]

    assert "an undone file waits" in project.cupel("rollback", "1").stdout
    project.land("3.csv", "n\n3\n")
    assert reaches(2) == [1, 3]
    project.cupel("verify", "--deep")

    if release == "run":
        project.run()
    elif release == "edit":
        server.edit("silver/notes.yml", {"from": "bronze.notes", "select": "n, n + 1 AS m"})
    else:
        project.land("2.csv", "n\n4\n")
    assert reaches(3) == ([1, 2, 3, 4] if release == "file" else [1, 2, 3])
    project.cupel("verify", "--deep")

    assert server.stop() == 0
    project.cupel("rollback", "4")
    assert project.rows("SELECT source FROM cupel.loads WHERE undone")[0] == ("landing/2.csv",)
    project.run()
    assert project.value("SELECT count(*) FROM silver.notes WHERE n = 2") == 1
    project.cupel("verify", "--deep")


def test_an_edit_takes_effect_and_a_wrong_one_does_not(project, serve):
    server = serve()
    server.edit("endpoints/one.yml", {"sql": "SELECT 1 AS n"})
    server.edit("endpoints/one.yml", {"sqll": "SELECT 2 AS n"})
    assert 'did you mean "sql"?' in server.log
    assert server.get("/v1/query/one", token=server.owner).json()["rows"] == [{"n": 1}]


def test_idle_exit_is_not_put_off_by_probes(serve):
    server = serve("--idle-exit", "1s")

    def gone():
        try:
            return server.get("/healthz").json() != {"status": "ok"}
        except requests.RequestException:
            return True

    wait_for(gone, "the server to stop")
    assert server.process.wait(PATIENCE_SECONDS) == 0
    assert "idle" in server.log


def test_tls(project, serve):
    cert, key = project.root / "cert.pem", project.root / "key.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
        + ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key],
        check=True,
        capture_output=True,
    )
    server = serve("--tls-cert", cert, "--tls-key", key)
    assert server.url.startswith("https://")
    assert server.get("/healthz", verify=cert).status_code == 200
    with pytest.raises(requests.exceptions.SSLError):
        requests.get(server.url + "/healthz", timeout=PATIENCE_SECONDS)
    wrong = ["--listen", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", cert]
    assert "PEM" in project.cupel("serve", *wrong, code=2).stderr


def test_a_taken_port_and_wrong_options_are_told(project, serve):
    taken = urlsplit(serve().url).netloc
    assert "already in use" in project.cupel("serve", "--listen", taken, code=1).stderr
    for option, value in [
        ("--listen", "localhost"),
        ("--listen", "127.0.0.1:70000"),
        ("--max-body", "lots"),
        ("--idle-exit", "0s"),
        ("--tls-cert", "cert.pem"),
    ]:
        assert option in project.cupel("serve", option, value, code=2).stderr


def test_odd_requests_get_errors_and_silent_ones_hold_up_nobody(serve):
    server = serve()
    address = ("127.0.0.1", urlsplit(server.url).port)
    silent = [socket.create_connection(address) for _ in range(40)]
    with socket.create_connection(address) as odd:
        odd.sendall(b"hello\r\n\r\n")
        assert odd.recv(100).startswith(b"HTTP/1.1 400")
    assert server.get("/nowhere").json()["error"]["code"] == "not_found"
    assert server.get("/v1/sql").headers["Allow"] == "POST"
    assert server.post("/v1/sql", token=server.owner, files={"sql": "SELECT 1"}).status_code == 415
    assert server.post("/v1/sql", token=server.owner).status_code == 400
    assert server.metric('cupel_http_requests_total{route="",status="404"') == 1
    assert server.metric("process_resident_memory_bytes") > 1e6
    for connection in silent:
        connection.close()
