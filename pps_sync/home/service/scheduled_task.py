"""Installs the background indexer (`pps watch`) as a Task Scheduler task on Windows."""

import getpass
import json
import os
from pathlib import Path
from subprocess import list2cmdline
from xml.sax.saxutils import escape

from pps_sync.errors import InvalidInput
from pps_sync.home.service.manager import PYTHON_OPTIONS, Launch, ask, tell

_LONGEST_COMMAND = 260

# The task's XML definition. Its timed trigger restarts `pps watch` if it has exited. While that
# process runs, IgnoreNew makes the trigger do nothing.
_TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.3" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>pps-sync watcher</Description>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger>
      <UserId>{user}</UserId>
    </LogonTrigger>
    <TimeTrigger>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
      <Repetition>
        <Interval>PT5M</Interval>
      </Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="User">
      <UserId>{user}</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure>
      <Interval>PT1M</Interval>
      <Count>3</Count>
    </RestartOnFailure>
  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>{command}</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


class ScheduledTask:
    title, encoding = "Task Scheduler", "utf-16"

    def __init__(self, name: str, home: Path) -> None:
        self.file = home / "services" / f"{name}.xml"
        self._named = ("/TN", name)

    def render(self, launch: Launch) -> str:
        windowless = Path(launch.python).with_name("pythonw.exe")
        command = f'"{windowless if windowless.is_file() else launch.python}"'
        if command.count("%") > 1 or len(command) > _LONGEST_COMMAND:
            raise InvalidInput(
                f"Task Scheduler cannot run {command}; install pps-sync under a path "
                f"with no % and fewer than {_LONGEST_COMMAND} characters"
            )
        # Task Scheduler expands %NAME% and has no way to escape it. So pass the arguments as JSON,
        # in which % can be escaped.
        given = {"arguments": launch.arguments, "environment": launch.environment}
        packed = json.dumps(given, ensure_ascii=False).replace("%", "\\u0025")
        arguments = list2cmdline([*PYTHON_OPTIONS, "pps_sync.cli.windowless", packed])
        user = "\\".join(filter(None, [os.environ.get("USERDOMAIN"), _user_name()]))
        return _TASK.format(user=escape(user), command=escape(command), arguments=escape(arguments))

    def probe(self) -> None:
        tell("schtasks", "/Query", "/?")

    def is_registered(self) -> bool:
        return ask("schtasks", "/Query", *self._named)

    def start(self) -> None:
        ask("schtasks", "/End", *self._named)
        tell("schtasks", "/Create", *self._named, "/XML", str(self.file), "/F")
        tell("schtasks", "/Run", *self._named)

    def remove(self) -> None:
        if self.is_registered():
            ask("schtasks", "/End", *self._named)
            tell("schtasks", "/Delete", *self._named, "/F")


def _user_name() -> str:
    return os.environ.get("USERNAME") or getpass.getuser()
