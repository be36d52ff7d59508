"""Make a lab node behave like a SONiC switch, a Cumulus switch, a DNOS cluster or a server."""

import json
import sys
from pathlib import Path

from fabricgen.platforms.sonic.catalogue import built_in_skus
from tests.lab.frr import LAB_SETTINGS, start_frr
from tests.lab.nodes import needs_lab, wait_until

needs_devices = needs_lab(
    "sshd", "ssh-keygen", "openssl", "sudo", "lldpd", "vtysh", "/usr/lib/frr/bgpd", "python3"
)

_STANDINS = Path(__file__).parent / "standins"
_BIN = "/usr/local/bin"
# The tests' own Python may lie in a home folder that the lab's user cannot read.
_SYSTEM_PYTHON = "/usr/bin/python3 -IS"
# In SONiC, vtysh enters the bgp container, whose FRR also knows the `fpm` lines.
_VTYSH = """#!/bin/sh
for last; do :; done
case " $* " in *" -f "*)
    grep -v 'fpm ' "$last" >/run/vtysh.$$
    [ "$1" != --dryrun ] || exec /usr/bin/vtysh --dryrun -f /run/vtysh.$$
    exec /usr/bin/vtysh -f /run/vtysh.$$
esac
exec /usr/bin/vtysh "$@"
"""
_RESTART_BGP = f"""#!/bin/sh
echo systemctl "$@" >>/run/commands.log
[ "$1" = restart ] || exit 0
kill -9 $(cat /run/frr/bgpd.pid)
/usr/bin/vtysh -c 'show running-config' |
    sed -n 's/^\\(route-map\\|ip prefix-list\\) .*/no &/p' >/run/forget.conf
/usr/bin/vtysh -f /run/forget.conf
rm -f /run/frr/bgpd.pid
/usr/lib/frr/bgpd -d -f /dev/null -P 0 </dev/null >/dev/null 2>&1
touch /etc/frr/frr.conf
vtysh -c configure -c '{LAB_SETTINGS.strip()}'
if [ -e /run/faults/slow-frr ]; then
    # FRR shows its `router bgp` line while it is still reading the rest.
    rm /run/faults/slow-frr
    vtysh -c configure -c "$(grep -m 1 '^router bgp' /etc/frr/frr.conf)"
    (sleep 3; vtysh -f /etc/frr/frr.conf) </dev/null >/dev/null 2>&1 8>&- 9>&- &
    exit 0
fi
vtysh -f /etc/frr/frr.conf
status=$?
! grep -q STATIC_ROUTE /run/config_db.json || bgpcfgd
exit $status
"""
_CFGGEN = """#!/bin/sh
[ "$1" != -j ] || exec write-to-db "$@"
exec cat /run/config_db.json
"""
# The machine's own /usr/share stays as it is.
_DEVICE_FOLDER = """
layer=/run/layers/usr/share
mkdir -p $layer/upper/sonic/device $layer/work
mount -t overlay -o lowerdir=/usr/share,upperdir=$layer/upper,workdir=$layer/work overlay /usr/share
"""
_RECORD = '#!/bin/sh\necho "${0##*/}" "$@" >>/run/commands.log\n'
_MLNX_QOS = """case ${3:-} in
--trust=*) echo "Priority trust state: ${3#*=}" >/run/qos.$2 ;;
--pfc=*) { echo "enabled ${3#*=} " | tr , ' '; echo "Cable len: ${4#*=}"; } >>/run/qos.$2 ;;
--dscp2prio=*) echo "$3" | awk -F, '{print "prio:" $3 " dscp:" $2 ","}' >>/run/qos.$2 ;;
*) cat /run/qos.$2 ;;
esac
"""
_TUNABLES = """case $1 in
--set-tunable) echo "$3: $4" >/run/tunable.$2 ;;
--get-tunable) cat /run/tunable.$2 2>/dev/null || echo "$3: 8000" ;;
esac
"""
_EEPROM = """#!/bin/sh
echo 'TLV Name             Code Len Value
-------------------- ---- --- -----
Product Name         0x21  64 MSN5600
Serial Number        0x23  24 MT0001
Manufacturer         0x2B   8 Mellanox'
"""
_ETHTOOL = "#!/bin/sh\necho 'NIC statistics:\n  HwIfInDiscards: 5\n  HwIfInPfc3Pkt: 7'\n"


def _install(node, standin, *names, python=_SYSTEM_PYTHON):
    source = (_STANDINS / f"{standin}.py").read_text()
    for name in names:
        node.write(f"{_BIN}/{name}", f"#!{python}\n{source}", 0o755)


def commands_run(node):
    log = node.path("/run/commands.log")
    return log.read_text().splitlines() if log.exists() else []


def inject(node, fault, text=""):
    node.write(f"/run/faults/{fault}", text)


