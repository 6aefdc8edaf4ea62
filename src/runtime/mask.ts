/** Finds secrets in a text by their fingerprints, so that masking a value does not need the value. */
import { createHash } from 'node:crypto';

/** Masking anything shorter would garble every message, and so give it away. */
export const SHORTEST_SECRET = 4;
export const MASK = '[secret]';

/** `<head> <length> <digest>`. This is a stored format. */
export type Fingerprint = string;
const FINGERPRINT = /^(\d+) (\d+) (\S+)$/;

/** The most digests that one text may cost. After that, whatever begins like a secret is masked unchecked. */
const MOST_CHECKS = 1_000_000;

/** 16 bits of the first characters, which rule out nearly every place in a text without a digest. */
function headAt(text: string, at: number): number {
  let hash = 0;
  for (let n = 0; n < SHORTEST_SECRET; n += 1) hash = Math.imul(hash ^ text.charCodeAt(at + n), 0x9e_37_79_b1);
  return hash >>> 16;
}

type Span = [from: number, to: number];

/** Spans are in the order of their starts. Those that overlap become one mask. */
function replaced(text: string, spans: Span[]): string {
  const parts: string[] = [];
  let done = 0;
  for (const [from, to] of spans) {
    if (from >= done) parts.push(text.slice(done, from), MASK);
    done = Math.max(done, to);
  }
  return parts.join('') + text.slice(done);
}

export class Mask {
  readonly #salt: string;
  /** Digests by head, and then by length. */
  readonly #known = new Map<number, Map<number, Set<string>>>();

  constructor(salt: string) {
    this.#salt = salt;
  }

  get isEmpty(): boolean {
    return this.#known.size === 0;
  }

  fingerprintOf(secret: string): Fingerprint {
    return `${headAt(secret, 0)} ${secret.length} ${this.#digest(secret)}`;
  }

  /** Passes over a line that is no fingerprint. */
  add(fingerprint: Fingerprint): void {
    const [, head, length, digest] = FINGERPRINT.exec(fingerprint) ?? [];
    if (digest === undefined) return;
    const byLength = this.#known.get(Number(head)) ?? new Map<number, Set<string>>();
    byLength.set(Number(length), (byLength.get(Number(length)) ?? new Set<string>()).add(digest));
    this.#known.set(Number(head), byLength);
  }

  /** Also masks the start of a secret that `shorten` has cut off. A mask that the text has already stays one mask. */
  apply(text: string): string {
    if (this.isEmpty) return text;
    const spans: Span[] = [];
    let [checks, cut, mask] = [0, text.indexOf('…'), text.indexOf(MASK)];
    for (let at = 0; at + SHORTEST_SECRET <= text.length; at += 1) {
      if (at === mask) {
        spans.push([at, at + MASK.length]);
        mask = text.indexOf(MASK, at + 1);
      }
      const candidates = this.#known.get(headAt(text, at));
      if (!candidates) continue;
      if (cut >= 0 && cut < at + SHORTEST_SECRET) cut = text.indexOf('…', at + SHORTEST_SECRET);
      for (const [length, digests] of candidates) {
        checks += 1;
        if (checks > MOST_CHECKS || digests.has(this.#digest(text.slice(at, at + length))))
          spans.push([at, at + length]);
        else if (cut >= 0 && cut < at + length && !text.slice(at, cut).includes('\n')) spans.push([at, cut]);
      }
    }
    return spans.length > 0 ? replaced(text, spans) : text;
  }

  #digest(text: string): string {
    return createHash('sha256').update(`${this.#salt}\n${text}`).digest('base64url').slice(0, 16);
  }
}

/** Whether `text` may be what `masked` was made from. A word that holds a mask stands for anything. */
export function mayBe(masked: string, text: string): boolean {
  const parts = masked.split(/\w*\[secret\]\w*/);
  return parts.length === 1 ? masked === text : parts.every((part) => text.includes(part));
}
