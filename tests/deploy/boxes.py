"""One device of each platform, alone in a lab, with ways to read and change it directly.

`knob` is one hitless setting: the ECN probability of a switch, or a server's queue pairs.
"""

import json
import multiprocessing
import os
import re
import signal
import tarfile
from contextlib import contextmanager
from types import SimpleNamespace

import yaml

from fabricgen.buildfolder.read import open_build
from fabricgen.deploy.changes.targets import build_targets
from tests.deploy import devices
from tests.deploy.fabric import BOX_SECRET, build, management_addresses, site
from tests.lab.nodes import wait_until
from tests.lab.services import PASSWORD, USER
from tests.support import ROOT

FIRST = 20
OWN_SETTING = "set-by-hand"


class Box:
    name = "leaf01"
    settings = {"wiring": "tor"}  # noqa: RUF012
    login_options = ()
    push_options = ()
    running_file = boot_file = backup_file = knob_pattern = ""

    def __init__(self, folder):
        self.folder = folder
        self.first = self.build(folder / "first", FIRST)

    def build(self, folder, knob, **settings):
        qos = {"qos": {"ecn_probability_percent": knob}}
        return build(folder, **self.settings | qos | settings).folder

    @property
    def node(self):
        return self.site.lab[self.name]

    def push(self, folder, *options, **environment):
        return self.site.push(folder, *self._options, *self.push_options, *options, **environment)

    def dry_run(self, folder, *options, **environment):
        return self.site.run("push", folder, "--json", *self._options, *options, **environment)

    def rollback(self, folder, *options):
        return self.site.rollback(folder, *self._options, *options)

    def audit(self, folder, *options):
        return self.site.run("audit", folder, "--json", *self._options[2:], *options)

    @property
    def _options(self):
        return ("--revert-in", 3600, "--limit", self.name, *self.login_options)

    def push_and_die(self, folder):
        """A `kill -9` between the commit and its confirmation."""

        def push():
            from fabricgen.deploy.rollout.wave_commit import WaveCommit

            WaveCommit._check = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
            self.push(folder)

        process = multiprocessing.get_context("fork").Process(target=push)
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL

    def read(self, path=None):
        return self.node.path(path or self.running_file).read_text()

    def knob(self, path=None):
        return int(re.findall(self.knob_pattern, self.read(path))[-1][1])

    def set_knob(self, value):
        self.edit(lambda text: re.sub(self.knob_pattern, rf"\g<1>{value}", text))

    def edit(self, change):
        self.node.path(self.running_file).write_text(change(self.read()))

    def has_own_setting(self):
        return OWN_SETTING in self.read()

    def run_out_the_timer(self):
        self.node.shell("echo 0 >/var/lib/fabricgen/current/deadline")
        wait_until(lambda: not self._is_unsettled(), "the revert")

    def _is_unsettled(self):
        state = self.node.run("cat", "/var/lib/fabricgen/current/state", check=False).stdout
        return state.strip() in ("pending", "reverting")

    def remember(self):
        self._files = {path: self.read(path) for path in (self.running_file, self.boot_file)}

    def reset(self):
        if self._is_unsettled():
            self.run_out_the_timer()
        for path, text in self._files.items():
            self.node.run("rm", "-f", path)
            self.node.write(path, text, 0o666)


class Sonic(Box):
    running_file, boot_file = "/run/config_db.json", "/etc/sonic/config_db.json"
    backup_file, knob_pattern = "config_db.json", r'(green_drop_probability": ")(\d+)'

    def boot(self, built):
        tables = json.loads(built.read("configs/leaf01/config_db.json"))
        tables["TACPLUS"] = {"global": {"passkey": BOX_SECRET}}
        devices.make_sonic(self.node, tables, built.read("configs/leaf01/frr.conf"))

    def add_own_setting(self):
        table = {"ACL_TABLE": {"SSH": {"policy_desc": OWN_SETTING}}}
        self.edit(lambda text: json.dumps(json.loads(text) | table))


class Cumulus(Box):
    settings = {"wiring": "tor", "fabric": {"type": "roce", "os": "cumulus"}}  # noqa: RUF012
    running_file, boot_file = "/run/applied.yaml", "/etc/nvue.d/startup.yaml"
    backup_file, knob_pattern = "startup.yaml", r"(probability: '?)(\d+)"

    def boot(self, built):
        user = {"system": {"aaa": {"user": {"cumulus": {"hashed-password": BOX_SECRET}}}}}
        devices.make_cumulus(self.node, yaml.safe_dump([{"set": user}]))

    def add_own_setting(self):
        def add(text):
            document = yaml.load(text, yaml.CBaseLoader)
            document[0]["set"]["system"] |= {"message": {"pre-login": OWN_SETTING}}
            return yaml.dump(document)

        self.edit(add)


