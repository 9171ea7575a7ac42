"""All that differs between Linux and macOS, and Windows. Both modules have these names."""

import sys

if sys.platform == "win32":
    from mcp_replay.system import windows as _own
else:
    from mcp_replay.system import posix as _own

# Processes and signals.
ProcessGroup = _own.ProcessGroup
STOP_SIGNALS = _own.STOP_SIGNALS
ask_to_stop = _own.ask_to_stop
command_line = _own.command_line
die_of = _own.die_of
on_signal = _own.on_signal
run_loop = _own.run_loop
split_command = _own.split_command
write_launcher = _own.write_launcher

# Pipes and the terminal.
PipeEnd = _own.PipeEnd
is_pollable = _own.is_pollable
own_stdio = _own.own_stdio
typing_hidden = _own.typing_hidden

# Files that several processes share.
begin_writing = _own.begin_writing
claim = _own.claim
end_writing = _own.end_writing
folder_held = _own.folder_held
is_claimed = _own.is_claimed
is_replaced = _own.is_replaced
open_shared = _own.open_shared
replace_file = _own.replace_file
