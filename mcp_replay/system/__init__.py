"""Platform-specific code. posix.py and windows.py both define each of these names."""

import sys

if sys.platform == "win32":
    from mcp_replay.system import windows as _platform
else:
    from mcp_replay.system import posix as _platform

# Processes and signals.
ProcessGroup = _platform.ProcessGroup
STOP_SIGNALS = _platform.STOP_SIGNALS
ask_to_stop = _platform.ask_to_stop
command_line = _platform.command_line
exit_by_signal = _platform.exit_by_signal
on_signal = _platform.on_signal
open_files = _platform.open_files
run_loop = _platform.run_loop
split_command = _platform.split_command
write_launcher = _platform.write_launcher

# Pipes and the terminal.
LauncherSocket = _platform.LauncherSocket
PipeEnd = _platform.PipeEnd
is_pollable = _platform.is_pollable
own_stdio = _platform.own_stdio
typing_hidden = _platform.typing_hidden

# Files that several processes share.
begin_writing = _platform.begin_writing
claim = _platform.claim
end_writing = _platform.end_writing
folder_locked = _platform.folder_locked
is_claimed = _platform.is_claimed
is_replaced = _platform.is_replaced
open_shared = _platform.open_shared
replace_file = _platform.replace_file
