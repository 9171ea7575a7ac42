"""Imports one file: reads it, completes each server's traffic, and writes the takes."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from mcp_replay.cassette.folder import is_folder
from mcp_replay.cassette.format import Line
from mcp_replay.cassette.writer import new_take_id, timestamp
from mcp_replay.importing.additions import additions_for
from mcp_replay.importing.destinations import Destination, NamedServers, destinations_for
from mcp_replay.importing.reading import FileReading
from mcp_replay.importing.report import ImportReport
from mcp_replay.importing.server_outline import ServerOutline, live_outline, outline_in
from mcp_replay.importing.traffic_file import TrafficFile
from mcp_replay.importing.writing import TakeWriter
from mcp_replay.pipeline.config import PipelineConfig, RecordConfig
from mcp_replay.pipeline.pending import PendingRecording, check_replaceable
from mcp_replay.utils import logs

_DATES = range(10**9, 2**32)  # Times of the Unix clock. Others count from a recording's start.


def import_traffic(
    path: Path, target: str, named: NamedServers, config: PipelineConfig, timeout: float
) -> ImportReport:
    """`config` has the options of a recording. Its server and its path are filled in here."""
    if not is_folder(target):
        check_replaceable(Path(target).expanduser())
    servers = named.listed.settings_of(named.listed.names) if named.listed else []
    config = replace(config, server=named.live, other_servers=servers, redacts_server_log=True)
    redactor = config.redactor().with_variables(config.replay.variables)
    logs.set_redaction(redactor.text)
    reading, writer = FileReading(TrafficFile(path.expanduser()), redactor), TakeWriter(redactor)
    with contextlib.closing(reading), contextlib.ExitStack() as cleanup:
        cleanup.callback(writer.discard_rest)
        reading.run()
        takes = []
        for each in destinations_for(reading.servers, target, named):
            check_replaceable(each.cassette)
            own = replace(config, server=each.live, name=each.name if is_folder(target) else "")
            known = _outline_for(each, own, timeout)
            logs.set_redaction(redactor.text)  # The live server's pipeline has set its own.
            additions = additions_for(each.traffic.survey, known, each.name, each.traffic.spool)
            takes.append((each, own, additions))
        first = Line(take=new_take_id(), recorded=_date_of(reading.began))
        for each, own, additions in takes:
            pending = PendingRecording.beside(each.cassette, "", replaces=own.recording.overwrite)
            server = own.server_description() or each.traffic.description
            settings = replace(own.take_settings(), imported=True)
            line = replace(first, server=server, settings=settings)
            writer.write(pending, line, each.traffic, additions)
        writer.put_in()
    return ImportReport(reading, [(each, added) for each, _, added in takes], redactor.text)


def _outline_for(each: Destination, config: PipelineConfig, timeout: float) -> ServerOutline:
    if config.server is None:
        return ServerOutline() if config.recording.overwrite else outline_in(each.cassette)
    with config.naming_server():
        live = replace(config, recording=RecordConfig(), name="")
        return live_outline(live, each.traffic.survey.era, timeout)


def _date_of(began: float | None) -> str:
    is_date = began is not None and int(began) in _DATES
    return timestamp(datetime.fromtimestamp(began or 0, UTC) if is_date else None)
