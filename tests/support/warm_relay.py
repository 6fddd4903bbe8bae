"""Hand a starting `crossreview` to the warm server, and stand in for it until it ends. See warm.py.

Python runs this before the program, so it imports only what costs nothing.
"""

import _signal
import _socket
import marshal
import os
import sys

ADDRESS = "TESTS_WARM_SERVER"
_SIGNALS = (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP)


def circumstances():
    """What a fork of the server cannot take over from this process."""
    read_at_start = ("PYTHON", "LANG", "LC_", "TZ", "KF_")
    variables = sorted(item for item in os.environ.items() if item[0].startswith(read_at_start))
    namespaces = [os.readlink(f"/proc/self/ns/{name}") for name in ("mnt", "net", "user")]
    with open("/proc/self/limits") as limits:
        return variables, namespaces, limits.read(), os.getuid()


def relay():
    """Returns only if the program is to start in the usual way."""
    if not _is_ours(sys.orig_argv[1:]) or any(map(os.isatty, range(3))):
        return
    files = [int(name) for name in os.listdir("/proc/self/fd") if os.path.exists(f"/proc/self/fd/{name}")]
    server = _socket.socket(_socket.AF_UNIX)
    try:
        _send_request(server, files)
        is_accepted = server.recv(1)
    except OSError:  # the server has gone
        is_accepted = False
    if not is_accepted:
        server.close()
        return

    for number in files:  # or a lock would outlast the program's release of it
        os.close(number)
    for number in _SIGNALS:
        _signal.signal(number, lambda number, _: server.send(bytes([number])))
    code = int(server.recv(16))
    if code < 0:
        if code != -_signal.SIGKILL:
            _signal.signal(-code, _signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def _is_ours(arguments):
    """The command, a hook script's call, or a detached job."""
    match arguments:
        case ["-P", "-m", module, *_]:
            return module.startswith("crossreview_hooks.jobs.")
        case ["-P", "-c", _, "hook", *_]:
            return True
        case [script, *_]:
            return script == f"{sys.prefix}/bin/crossreview"
    return False


def _send_request(server, files):
    umask = os.umask(0)
    os.umask(umask)
    request = {
        "circumstances": circumstances(),
        "arguments": sys.orig_argv[1:],
        "pid": os.getpid(),
        "cwd": os.getcwd(),
        "env": dict(os.environ),
        "umask": umask,
        "files": files,
    }
    data = marshal.dumps(request)
    numbers = b"".join(number.to_bytes(4, sys.byteorder) for number in files)
    server.connect(os.environ[ADDRESS])
    server.sendmsg([len(data).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)])
    server.sendall(data)
