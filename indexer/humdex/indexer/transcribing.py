"""Reading recordings on every core, and transcribing only the audio that has not been heard before."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import IO, NamedTuple, TypeVar

from humdex.audio.mix.transcription import Transcription
from humdex.formats.errors import DamagedFile, UnusableFile
from humdex.formats.reader import RecordingReader, SongInFile, Survey
from humdex.indexer.collection.sources import READ_ERRORS, Source, SourceReader, cause_of
from humdex.indexer.earlier_index import EarlierIndex
from humdex.indexer.errors import IndexerError
from humdex.indexer.reading import FileContents, Job, OnProgress, processes_for, without_short_melodies
from humdex.indexer.store.journal import Journal
from humdex.indexer.workers import LoneWorkers

Result = TypeVar("Result")

_REFUSED = "refused"  # in place of the digest of a file that cannot be used. With none, each run would read it again
_CRASHED = FileContents([SongInFile((), problem="the process that read it crashed or was killed")])
_CHANGED = FileContents([SongInFile((), problem="it changed while it was being read")])


class _Unheard(NamedTuple):
    source: Source
    survey: Survey


@dataclass
class Transcriber:
    """A first pass takes each file's tags and the digest of its audio. A second transcribes the new digests."""

    earlier: EarlierIndex
    journal: Journal
    transcribed: int = 0
    _outcomes: dict[str, FileContents] = field(default_factory=dict)  # by digest, with nothing from the tags
    _in_journal: dict[str, str] = field(default_factory=dict)  # the reader's revision, by digest

    def read_all(self, jobs: Sequence[Job], encoding: str | None, on_progress: OnProgress) -> Iterator[FileContents]:
        """The contents of each job's file, in order."""
        sources = [job.source for job in jobs]
        with closing(LoneWorkers(processes_for(jobs))) as workers:
            surveys = _surveys_of(sources, encoding, workers, on_progress)
            unheard = {
                survey.digest: _Unheard(source, survey)
                for source in sources
                if isinstance(survey := surveys[source.path], Survey) and not self._recall(source, survey.digest)
            }
            self._transcribe(list(unheard.values()), workers, on_progress)
        for source in sources:
            if isinstance(survey := surveys[source.path], Survey):
                outcome = self._outcomes[survey.digest]
                songs = [survey.song._replace(melodies=song.melodies, problem=song.problem) for song in outcome.songs]
                yield outcome._replace(songs=songs)
            else:
                yield survey

    def new_contour(self, digest: str) -> bytes | None:
        """None if the recording was not transcribed since the earlier index. It waits on disk, to spare memory."""
        if digest not in self._in_journal:
            return None
        if heard := self.journal.find(digest, self._in_journal[digest]):
            return heard.contour
        raise IndexerError(f"Files in {self.journal.index_dir} were removed during the run. Nothing was changed.")

    def _recall(self, source: Source, digest: str) -> bool:
        """Whether the index or the journal has this audio's transcription."""
        revision = source.reader.revision
        if contents := self.earlier.recording_with(digest, revision):
            self._outcomes[digest] = contents
        elif heard := self.journal.find(digest, revision):
            self._take(digest, revision, heard)
        return digest in self._outcomes

    def _transcribe(self, unheard: list[_Unheard], workers: LoneWorkers, on_progress: OnProgress) -> None:
        if not unheard:
            return
        unheard.sort(key=lambda each: -each.survey.seconds)  # so that no core is left alone with a long one at the end
        costs = {each.source.path: 1 + round(each.survey.seconds) for each in unheard}
        advance = _progress("Transcribing", costs, on_progress)
        for (source, survey), heard in workers.run(_hear, unheard):
            if isinstance(heard, Transcription):
                self.journal.add(survey.digest, source.reader.revision, heard)
                self._take(survey.digest, source.reader.revision, heard)
                self.transcribed += 1
            else:
                self._outcomes[survey.digest] = heard or _CRASHED
            advance(source)

    def _take(self, digest: str, revision: str, heard: Transcription) -> None:
        song = without_short_melodies(SongInFile(heard.melodies, problem=heard.problem))
        self._outcomes[digest], self._in_journal[digest] = FileContents([song], digest, is_whole=True), revision


def _surveys_of(
    sources: list[Source], encoding: str | None, workers: LoneWorkers, on_progress: OnProgress
) -> dict[str, Survey | FileContents]:
    """By path. A file that has no survey has the reason."""
    if not sources:
        return {}
    advance = _progress("Reading", {source.path: 1 + source.size_bytes for source in sources}, on_progress)
    surveys = {}
    for source, survey in workers.run(partial(_survey, encoding=encoding), sources):
        surveys[source.path] = survey or _CRASHED
        advance(source)
    return surveys


def _progress(action: str, costs: dict[str, int], on_progress: OnProgress) -> Callable[[Source], None]:
    """Starts a stage, and gives what to call as each file is finished."""
    stage, done, total = f"{action} {len(costs):,} recording{'s' * (len(costs) > 1)}", 0, sum(costs.values())
    on_progress(stage, done, total)

    def advance(source: Source) -> None:
        nonlocal done
        done += costs[source.path]
        on_progress(stage, done, total)

    return advance


def _survey(source: Source, encoding: str | None) -> Survey | FileContents:
    return _tried(source, lambda reader, file: reader.survey(file, encoding))


def _hear(recording: _Unheard) -> Transcription | FileContents:
    def hear(reader: RecordingReader, file: IO[bytes]) -> Transcription | FileContents:
        heard, digest = reader.hear(file)
        return heard if digest == recording.survey.digest else _CHANGED

    return _tried(recording.source, hear)


def _tried(source: Source, read: Callable[[RecordingReader, IO[bytes]], Result]) -> Result | FileContents:
    assert isinstance(source.reader, RecordingReader)
    try:
        with SourceReader() as files, files.open(source) as file:
            try:
                return read(source.reader, file)
            except UnusableFile as error:
                return FileContents([SongInFile((), problem=str(error))], _REFUSED, not isinstance(error, DamagedFile))
            except OSError:
                raise
            except Exception as error:  # some of which would otherwise pass for a damaged archive
                return FileContents([], fault=repr(error))
    except READ_ERRORS as error:
        return FileContents([SongInFile((), problem=cause_of(error))])
