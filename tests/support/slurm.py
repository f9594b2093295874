"""A real Slurm of one node. It has no authentication, so it runs in a network namespace with only loopback.

python -m tests.support.slurm FOLDER COMMAND...
"""

import getpass
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from tests.support.isolation import require_isolation

CONFIG = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=1
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=low Nodes=node Default=YES PriorityTier=1
PartitionName=high Nodes=node PriorityTier=2 PreemptMode=OFF
"""


def main(folder, *command):
    require_isolation()
    # Slurm looks addresses up with AI_ADDRCONFIG, which fails where 127.0.0.1 is the only one.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    folder, host = Path(folder), socket.gethostname().partition(".")[0]
    (folder / "spool").mkdir(parents=True)
    (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, host=host, user=getpass.getuser()))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    with (folder / "log").open("w") as log:
        daemons = [subprocess.Popen(each, stderr=log) for each in (["slurmctld", "-D"], ["slurmd", "-D", "-N", "node"])]
    try:
        for _ in range(30):
            if "idle\n" in subprocess.run(["sinfo", "-h", "-o", "%t"], capture_output=True, text=True).stdout:
                return subprocess.run(command).returncode
            time.sleep(0.3)
        return f"Slurm did not start:\n{(folder / 'log').read_text()}"
    finally:
        subprocess.run(["scancel", "--me"], capture_output=True)
        for daemon in daemons:
            daemon.kill()
            daemon.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
