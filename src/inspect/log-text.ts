/** Hands a log file to a reader, block by block and no faster than that takes it, so memory does not grow with the log. */
import { type Container, hasEnded, type Yarn } from '../hadoop/yarn.ts';
import { MiB } from '../runtime/bytes.ts';
import { systemClock as clock, SECOND, sleep } from '../runtime/clock.ts';
import { size } from '../runtime/words.ts';

/** Whole lines of the log, or a remark about it. With `continues`, the lines come from the same reply as those before. */
export type LogPart = { text: string; continues?: boolean } | { remark: string };

export interface LogReader {
  receive(part: LogPart): Promise<void> | void;
  /** Ends the reading. */
  signal?: AbortSignal;
}

export interface LogFile {
  yarn: Yarn;
  container: Container;
  file: string;
}

interface Extent {
  tail?: number;
  brief?: boolean;
}

/** How much of a log's end is read. */
export const WHOLE = 16 * MiB;
const AT_EACH_LOOK = MiB;
/** Most tails lie within so much. */
const SHORT = MiB / 4;
/** So much of the end of one look identifies its place in the next. */
const OVERLAP = 4096;

/** The last `most` bytes of a longer log may begin in the middle of a secret. */
const wholeLines = (tail: string, most: number): string =>
  (Buffer.byteLength(tail) < most ? tail : tail.replace(/^[^\n]*\n?/, '')).trimEnd();

const linesIn = (block: string): string[] => block.replace(/\n$/, '').split('\n');

/** A tail is counted from the end, so its start takes a pass of its own to find. */
async function linesBefore({ yarn, container, file }: LogFile, tail: number): Promise<number> {
  let lines = 0;
  for await (const block of (await yarn.openLog(container, file, WHOLE))?.blocks ?? []) lines += linesIn(block).length;
  return Math.max(lines - tail, 0);
}

async function showLong(log: LogFile, tail: number | undefined, reader: LogReader): Promise<string | undefined> {
  let toSkip = tail === undefined ? 0 : await linesBefore(log, tail);
  const opened = await log.yarn.openLog(log.container, log.file, WHOLE);
  if (!opened) return undefined;
  if (opened.isCut && toSkip === 0) {
    await reader.receive({ remark: `Only the last ${size(WHOLE)}:` });
    toSkip = 1;
  }
  let shown = '';
  for await (const block of opened.blocks) {
    if (reader.signal?.aborted) break;
    const lines = toSkip > 0 ? linesIn(block) : undefined;
    const text = lines?.slice(toSkip).join('\n') ?? block.replace(/\n$/, '');
    toSkip = Math.max(toSkip - (lines?.length ?? 0), 0);
    if (text) await reader.receive({ text, continues: shown !== '' });
    shown = text || shown;
  }
  return shown.trimEnd();
}

/** Gives nothing if there is no such file, or if the last `most` bytes do not hold the tail that is asked for. */
async function showShort(log: LogFile, { tail, brief }: Extent, reader: LogReader): Promise<string | undefined> {
  const most = brief ? AT_EACH_LOOK : SHORT;
  const end = await log.yarn.log(log.container, log.file, most);
  if (end === undefined) return undefined;
  const text = wholeLines(end, most);
  const lines = text.split('\n');
  const isEnough = Buffer.byteLength(end) < most || (tail !== undefined && tail < lines.length);
  if (!isEnough && !brief) return undefined;
  if (!isEnough) await reader.receive({ remark: `Only the last ${size(most)}:` });
  await reader.receive({ text: lines.slice(Math.max(lines.length - (tail ?? lines.length), 0)).join('\n') });
  return text;
}

/** Gives the end of what it has read, or nothing if there is no such file. */
export async function showLog(log: LogFile, extent: Extent, reader: LogReader): Promise<string | undefined> {
  const shown = extent.brief || extent.tail !== undefined ? await showShort(log, extent, reader) : undefined;
  return shown ?? showLong(log, extent.tail, reader);
}

/**
 * What a later look at a log's end adds to an earlier one; `undefined` if the two do not meet. A line that was half
 * written comes again in full, because a secret can be found only in a whole line.
 */
function added(earlier: string, later: string): string | undefined {
  const end = later.startsWith(earlier) ? earlier : earlier.slice(-OVERLAP);
  const at = end === earlier && later.startsWith(end) ? 0 : later.lastIndexOf(end);
  if (at < 0) return undefined;
  const rest = later.slice(at + end.length);
  const ending = /^[ \t\r]*(\n|$)/.exec(rest);
  return ending ? rest.slice(ending[0].length) : earlier.slice(earlier.lastIndexOf('\n') + 1) + rest;
}

/** Goes on after `shown`, until the application ends. */
export async function followLog(
  { yarn, container, file }: LogFile,
  app: string,
  shown: string,
  reader: LogReader,
): Promise<void> {
  for (let earlier = shown; !reader.signal?.aborted; ) {
    await sleep(clock, SECOND);
    const report = await yarn.application(app);
    const tail = await yarn.log(container, file, AT_EACH_LOOK);
    const later = tail === undefined ? earlier : wholeLines(tail, AT_EACH_LOOK);
    const more = added(earlier, later);
    if (more === undefined)
      await reader.receive({ remark: 'The log has rolled over, or grown too fast: some lines may be missing here.' });
    if (more !== '') await reader.receive({ text: more ?? later });
    earlier = later;
    if (!report || hasEnded(report)) return reader.receive({ remark: `${app} has ended.` });
  }
}
