/** Figures as people read them. The console's pages use this too, so it imports nothing of Node's. */
import { HOUR, MINUTE, SECOND } from './clock.ts';

const SPANS = { d: 24 * HOUR, h: HOUR, m: MINUTE };

/** As short as kubectl's ages: 45s, 12m, 3h, 9d. */
export function span(millis: number): string {
  const [unit, length] = Object.entries(SPANS).find(([, each]) => millis >= 2 * each) ?? ['s', SECOND];
  return `${Math.max(Math.floor(millis / length), 0)}${unit}`;
}

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? '' : 's'}`;

export const size = (bytes: number): string =>
  bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;

export const memory = (mb: number): string => `${figure(mb / 1024)} GiB`;

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const TENTHS = new Intl.NumberFormat('en-US', { maximumFractionDigits: 1 });

export const figure = (value: number): string => (value < 10 ? TENTHS : WHOLE).format(value);
