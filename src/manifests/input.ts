import { createReadStream } from 'node:fs';
import { MiB } from '../runtime/bytes.ts';
import { Refused } from '../runtime/problem.ts';

export const titleOfInput = (path: string): string => (path === '-' ? '<stdin>' : path);

/** The text of a file, or of standard input for `-`. */
export async function readInput(path: string, mostMiB: number): Promise<string> {
  const file = titleOfInput(path);
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > mostMiB * MiB) throw new Refused('FileTooLarge', `${file} is over ${mostMiB} MiB: split it.`);
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
  } catch {
    throw new Refused('NotText', `${file} is not UTF-8 text. Save it as UTF-8.`);
  }
}
