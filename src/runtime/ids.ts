import { hash, randomBytes } from 'node:crypto';

/** The only source of randomness. Each call gives 32 hex digits, the form of Flink's job and trigger ids. */
export type Ids = () => string;

export const randomIds: Ids = () => randomBytes(16).toString('hex');

type Json = Record<string, unknown>;

const isComposite = (value: unknown): value is Json => typeof value === 'object' && value !== null;

function sorted(value: unknown): unknown {
  if (!isComposite(value)) return value;
  if (Array.isArray(value)) return value.map(sorted);
  const copy: Json = {};
  for (const key of Object.keys(value).sort()) copy[key] = sorted(value[key]);
  return copy;
}

/** JSON with sorted keys, since the API server does not keep their order. */
export const canonical = (value: unknown): string => JSON.stringify(sorted(value));

/** Whether two values are the same JSON. Every pass asks this several times, mostly of values that share their parts. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!isComposite(a) || !isComposite(b)) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    return (
      Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((each, at) => sameJson(each, b[at]))
    );
  }
  for (const key in a) if (!sameJson(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}

/** A short fingerprint of JSON data. Ledgers store these, so the method must never change. */
export const digest = (value: unknown): string => hash('sha256', canonical(value)).slice(0, 16);
