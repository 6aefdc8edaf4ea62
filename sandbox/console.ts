import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { CHECKOUT } from './checkout.ts';
import { onExit } from './exit.ts';
import { BUILT } from './operator.ts';

export interface Console {
  /** As printed, with the secret. */
  url: string;
  pid?: number;
  stop: () => void;
}

/** Runs `flink-yarn ui`, which ends with this process at the latest. */
export async function startConsole(env: Record<string, string>, args: string[] = []): Promise<Console> {
  const child = spawn(process.execPath, [...BUILT, 'ui', '--no-open', ...args], {
    cwd: CHECKOUT,
    env: { ...process.env, ...env },
  });
  const stop = (): void => void child.kill();
  child.once('exit', onExit(stop));
  const said = text(child.stderr);
  for await (const url of createInterface({ input: child.stdout })) return { url, pid: child.pid, stop };
  throw new Error(`flink-yarn ui has ended: ${await said}`);
}