class Eos(Box):
    settings = {"wiring": "tor", "fabric": {"type": "roce", "os": "eos"}}  # noqa: RUF012
    running_file, boot_file = "/run/eos/running.cfg", "/run/eos/startup.cfg"
    backup_file, knob_pattern = "eos.cfg", r"(max-mark-probability )(\d+)"

    def boot(self, built):
        address = management_addresses(built)[self.name]
        factory = f"username admin secret sha512 {BOX_SECRET}\n"
        certificate = devices.make_eos(self.node, address, factory, f"{USER}:{PASSWORD}")
        self.login_options = ("--ca-file", certificate)

    def add_own_setting(self):
        self.edit(lambda text: f"username {OWN_SETTING} role viewer\n{text}")

    def run_out_the_timer(self):
        self.node.write("/run/eos/expire", "")
        wait_until(lambda: not self.node.path("/run/eos/expire").exists(), "the revert")

    def reset(self):
        self.run_out_the_timer()
        super().reset()


class Dnos(Box):
    name = "lab"
    settings = {"fabric": {"type": "drivenets", "leaves": 2}}  # noqa: RUF012
    push_options = ("--allow-unconfirmed",)
    running_file = boot_file = "/var/dnos/state.json"
    backup_file, knob_pattern = "dnos.cfg", r"(probability )(\d+)"

    def boot(self, built):
        login = ["system", "login", "user admin", f"password {BOX_SECRET}"]
        return {"shell": devices.make_dnos(self.node, [["system", f"name {self.name}"], login])}

    def add_own_setting(self):
        def add(text):
            state = json.loads(text)
            state["history"][-1].append(["system", "login", f"user {OWN_SETTING}", "role viewer"])
            return json.dumps(state)

        self.edit(add)

    def has_own_setting(self):
        return OWN_SETTING in str(json.loads(self.read())["history"][-1])

    def run_out_the_timer(self):
        self.edit(
            lambda text: json.dumps({"history": json.loads(text)["history"][:-1], "reverts_at": 0})
        )


class Server(Box):
    name = "gpu001"
    running_file = boot_file = "/etc/nccl.conf"
    backup_file, knob_pattern = "nccl.conf", r"(QPS_PER_CONNECTION=)(\d+)"

    def build(self, folder, knob, **settings):
        return super().build(folder, FIRST, nccl={"queue_pairs": knob}, **settings)

    def boot(self, built):
        devices.make_server(self.node, built.topology.devices[self.name].ports.values())

    def add_own_setting(self):
        with self.node.path("/etc/fabricgen/nic.conf").open("a") as file:
            file.write(f"# {OWN_SETTING}\n")

    def has_own_setting(self):
        return OWN_SETTING in self.read("/etc/fabricgen/nic.conf")

    def remember(self):
        super().remember()
        self._files["/etc/fabricgen/nic.conf"] = self.read("/etc/fabricgen/nic.conf")


BOXES = {"sonic": Sonic, "cumulus": Cumulus, "eos": Eos, "dnos": Dnos, "server": Server}


@contextmanager
def configured(platform, folder):
    """A box that runs, and has saved, the build whose knob is at FIRST."""
    box = BOXES[platform](folder)
    box.platform = platform
    built = open_build(box.first)
    address = build_targets(built, (box.name,))[0].address

    def prepare(lab):
        box.site = SimpleNamespace(lab=lab)
        return {box.name: box.boot(built) or {}}

    with site(folder, {box.name: address}, prepare) as box.site:
        pushed = box.push(box.first, "--allow-outage")
        assert pushed.status == 0, pushed.stdout
        box.remember()
        yield box


def unpack_format_1(platform, folder):
    """A build whose knob is at 33, with the journal of its push over FIRST by release 0.1.0."""
    with tarfile.open(ROOT / "tests/stored/pushes-format-1.tar.xz") as archive:
        members = [member for member in archive if member.name.startswith(f"{platform}/")]
        archive.extractall(folder, members, filter="data")
    return folder / platform