def config_db(node):
    return json.loads(node.path("/run/config_db.json").read_text())


def frr_config(node):
    return node.run("/usr/bin/vtysh", "-c", "show running-config").stdout


def make_sonic(node, tables, frr_conf="", serial="SERIAL", release="202505"):
    """Its image has the folder of each built-in HWSKU."""
    _install(node, "sonic", "config", "show", "portstat", "pfcstat")
    _install(node, "sonic", "sonic-db-cli", "write-to-db", "bgpcfgd")
    node.write(f"{_BIN}/sonic-cfggen", _CFGGEN, 0o755)
    node.write("/usr/local/lib/sonic/sonic_yang.py", (_STANDINS / "sonic.py").read_text())
    node.write("/etc/sonic/python.env", "PYTHONPATH=/usr/local/lib/sonic\n")
    node.write("/etc/sudoers.d/sonic", "Defaults env_file=/etc/sonic/python.env\n", 0o440)
    node.write("/etc/sonic/release", release)
    skus = " ".join(f"{sku.platform}/{name}" for name, sku in built_in_skus().items())
    node.shell(f"{_DEVICE_FOLDER}cd /usr/share/sonic/device; mkdir -p {skus}")
    node.write(f"{_BIN}/docker", '#!/bin/sh\nshift 2\nexec "$@"\n', 0o755)
    node.write(f"{_BIN}/systemctl", _RECORD, 0o755)
    node.write("/etc/serial", serial)
    node.write("/etc/sonic/config_db.json", json.dumps(tables))
    node.shell("ln -s ../frr /etc/sonic/frr; config reload -y /etc/sonic/config_db.json")
    start_frr(node, frr_conf)
    node.write("/etc/frr/frr.conf", frr_conf)
    node.write(f"{_BIN}/vtysh", _VTYSH, 0o755)
    node.write(f"{_BIN}/systemctl", _RESTART_BGP, 0o755)
    node.write("/run/commands.log", "")


def make_cumulus(node, startup):
    _install(node, "nv", "nv", python=sys.executable)  # It needs PyYAML, and runs as root.
    node.write(f"{_BIN}/decode-syseeprom", _EEPROM, 0o755)
    node.write(f"{_BIN}/ethtool", _ETHTOOL, 0o755)
    node.write("/etc/nvue.d/startup.yaml", startup)
    node.write("/run/applied.yaml", startup)


def make_dnos(node, paths):
    """Returns the login shell. `paths` are config lines, each after the headings of its blocks."""
    _install(node, "dnos", "dnos")
    node.write("/var/dnos/state.json", json.dumps({"history": [paths], "reverts_at": 0}), 0o666)
    return f"{_BIN}/dnos"


def make_server(node, ports=()):
    """Real netplan checks the file, but applying it is only recorded. The NICs' sysfs is a tree."""
    for name in ("systemctl", "modprobe", "lspci", "udevadm"):
        node.write(f"{_BIN}/{name}", _RECORD, 0o755)
    node.write(f"{_BIN}/ethtool", _RECORD + _TUNABLES, 0o755)
    node.write(f"{_BIN}/mlnx_qos", _RECORD + _MLNX_QOS, 0o755)
    folders = ["sys/module/nvidia_peermem"]
    for port in ports:
        folders += [f"sys/class/net/{port.name}/ecn/roce_{end}p/enable" for end in "rn"]
        folders.append(f"proc/sys/net/ipv4/conf/{port.name}")
        folders.append(f"sys/class/infiniband/{port.rdma_device}/tc/1")
        folders.append(f"sys/kernel/config/rdma_cm/{port.rdma_device}/ports/1")
    node.run("mkdir", "-p", *(f"/run/nics/{folder}" for folder in folders))
    node.run("ln", "-s", "/etc", "/run/nics/etc")
    node.write("/etc/nics.env", "FABRICGEN_ROOT=/run/nics\n")
    node.write("/etc/sudoers.d/nics", "Defaults env_file=/etc/nics.env\n", 0o440)
    generate = '[ "$1" != generate ] || exec /usr/libexec/netplan/generate\n'
    node.write(f"{_BIN}/netplan", _RECORD + generate, 0o755)


def make_eos(node, address, running, login):
    """Returns the path of its self-signed certificate."""
    _install(node, "eapi", "eapi")
    node.write("/run/eos/running.cfg", running)
    node.write("/run/eos/startup.cfg", running)
    node.shell(
        "cd /run/eos; openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem "
        f"-subj /CN=switch -addext subjectAltName=IP:{address}"
    )
    node.start(f"{_BIN}/eapi", "/run/eos", login)
    wait_until(node.path("/run/eos/ready").exists, "eAPI")
    return node.path("/run/eos/cert.pem")
