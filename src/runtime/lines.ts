import type { Bytes } from './bytes.ts';

const BLOCK = 16 * 1024;
export const LONGEST_LINE = 1024 * 1024;

/** A reader holds several forms of a block at once, so a large chunk must not become one. */
async function* inPieces(bytes: Bytes): Bytes {
  for await (const chunk of bytes)
    for (let at = 0; at < chunk.length; at += BLOCK) yield chunk.subarray(at, at + BLOCK);
}

/** Text in blocks of whole lines, in bounded memory. A longer line than the longest loses its end, and gets "…" for it. */
export async function* blocksOf(bytes: Bytes): AsyncIterable<string> {
  const decoder = new TextDecoder();
  let [whole, open] = ['', ''];
  for await (const chunk of inPieces(bytes)) {
    const text = decoder.decode(chunk, { stream: true });
    const [first, last] = [text.indexOf('\n'), text.lastIndexOf('\n')];
    open = shortened(open, first < 0 ? text : text.slice(0, first));
    if (first < 0) continue;
    [whole, open] = [whole + open + text.slice(first, last + 1), text.slice(last + 1)];
    if (whole.length < BLOCK / 2) continue;
    yield whole;
    whole = '';
  }
  yield whole + open + decoder.decode();
}

function shortened(start: string, more: string): string {
  if (start.length > LONGEST_LINE) return start;
  return start.length + more.length > LONGEST_LINE ? `${(start + more).slice(0, LONGEST_LINE)}…` : start + more;
}
